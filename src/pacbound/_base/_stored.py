"""All that exists for the sake of pickles, which must load whole in every later release.

A pickle names a class by its module, and modules move. So each class whose objects are pickled is
marked `public` or `stored`, and its objects go by a name that lasts, wherever it is defined.

The rest serves what earlier releases wrote: `OLD_MODULES` keeps the names in their pickles alive,
and `CONVERSIONS` brings old attributes up to date as an object loads.
"""

from __future__ import annotations

import copyreg
import functools
import importlib
import importlib.machinery
import pkgutil
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)
Code = TypeVar("Code", bound=Callable[..., Any])
State = dict[str, Any]

# With the top package's functions, these define all that is marked. The slow ones come last.
PACKAGES = ("kernels", "classes", "regression", "vote", "oracle", "experiments", "estimators")

_marked: dict[str, Any] = {}
_public_names: dict[type, str] = {}


def public(module: str) -> Callable[[Class], Class]:
    """Marks a class that users import from `module`."""

    def mark(cls: Class) -> Class:
        _mark_class(cls, cls.__name__, module)
        _public_names[cls] = f"{module}:{cls.__name__}"
        return cls

    return mark


def stored(name: str) -> Callable[[Code], Code]:
    """Marks a private class that pickles hold, or a function of a shipped experiment.

    `name` must never change.
    """

    def mark(code: Code) -> Code:
        if isinstance(code, type):
            _mark_class(code, name, "pacbound")
        else:
            _mark(code, name)
            # Pickle looks a function up by these two, and its source is found without them.
            code.__module__, code.__qualname__ = "pacbound.experiments", name
            vars(sys.modules[code.__module__])["__getattr__"] = _marked_function
        return code

    return mark


class _PublicName:
    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self._name,)


def by_public_name(value: Any) -> Any:
    """What to pickle for a class or a list of classes, which would go by defining modules."""
    if type(value) in (list, tuple):
        return type(value)(map(by_public_name, value))
    is_public = isinstance(value, type) and value in _public_names
    return _PublicName(_public_names[value]) if is_public else value


def _mark(code: Any, name: str) -> None:
    _marked[name] = code
    # A module of an earlier release may live on, perhaps as a package, without some of its names.
    for home in (code.__module__, code.__module__.rpartition(".")[0]):
        if home.removeprefix("pacbound.") in OLD_MODULES:
            vars(sys.modules[home])["__getattr__"] = functools.partial(_old_member, home)


def _mark_class(cls: Any, name: str, module: str) -> None:
    """A user's subclass is pickled as usual, under its own name."""

    def reduce_object(instance: Any) -> tuple[Any, ...]:
        _, (_, *arguments), *state = instance.__reduce_ex__(2)
        return (_restore, (module, name, *arguments), *state)

    def reduce_error(error: BaseException) -> Any:
        if type(error) is not cls:
            return BaseException.__reduce__(error)
        return _restore, (module, name, *error.args), vars(error)

    _mark(cls, name)
    if issubclass(cls, BaseException):  # Dask's tblib takes over copyreg for every exception
        cls.__reduce__ = reduce_error
    else:
        copyreg.pickle(cls, reduce_object)
    if name in CONVERSIONS:
        _convert_on_loading(cls, CONVERSIONS[name])


def _set_attributes(instance: object, state: State) -> None:
    vars(instance).update(state)


def _convert_on_loading(cls: Any, convert: Callable[[State], State]) -> None:
    set_state = getattr(cls, "__setstate__", _set_attributes)
    cls.__setstate__ = lambda instance, state: set_state(instance, convert(state))


def _load_in_turn(module: str, name: str) -> Iterator[object]:
    """Imports more of the library at each step, beginning with the likeliest part."""
    yield getattr(importlib.import_module(module), name, None)
    top = sys.modules["pacbound"]
    for member in (*top.__all__, *PACKAGES):
        yield getattr(top, member)


def _find(name: str, module: str = "pacbound") -> Any:
    if name not in _marked and not any(name in _marked for _ in _load_in_turn(module, name)):
        raise AttributeError(f"this release of pacbound has no {name}; a later one may")
    return _marked[name]


def _restore(module: str, name: str, *arguments: Any) -> Any:
    """The object to which a pickle then gives its attributes."""
    cls = _find(name, module)
    return cls.__new__(cls, *arguments)


def _marked_function(name: str) -> Any:
    if not isinstance(_marked.get(name), types.FunctionType):
        raise AttributeError(f"module 'pacbound.experiments' has no attribute {name!r}")
    return _marked[name]


