"""What holds for every class alike: its hooks change no answer, and its pickle has no cache."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from small_classes import MAKERS, N, X, Y

import pacbound as pb
from pacbound import classes
from pacbound.classes._stumps import stumps as stump_module

each_class = pytest.mark.parametrize("name", MAKERS)
COSTS = np.random.default_rng(3).normal(size=(N, 20))
REQUIRED = ("n_points", "log_size", "fixed_in_advance", "argmin")
GIBBS = ("log_partition", "marginals", "sample")
OPTIONAL = ("n_dichotomies", "compression", "predictions")


class Showing:
    """A class of one's own that has just these members of another."""

    def __init__(self, cls, names):
        vars(self).update({name: getattr(cls, name) for name in names})


def richness(cls):
    return [
        classes.vc_dimension(cls),
        classes.growth_function(cls, 2),
        classes.growth_function(cls, N),
        classes.shatters(cls),
        *(classes.shatters(cls, points) for points in ([0], [0, 1], [1, 4, 9], range(7))),
        *classes.least_energies(cls, COSTS),
        *classes.rademacher(cls, 20, rng=0).values,
    ]


@each_class
def test_the_public_protocol_alone_gives_the_same_answers(name):
    cls = MAKERS[name](X)
    own = Showing(cls, REQUIRED + GIBBS + OPTIONAL)
    assert richness(own) == pytest.approx(richness(cls))
    assert classes.log_partitions(own, COSTS) == pytest.approx(classes.log_partitions(cls, COSTS))
    for options in ({}, {"within": 2}, {"labelled": np.arange(N) % 2 == 0}):
        spectra = (classes.error_spectrum(each, Y, **options) for each in (own, cls))
        np.testing.assert_array_equal(*spectra)
    for method in ("occam", "seeger") if cls.fixed_in_advance else ("auto",):
        bounds = [pb.certify(each, y=Y, method=method).bound for each in (own, cls)]
        assert bounds[0] == pytest.approx(bounds[1], 1e-6)
    for method in ("vc", "combined"):
        found = [pb.transduce(each, Y, labelled=range(9), method=method) for each in (own, cls)]
        assert found[0].bound == pytest.approx(found[1].bound)


@pytest.mark.parametrize("name", ["stumps", "intervals on a grid", "trees of depth 1", "finite"])
def test_argmin_alone_shows_how_rich_a_class_is(name):
    cls = MAKERS[name](X)
    assert richness(Showing(cls, REQUIRED)) == pytest.approx(richness(cls))


def test_a_posterior_keeps_the_callers_own_class():
    own = Showing(MAKERS["stumps on a grid"](X), REQUIRED + GIBBS)
    posterior = pb.certify(own, y=Y, method="seeger").posterior
    assert b"Adapter" not in pickle.dumps(posterior)


@each_class
def test_a_pickle_is_the_same_after_use_and_names_no_private_module(name):
    cls = MAKERS[name](X)
    fresh, attributes, shown = pickle.dumps(cls), set(cls.__getstate__()), repr(cls)
    rule, ones = cls.argmin(COSTS[:, 0]), cls.marginals(COSTS[:, 0])
    richness(cls), cls.errors(Y), cls.n_dichotomies, cls.compression
    assert (set(cls.__getstate__()), repr(cls)) == (attributes, shown)
    assert pickle.dumps(cls) == fresh
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps([cls, rule]))]
    modules = {text for text in texts if str(text).startswith("pacbound")}
    assert modules <= {"pacbound", "pacbound.classes", "pacbound.kernels"}
    loaded, loaded_rule = pickle.loads(pickle.dumps([cls, rule]))
    np.testing.assert_array_equal(loaded.marginals(COSTS[:, 0]), ones)
    assert loaded.argmin(COSTS[:, 0]).to_dict() == loaded_rule.to_dict() == rule.to_dict()


