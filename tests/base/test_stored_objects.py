"""What any release pickled loads and works, and today's pickles name no private module."""

import copy
import dataclasses
import importlib
import inspect
import io
import json
import lzma
import pickle
import runpy
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import pacbound as pb
from pacbound._base._stored import OLD_MODULES, PACKAGES

RELEASES = ["c57b402", "e0077ea", "875f106"]
STORED = Path(__file__).parents[1] / "stored"
X = (np.arange(60)[:, None] * [7, 11] % 20) / 20
Y = (X[:, 0] > 0.3) ^ (X[:, 1] > 0.6)
LOSSES = 1.0 * (np.arange(120)[:, None] * [1, 3, 7] % 10 < [8, 3, 4])


def loaded(name):
    return pickle.loads(zlib.decompress(bytes.fromhex((STORED / name).read_text())))


@pytest.fixture
def old():
    return loaded("objects-with-races-v1.hex")


def test_each_prints_and_pickles_again(old):
    for item in old.values():
        assert repr(pickle.loads(pickle.dumps(item))) == repr(item)
    assert isinstance(old["error"], pb.kernels.TooLargeError)


def test_classes_and_samples_still_answer(old):
    cost = 1 - 2.0 * Y
    trees = pb.classes.Trees(X, 2, grid=[0.3, 0.6])
    for stored, fresh in ((old["trees"], trees), (old["rectangles"], pb.classes.Rectangles(X))):
        assert stored.log_partition(cost) == pytest.approx(fresh.log_partition(cost))
        assert stored.argmin(cost).predict(X) @ cost == fresh.argmin(cost).labels @ cost
    assert pb.certify(old["trees"], y=Y).bound == pytest.approx(
        old["tree_certificate"].bound, 1e-12
    )
    risks = pb.rank(old["sample"], scores=False).empirical_risks
    assert risks == pytest.approx(old["ranking"].empirical_risks, 1e-14, 0)


def test_races_go_on_from_where_they_were(old):
    named = pb.Race(list("abc"), loss_range=(0, 2)).update(2 * LOSSES[:60])
    pooled = pb.Race(3, pooled=True).update(LOSSES[:20]).update(LOSSES[20:60])
    for stored, fresh, scale in ((old["race"], named, 2), (old["pooled"], pooled, 1)):
        assert stored.active.tolist() == [1, 2]
        batch = scale * LOSSES[60:, 1:]
        assert stored.update(batch).to_dict() == fresh.update(batch).to_dict()


def test_classes_that_were_stored_with_their_orders():
    fresh = {
        "stumps": pb.classes.Stumps(X),
        "on_a_grid": pb.classes.Stumps(X, grid=[0.3, 0.6]),
        "thresholds": pb.classes.Thresholds(X[:, 0]),
        "intervals": pb.classes.Intervals(X[:, 0], 2),
        "half_planes": pb.classes.HalfPlanes(X),
    }
    for name, stored in loaded("classes-with-their-orders.hex").items():
        cost = 1 - 2.0 * Y
        assert repr(stored) == repr(fresh[name])
        np.testing.assert_array_equal(stored.errors(Y), fresh[name].errors(Y))
        np.testing.assert_allclose(stored.marginals(cost), fresh[name].marginals(cost), atol=1e-14)
        assert stored.sample(cost, rng=0).index == fresh[name].sample(cost, rng=0).index


def specimens(release):
    with lzma.open(STORED / f"specimens-{release}.xz", "rt") as file:
        return json.load(file)


class Loader(pickle.Unpickler):
    """Notes the private modules of the library that a pickle names."""

    def __init__(self, pickled):
        super().__init__(io.BytesIO(pickled))
        self.private = set()

    def find_class(self, module, name):
        if module.startswith("pacbound") and "._" in module:
            self.private.add(f"{module}.{name}")
        return super().find_class(module, name)


def pickled_again(thing, protocol=None):
    loader = Loader(pickle.dumps(thing, protocol))
    twin = loader.load()
    assert not loader.private
    assert type(twin) is type(thing)
    return twin