# What the pickles of releases up to 0.1.0 name. The list is closed: no later pickle adds to it.
OLD_MODULES = {
    "_engine._bitmatrix": "BitMatrix",
    "_engine._half_planes": "Turns",
    "_engine._packing": "NotBinaryError",
    "_engine._spectrum": "Gibbs",
    "_engine._tree_cuts": "Cuts Subset",
    "_inference._best_set": "BestSet",
    "_inference._certificate": "Certificate",
    "_inference._compare": "Comparison",
    "_inference._family": "ClassPosterior",
    "_inference._improvement": "Step",
    "_inference._localized": "Divergence",
    "_inference._losses": "BinaryLosses RealLosses",
    "_inference._means": "MeanInterval",
    "_inference._select": "ChainedChoice Selection",
    "_inference._transduce": "Transduction",
    "_inference.certificates._certificate": "Certificate",
    "_inference.certificates._compare": "Comparison",
    "_inference.certificates._divergence": "Divergence",
    "_inference.certificates._means": "MeanInterval",
    "_inference.certificates._threshold": "Threshold",
    "_inference.core._budget": "Budget Share",
    "_inference.core._units": "Units",
    "_inference.data._losses": "BinaryLosses RealLosses",
    "_inference.data._metric_data": "Metric",
    "_inference.data._sample": "Sample",
    "_inference.data._strata": "Strata",
    "_inference.designs._ratios": "Ratios",
    "_inference.designs._rows": "Rows",
    "_inference.designs._stratified": "Stratified",
    "_inference.designs._table": "StrataTable",
    "_inference.families._family": "ClassPosterior",
    "_inference.particles._domains": "Ball Box",
    "_inference.selection._best_set": "BestSet",
    "_inference.selection._chaining": "ChainedChoice",
    "_inference.selection._difference": "Difference",
    "_inference.selection._race": "Race",
    "_inference.selection._rank": "Ranking",
    "_inference.selection._select": "Selection",
    "_inference.transduction._improvement": "Step",
    "_inference.transduction._transduce": "Transduction",
    "_inference.votes._statistics": "PairStatistics",
    "_memory": "TooLargeError",
    "_report.results": "Lines",
    "_results": "Lines",
    "classes._conjunctions": "ConjunctionRule Conjunctions",
    "classes._cuts": "StumpRule Stumps Thresholds",
    "classes._finite": "ColumnRule Finite",
    "classes._half_planes": "HalfPlaneRule HalfPlanes _Turn",
    "classes._intervals": "IntervalRule Intervals",
    "classes._listed": "ListedClass",
    "classes._protocol": "Rule",
    "classes._rectangles": "RectangleRule Rectangles",
    "classes._tree_cuts": "Cuts Subset",
    "classes._tree_rule": "Node TreeRule",
    "classes._trees": "Trees",
    "estimators._classifiers": (
        "BoundWeightedVote CertifiedThresholdClassifier CertifiedTreeClassifier"
    ),
    "estimators._regressor": "TruncatedRegressor",
    "experiments._claims": "_adaptation _draw_localization _improvement_rate _localization",
    "experiments._classes": "_draw_vc_dimension _summarise_vc_dimension _trees _vc_dimension",
    "experiments._coverage": "_batch _draw_coverage _verdicts",
    "experiments._design": "Experiment Results SizedFigure draw_lines",
    "experiments._deviations": "_deviations _draw",
    "experiments._heavy_tails": "_draw _quantiles _trials",
    "experiments._laws": "IntervalLaw LinearLaw MarginLaw",
    "experiments._plane_laws": "BoxLaw",
    "experiments._rates": "_draw_slopes _draw_toy _fast_rate _least_squares _toy _with_slopes",
    "experiments._selection": (
        "_draw_improvement _draw_widths _improvement _selection _summarise_improvement _widths "
        "intervals_on_grid spread_risks"
    ),
    "experiments._slopes": "draw_rates with_slopes",
    "experiments._trials": "Check Trial",
    "kernels._bitmatrix": "BitMatrix",
    "kernels._chaining": "NegativeCycleError ShortestPaths",
    "kernels._packing": "NotBinaryError",
    "kernels._partition": "Gibbs",
    "oracle._expectations": "InformationSplit",
    "regression._classical": "LinearFit",
    "regression._domains": "Ball Box",
    "regression._truncated": "TruncatedFit",
    "vote._statistics": "PairStatistics",
}
# These functions shared a name with each other, or with one of those modules.
RENAMED = {
    "pacbound.experiments._deviations._deviations": "_replicate_deviations",
    "pacbound.experiments._deviations._draw": "_draw_deviations",
    "pacbound.experiments._heavy_tails._draw": "_draw_heavy_tails",
    "pacbound.experiments._heavy_tails._trials": "_replicate_heavy_tails",
    "pacbound.experiments._selection._selection": "_replicate_selection",
}
# What a hypothesis class had computed, which is computed afresh.
CACHE_CLASSES = {"Cuts", "Subset", "Turns", "_Turn"}
CACHE_ATTRIBUTES = {
    "_blocks",
    "_cuts",
    "_floats",
    "_has_floats",
    "_integers",
    "_order",
    "_starts",
    "_turns",
}