@pytest.mark.parametrize("grid", [[2**60 + 1, 2**60 + 3], [[-np.inf, 2**60 + 1], []]])
def test_a_loaded_tree_keeps_its_exact_cuts(grid):
    trees = classes.Trees(2**60 + np.arange(10).reshape(2, 5).T, 1, grid=grid)
    loaded = pickle.loads(pickle.dumps(trees))
    np.testing.assert_array_equal(loaded.predictions().unpack(), trees.predictions().unpack())


@pytest.mark.parametrize("grid", [None, [1.5, 2.5]])
def test_printing_stumps_sorts_nothing(grid, monkeypatch):
    stumps = classes.Stumps(X, grid=grid)
    with monkeypatch.context() as patch:
        patch.delattr(stump_module, "StumpMembers")
        shown = repr(stumps)
    assert grid is None or f"{stumps.n_members} members fixed in advance" in shown


@each_class
def test_rows_with_other_labels_are_refused(name):
    index = pd.Index(list("abcdefghijklmn"))
    cls = MAKERS[name](pd.DataFrame(X, index))
    cost, y = pd.Series(COSTS[:, 0], index), pd.Series(Y, index)
    calls = [
        *((query, cost) for query in (cls.argmin, cls.log_partition, cls.marginals, cls.sample)),
        (cls.errors, y),
        (lambda y: classes.error_spectrum(cls, y), y),
        (lambda mask: classes.shatters(cls, mask), y),
        (lambda costs: classes.least_energies(cls, costs), pd.DataFrame(COSTS, index)),
        (lambda costs: classes.log_partitions(cls, costs), pd.DataFrame(COSTS, index)),
    ]
    if isinstance(cls, classes.Trees):
        table = pd.DataFrame(COSTS[:, :3], index)
        calls += [(cls.best_tree, y), (lambda costs: cls.cheapest_tree(costs, range(3)), table)]
    for call, given in calls:
        with pytest.raises(ValueError, match="different row labels"):
            call(given[::-1])
        call(given[::-1].reindex(index))


def test_the_costs_of_labels_are_matched_by_name():
    trees, costs = classes.Trees(X, 2), pd.DataFrame(COSTS[:, :3], columns=["a", "b", "c"])
    found = (trees.cheapest_tree(each, list("abc")) for each in (costs, costs[list("cab")]))
    np.testing.assert_array_equal(*(tree.labels for tree in found))


@pytest.mark.parametrize("make", [classes.Stumps, classes.Conjunctions, classes.Rectangles, None])
def test_a_grid_from_the_samples_own_quantiles_is_not_fixed_in_advance(make):
    make = make or (lambda X, grid: classes.Trees(X, 1, grid=grid))
    rng = np.random.default_rng(0)
    aside, X = rng.normal(size=(2, 300, 2))
    y, own = X[:, 0] > 0, make(X, grid=classes.quantile_grid(X))
    with pytest.raises(ValueError, match="use transduce, or a grid fixed without looking"):
        pb.certify(own, y=y)
    assert pb.transduce(own, y, labelled=range(150), method="vc").bound < 0.5
    assert pb.certify(make(X, grid=classes.quantile_grid(aside)), y=y).bound < 0.5


def test_a_fixed_grid_may_meet_the_points():
    rng = np.random.default_rng(0)
    rounded = rng.normal(size=(50, 2, 200)).round(2)
    grids = [
        (np.arange(1000), np.arange(31) ** 2),
        (np.linspace(0, 1, 101), np.linspace(0, 1, 101)[::2]),
        *((x, classes.quantile_grid(aside)[0]) for x, aside in rounded),
    ]
    assert all(classes.Thresholds(x, grid=grid).fixed_in_advance for x, grid in grids)


@pytest.mark.parametrize("name", [name for name in MAKERS if "grid" in name or "depth 2" in name])
def test_the_code_of_a_point_depends_on_no_other(name):
    codes = MAKERS[name](X)._point_codes()
    assert len(set(codes)) > 2
    np.testing.assert_array_equal(MAKERS[name](np.float32(X[:4:-1]))._point_codes(), codes[:4:-1])