def assert_holds(fields, old):
    """They have all that the old ones had."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(fields[name], value)
    elif isinstance(old, list):
        for item, value in zip(fields, old, strict=True):
            assert_holds(item, value)
    else:
        assert repr(fields) == repr(old)


@pytest.fixture(scope="module")
def made():
    return runpy.run_path(str(STORED / "specimens.py"))


@pytest.mark.parametrize("release", RELEASES)
def test_all_that_a_release_could_pickle_loads_whole_and_works(release, made):
    for name, specimen in specimens(release).items():
        print(name)  # shown if it fails
        thing = pickled_again(pickle.loads(bytes.fromhex(specimen["pickle"])))
        assert repr(thing)
        fields, expected = specimen["fields"], specimen["answers"]
        if isinstance(thing, pb.Race):  # which words its statement when asked
            del fields["statement"]
        if name == "sample of no direction":  # it was taken for losses, on nobody's word
            fields["scores"] = None
        if isinstance(thing, pb.Selection):
            for field in ("minimax_choice", "minimax_excess_bound"):
                assert field not in fields or getattr(thing, field) == fields.pop(field)
        if fields:
            assert_holds(json.loads(json.dumps(thing.to_dict())), fields)
        answers = list(made["answers"](thing))
        if isinstance(thing, pb.BestSet) and release == RELEASES[0]:  # its intervals were wider
            assert expected[0] <= answers[0] < answers[1] <= expected[1]
            continue
        if isinstance(thing, pb.BestSet) and thing.empirical_scores is not None:
            expected = [-expected[1], -expected[0]]  # those releases gave differences of losses
        assert answers == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("release", RELEASES)
def test_the_stored_results_of_studies_keep_their_figures(release):
    for name, specimen in specimens(release).items():
        if name.startswith("results of") or (name, release) == ("coverage results", RELEASES[2]):
            ax = pickle.loads(bytes.fromhex(specimen["pickle"])).plot(ax=Figure().subplots())
            assert any(panel.has_data() for panel in (ax, *ax.child_axes))


@pytest.mark.filterwarnings("ignore")
def test_no_pickle_of_today_names_a_private_module(made):
    kinds = set()
    for name, make in made["recipes"]().items():
        if "results" not in name:  # they hold what their studies do, and are slow to make
            print(name)
            kinds.add(type(pickled_again(make())))
    only_within_others = {pb.Step, pb.ClassPosterior, pb.experiments.Results}
    abstract = {pb.classes.Rule, pb.classes.ListedClass, pb.classes.HypothesisClass}
    assert set(public_classes()) - kinds == only_within_others | abstract | {pb.experiments.Law}
    pickled_again(pb.Step(*range(len(dataclasses.fields(pb.Step)))))


def public_classes():
    for package in (pb, *(getattr(pb, name) for name in PACKAGES)):
        yield from filter(inspect.isclass, (getattr(package, name) for name in package.__all__))


def test_the_source_of_each_public_class_is_found():
    for cls in public_classes():
        assert f"class {cls.__name__}" in inspect.getsource(cls)


def test_each_name_in_earlier_pickles_is_found():
    for module, names in OLD_MODULES.items():
        for name in names.split():
            assert callable(pickle.loads(f"cpacbound.{module}\n{name}\n.".encode()))
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("pacbound._engine._never_there")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_serves(protocol, made):
    for name in ("bits", "trial", "negative cycle", "best set of strata", "race"):
        thing = made["recipes"]()[name]()
        assert repr(pickled_again(thing, protocol)) == repr(thing)


def test_an_error_keeps_its_name_where_dask_pickles_errors(made):
    pytest.importorskip("distributed")
    assert pickled_again(made["recipes"]()["negative cycle"]()).length == -2


def test_classes_among_an_experiments_parameters_come_back_as_they_were():
    design = pb.experiments.selection(make_classes=[pb.classes.Stumps])
    for twin in (pickled_again(design), copy.copy(design), copy.deepcopy(design)):
        assert twin.parameters == design.parameters


class OwnStumps(pb.classes.Stumps):
    pass


def test_a_subclass_stays_what_it_is():
    assert pickled_again(OwnStumps(X)).n_members == pb.classes.Stumps(X).n_members


def test_a_new_process_finds_what_it_has_not_imported(tmp_path):
    things = [pb.certify(LOSSES)._units, pb.experiments.toy().draw, pb.regression.Ball(1.0)]
    pickles = [pickle.dumps(thing) for thing in things]
    pickles.append(bytes.fromhex(specimens(RELEASES[1])["half-planes"]["pickle"]))
    program = f"import pickle; print(*(type(pickle.loads(p)).__name__ for p in {pickles!r}))"
    (tmp_path / "load.py").write_text(program)
    printed = subprocess.check_output([sys.executable, tmp_path / "load.py"], text=True)
    assert printed.split() == [*(type(thing).__name__ for thing in things), "HalfPlanes"]