class Discarded:
    """Stands for an object of one of `CACHE_CLASSES` until its holder drops it."""


def _old_member(module: str, name: str) -> Any:
    if name not in OLD_MODULES.get(module.removeprefix("pacbound."), "").split():
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if name in CACHE_CLASSES:
        return Discarded
    return _find(RENAMED.get(f"{module}.{name}", name))


class _OldModules:
    """Python's last resort for an import, so it supplies only the old modules that are gone."""

    def find_spec(self, module: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if not any(f"pacbound.{old}.".startswith(f"{module}.") for old in OLD_MODULES):
            return None
        return importlib.machinery.ModuleSpec(module, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        """An ordinary one."""

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_old_member, module.__name__)


def install() -> None:
    """Puts in place the names that pickles look for."""
    _restore.__module__ = "pacbound"
    vars(sys.modules["pacbound"])["_restore"] = _restore
    sys.meta_path.append(_OldModules())  # type: ignore[arg-type]


def class_state_of_today(state: State) -> State:
    """The attributes of one of the library's hypothesis classes, from those of any release."""
    if "_on_grid" in state:
        return state
    kept = {name: value for name, value in state.items() if name not in CACHE_ATTRIBUTES}
    if "_turns" in state:  # half-planes; the `_bits` of a Finite are its matrix
        del kept["_bits"]
    if "_grid" in state:  # stumps and thresholds, which at first held only floats
        kept.setdefault("_exact", {})
    return kept | {"_on_grid": state["fixed_in_advance"]}


def _with_defaults(**defaults: Any) -> Callable[[State], State]:
    return lambda state: defaults | state


def _best_set(state: State) -> State:
    """Old ones kept the rows for their differences in three fields, and not the level paid."""
    if "_width" not in state:
        return state
    state = dict.fromkeys(["regret_bound", "empirical_scores", "strata", "seed"]) | state
    state = {"assumptions": (), "_design": None, "_n_examples": None} | state
    losses, sizes, width = state.pop("_losses"), state.pop("_sizes", None), state.pop("_width")
    if state["_design"] is None and losses is not None:
        risks = losses.risks if sizes is None else losses.sums / sizes.sum()
        state["_design"] = _find("Rows")(losses, risks, sizes)
    paid = state["delta"]
    if "_units" not in state:  # the first release, which spent the other half on the set
        paid /= 2
        state["_units"] = _find("Units")(0.0, width)
    m = len(state["empirical_risks"])
    return {"_level": min(paid / max(m * (m - 1), 1), 0.5)} | state


def _race(state: State) -> State:
    """Format 1 kept the attributes as they were named, and the bets of dropped models too."""
    if state["version"] != 1:
        return state
    old = {name.removeprefix("_"): value for name, value in state["state"].items()}
    standings = {name: old[name] for name in ("level", "pooled", "active", "totals", "seen")}
    standings |= {"wealth": old["wealth"][:, old["active"]], "variance": old["variance"]}
    progress = {"standings": standings, "names": old["names"]}
    progress["assumptions"] = tuple(old["assumptions"])
    settings = {name: old[name] for name in ("budget", "units", "workers")}
    return {"version": 2, "state": progress, **settings}


def _sample(state: State) -> State:
    """An old one may hold scores=False beside a flag that nobody stated it."""
    state = dict(state)
    is_stated = state.pop("_is_directed", True)
    if not is_stated and not state["scores"]:
        guess = "that lower is better, although a column's name suggests scores"
        state["scores"] = None
        state["assumptions"] = tuple(each for each in state["assumptions"] if each != guess)
    return state


def _results(state: State) -> State:
    """The first release kept the whole experiment, for its figure."""
    state = dict(state)
    if (experiment := state.pop("_experiment", None)) is not None:
        state["_draw"] = experiment.draw
    return state


# Each is given the attributes of today's objects too, and must leave those as they are.
CONVERSIONS: dict[str, Callable[[State], State]] = {
    "BestSet": _best_set,
    "CertifiedTreeClassifier": _with_defaults(holdout=0.3),
    "Difference": _with_defaults(
        **dict.fromkeys(
            ["margin", "verdict", "examples_needed", "means", "n_examples", "strata", "seed"]
        )
    ),
    "Race": _race,
    "Ranking": _with_defaults(lower=None, upper=None, strata=None, seed=None),
    "Results": _results,
    "Sample": _sample,
}
