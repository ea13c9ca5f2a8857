"""Named models and features are matched by name or refused. So are named rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pacbound as pb
from pacbound import bounds, classes, kernels, oracle, regression, vote

RNG = np.random.default_rng(4)
NAMES, BACKWARDS = list("abcd"), list("dcba")
LOSSES = pd.DataFrame(RNG.random((300, 4)) < [0.1, 0.2, 0.4, 0.5], columns=NAMES)
WEIGHTS = pd.Series([0.6, 0.25, 0.1, 0.05], NAMES)
X = pd.DataFrame(RNG.random((300, 2)), columns=["u", "v"])
Y, ZEROS = X["u"] > 0.4, np.zeros(300, bool)
ONE_FOR_EACH_MODEL = {
    "certify": lambda w: pb.certify(LOSSES, prior=w).bound,
    "compare": lambda w: pb.compare(LOSSES, prior=w, methods=["seeger"]).best.bound,
    "unbounded": lambda w: pb.certify_unbounded(LOSSES, moment=1, prior=w).bound,
    "select": lambda w: pb.select(LOSSES, prior=w).bounds,
    "penalty": lambda w: pb.select(LOSSES, [0] * 4, penalty=w, form="uniform").posterior,
    "models": lambda w: pb.select(LOSSES, w).model,
    "posterior": lambda w: pb.localized_divergence(LOSSES, beta=5, lam=50, posterior=w).bound,
    "vote": lambda w: vote.certify(LOSSES, ZEROS, weights=w).bound,
    "vote's prior": lambda w: vote.certify(LOSSES, ZEROS, prior=w).bound,
    "predict": lambda w: vote.predict(LOSSES, w),
    "optimal": lambda w: vote.optimal_weights(vote.pair_statistics(LOSSES, ZEROS), prior=w),
    "log_partition": lambda w: kernels.log_partition(LOSSES.mean(), 9.0, w),
    "gibbs": lambda w: kernels.gibbs(LOSSES.mean(), 9.0, w).mean,
    "gibbs_weights": lambda w: kernels.gibbs_weights(LOSSES.mean(), 9.0, w),
    "divergence": lambda w: bounds.kl_divergence(WEIGHTS**2 / sum(WEIGHTS**2), w),
    "dimension": lambda w: oracle.parametric_dimension(LOSSES.mean(), w),
    "information": lambda w: oracle.information_split(WEIGHTS.to_frame().T, w).expected_kl,
    "box": lambda w: (
        regression.constrained_least_squares(LOSSES, Y, domain=regression.Box(-1, w)).coefficients
    ),
}


@pytest.mark.parametrize("name", ONE_FOR_EACH_MODEL)
def test_an_entry_for_each_model(name):
    call = ONE_FOR_EACH_MODEL[name]
    expected = call(WEIGHTS.to_numpy())
    np.testing.assert_array_equal(call(WEIGHTS[BACKWARDS]), expected)
    np.testing.assert_array_equal(call(WEIGHTS.reset_index(drop=True)), expected)
    with pytest.raises(ValueError, match=r"lacks \['a'\] and has \['A'\]"):
        call(WEIGHTS.rename({"a": "A"}))


def test_names_that_cannot_be_matched():
    with pytest.raises(ValueError, match="lacks"):
        pb.select(LOSSES, penalty={"A": np.inf, "b": 0, "c": 0, "d": 0})
    with pytest.raises(ValueError, match="keys must be the names"):
        pb.certify(LOSSES.to_numpy(), prior=WEIGHTS.to_dict())
    with pytest.raises(ValueError, match="a name repeats"):
        pb.certify(LOSSES.set_axis(list("aabc"), axis=1), prior={"c": 0.5, "b": 0.25, "a": 0.125})
    with pytest.warns(UserWarning, match="matched by position"):
        pb.certify(LOSSES.to_numpy(), prior=WEIGHTS)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: pb.select(LOSSES, [0, 0, 1, 1], training_losses=t, form="uniform").bounds,
        lambda t: vote.certify(~LOSSES, ZEROS, mask=t).parameters["gibbs_risk"],
        lambda t: vote.pair_statistics(LOSSES, ZEROS, mask=t).overlaps,
        lambda t: classes.Finite(LOSSES).rule(0).predict(t),
    ],
)
def test_a_column_for_each_model(call):
    table = LOSSES[::-1].reset_index(drop=True)
    np.testing.assert_array_equal(call(table[BACKWARDS]), call(table.to_numpy()))
    with pytest.raises(ValueError, match=r"lacks \['a'\]"):
        call(table.rename(columns={"a": "A"}))


@pytest.mark.parametrize("table", [lambda frame: frame, pa.Table.from_pandas])
@pytest.mark.parametrize(
    "fit",
    [
        lambda X: pb.certify(classes.Stumps(X), y=Y).rule,
        lambda X: pb.certify(classes.Conjunctions(X, grid=[0.4]), y=Y).rule,
        lambda X: pb.transduce(classes.Stumps(X), Y, labelled=np.arange(100)).rule,
        lambda X: regression.least_squares(X, Y),
        lambda X: regression.ridge(X, Y, penalty=0.1),
        lambda X: regression.truncated_least_squares(X, Y, limit=1),
        lambda X: regression.projection(X, Y),
        lambda X: regression.pac_bayes_truncated(
            X, Y, domain=regression.Ball(2), sigma=1, feature_norm=2, particles=20
        ),
    ],
)
def test_predict_finds_its_features(fit, table):
    fitted = fit(table(X))
    expected = fitted.predict(X.to_numpy())
    np.testing.assert_allclose(fitted.predict(table(X[["v", "u"]])), expected)
    np.testing.assert_allclose(
        fitted.predict(table(X.assign(id="text")[["id", "v", "u"]])), expected
    )
    with pytest.raises(ValueError, match=r"lacks \['u'\]"):
        fitted.predict(table(X.rename(columns={"u": "w"})))


def test_one_named_feature_and_named_grids():
    with pytest.raises(ValueError, match="lacks"):
        classes.Intervals(X[["u"]]).argmin(1 - 2.0 * Y).predict(X[["v"]])
    for grid in ({"v": [0.9], "u": [0.4]}, pd.DataFrame({"v": [0.9], "u": [0.4]})):
        assert classes.Stumps(X, grid=grid).errors(Y).min() == 0


def test_nodes_named_on_both_axes():
    edges = pd.DataFrame(RNG.random((4, 4)), NAMES, NAMES)
    expected = kernels.floyd_warshall(edges.to_numpy())
    np.testing.assert_array_equal(pb.select_from_bounds(edges[BACKWARDS]).chained, expected)
    np.testing.assert_array_equal(kernels.shortest_paths(edges[BACKWARDS]).distances, expected)
    product = kernels.min_plus(edges[BACKWARDS], edges)
    np.testing.assert_array_equal(product, kernels.min_plus(edges.to_numpy(), edges.to_numpy()))


def test_coefficients_and_their_second_moments():
    moments, best = LOSSES.T @ (1.0 * LOSSES), WEIGHTS**2
    expected = oracle.excess_squared_risk(WEIGHTS.to_numpy(), best.to_numpy(), moments.to_numpy())
    for arguments in (
        (WEIGHTS[BACKWARDS], best.to_numpy(), moments),
        (WEIGHTS, best[BACKWARDS], moments.loc[BACKWARDS]),
        (WEIGHTS[BACKWARDS], best, moments.to_numpy()),
    ):
        assert oracle.excess_squared_risk(*arguments) == pytest.approx(expected)


def test_an_arrow_table_has_names():
    table = pa.Table.from_pandas(LOSSES)
    assert (pb.certify(table).name, pb.select(table).name) == ("a", "a")
    assert pb.best_set(table).column_names == NAMES
    assert pb.transduce(table, ZEROS, labelled=np.arange(150)).name == "a"


@pytest.mark.parametrize(
    "call",
    [
        lambda y: pb.certify(classes.Stumps(X), y=y),
        lambda y: pb.select(classes.Intervals(X["u"], grid=[0.4]), y=y),
        lambda y: pb.certify([classes.Stumps(X), classes.Stumps(X.loc[y.index])], y=ZEROS),
        lambda y: pb.transduce(classes.Stumps(X), y, labelled=np.arange(0, 300, 2)),
        lambda y: pb.transduce(LOSSES, y[y.index % 2 == 0], labelled=np.arange(0, 300, 2)),
        lambda y: pb.transduce(LOSSES, ZEROS, labelled=y),
        lambda y: classes.Thresholds(X["u"]).errors(y),
        lambda y: pb.select(LOSSES, [0] * 4, training_losses=LOSSES.loc[y.index]),
        lambda y: vote.certify(LOSSES, y),
        lambda y: regression.least_squares(X, y),
        lambda y: kernels.hamming_counts(LOSSES, y),
        lambda y: kernels.column_distances(X, y, "squared"),
        lambda y: bounds.seeger(X["u"], 1.0 * y, 300, 0.05),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_same_rows_in_another_order(call):
    call(Y)
    with pytest.raises(ValueError, match="different row labels"):
        call(Y[::-1])
