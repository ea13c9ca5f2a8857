import itertools
import math
from fractions import Fraction

import naive
import numpy as np
import pytest
from scipy import stats

import pacbound as pb

DELTA = 0.05


@pytest.fixture(params=["distinct", "tied"])
def scored(request, rng):
    values = rng.random(900) if request.param == "distinct" else rng.integers(60, size=900) / 60
    return values, rng.random(900) < np.minimum(1.5 * values, 0.98)


def test_k11():
    found = pb.certify_threshold(
        np.arange(1, 201), np.zeros(200), control="false_positive_rate", level=0.05
    )
    assert (found.threshold, found.recall, found.false_positive_rate) == (196, None, 0.02)
    values = np.arange(1, 1001)
    found = pb.certify_threshold(values, values > 400, control="precision", level=0.9)
    assert (found.threshold, found.recall, found.precision) == (375, 1, 0.96)
    assert found.predict([375, 376]).tolist() == [False, True]


def allowed(n, level):
    return np.flatnonzero(stats.binom.cdf(np.arange(n), n, level) <= DELTA).max()


def test_rates_among_one_class(scored):
    values, y = scored
    found = pb.certify_threshold(values, y, control="false_positive_rate", level=0.1)
    assert found.threshold == np.sort(values[~y])[::-1][allowed(np.sum(~y), 0.1)]
    assert found.recall == np.mean(values[y] > found.threshold)
    words = np.where(y, "spam", "ham")
    found = pb.certify_threshold(values, words, control="miss_rate", level=0.1, positive="spam")
    score = np.sort(values[y])[allowed(np.sum(y), 0.1)]
    assert found.threshold == pytest.approx((score + values[values < score].max()) / 2, rel=1e-15)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
@pytest.mark.parametrize("lower", ["none", "adjacent", "far"])
@pytest.mark.parametrize("score", [0, 0.7, 1, 3, -5])
def test_the_miss_rate_holds_in_the_type_of_the_scores(dtype, lower, score):
    score = dtype(score)
    adjacent = score - 1 if dtype is np.int8 else np.nextafter(score, -np.inf)
    negative = {"none": score, "adjacent": adjacent, "far": score - 2}[lower]
    values, y = np.array([negative] + [score] * 99, dtype), np.arange(100) > 0
    cut = pb.certify_threshold(values, y, control="miss_rate", level=0.1)
    assert (values > cut.threshold).tolist() == cut.predict(values).tolist()
    assert (values[y] > cut.threshold).all() and (np.float32(values[y]) > cut.threshold).all()
    assert score - 1.001 <= cut.threshold


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scores_beyond_float32_keep_their_midpoint(scale):
    values, y = scale * np.r_[1, np.full(99, 3)], np.arange(100) > 0
    cut = pb.certify_threshold(values, y, control="miss_rate", level=0.1)
    assert cut.threshold == pytest.approx(2 * scale, rel=1e-15, abs=0)


def lowest_that_passes(values, level, upper):
    first = math.ceil(math.log(DELTA / 64) / math.log(1 - level))
    thresholds = np.sort(values)[::-1][np.round(np.geomspace(first, 899, 64)).astype(int)]
    return next(t for t in thresholds[::-1] if upper(values > t) <= level)


def test_precision(scored):
    values, y = scored
    expected = lowest_that_passes(
        values, 0.15, lambda f: naive.binomial_upper(np.sum(~y[f]), f.sum(), DELTA / 64)
    )
    assert pb.certify_threshold(values, y, control="precision", level=0.85).threshold == expected


def test_risk(rng, scored):
    values, y = scored
    losses = ~y * rng.random(900)

    def tail_at_level(flagged):
        return 0.08 * pb.kernels.gaffke_tail([*(losses[flagged] - 0.08), 0.92]) / (DELTA / 64)

    found = pb.certify_threshold(values, 10 * losses, control="risk", level=0.8, loss_range=(0, 10))
    assert found.threshold == lowest_that_passes(values, 0.08, tail_at_level)
    assert found.risk == pytest.approx(10 * losses[values > found.threshold].mean())


@pytest.mark.parametrize("control", ["false_positive_rate", "miss_rate", "precision", "risk"])
def test_too_few_examples_guarantee_nothing(control):
    level = 0.99 if control == "precision" else 0.01
    found = pb.certify_threshold([1, 2, 3, 4], [0, 0, 1, 1], control=control, level=level)
    assert (found.vacuous, found.flagged) == (True, control == "miss_rate")
    assert found.statement.startswith("Nothing can be guaranteed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 0}, "level must lie strictly between 0 and 1"),
        ({"level": 90}, "level must lie strictly between 0 and 1"),
        ({"control": "recall"}, "control must be one of"),
        ({"y": [0, 1, 1]}, "y has 3 entries"),
        ({"values": [1, np.nan]}, "values must be finite"),
        ({"control": "risk", "y": [0, 2]}, "y must lie in loss_range"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        pb.certify_threshold(
            **{"values": [1, 2], "y": [0, 1], "control": "precision", "level": 0.5} | options
        )


@pytest.mark.parametrize("control", ["false_positive_rate", "miss_rate", "precision", "risk"])
@pytest.mark.parametrize("level", [5e-324, 1e-300, 1e-17, 1 - 1e-16])
def test_levels_at_the_edge_of_float64(scored, control, level):
    values, y = scored
    found = pb.certify_threshold(values, y, control=control, level=level)
    is_easy = (level < 0.5) == (control == "precision")
    assert found.vacuous != is_easy


@pytest.mark.parametrize(
    "values",
    [
        2**60 + np.arange(400),
        [2**70 + k for k in range(400)],
        [2**63 + k for k in range(399)] + [0.5],
        [Fraction(k, 3) for k in range(400)],
        1 + np.arange(400, dtype="g") / 2**60,
    ],
)
def test_values_that_float64_would_round_are_refused(values):
    if np.finfo("g").nmant < 60 and np.asarray(values).dtype.kind == "f":
        pytest.skip("long double is no wider than double here")
    with pytest.raises(ValueError, match="values must be exact in float64"):
        pb.certify_threshold(values, np.arange(400) % 2, control="miss_rate", level=0.1)


def test_predict_compares_wide_integers_exactly():
    found = pb.certify_threshold([2**60] * 99, [0] * 99, control="false_positive_rate", level=0.1)
    for kind in (np.int64, np.uint64, object):
        assert found.predict(np.array([2**60, 2**60 + 1], kind)).tolist() == [False, True]


def test_a_sample_of_scores_or_of_several_models_is_refused(scored):
    values, y = scored
    scores = pb.Sample(values=y[:, None], scores=True)
    with pytest.raises(ValueError, match="y was read as scores"):
        pb.certify_threshold(values, scores, control="risk", level=0.3)
    with pytest.raises(ValueError, match="y must be one column, but the sample has 2"):
        pb.certify_threshold(values, pb.Sample(values=np.c_[y, y]), control="risk", level=0.3)


def flushed(x, dtype):
    """As JAX reads a number, or a process that has loaded a library built with -Ofast."""
    rounded = np.asarray(x).astype(dtype)
    return np.where(np.abs(rounded) < np.finfo(dtype).tiny, 0, rounded)


def near_zero(dtype):
    least, tiny = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).tiny
    return np.array([-1, -tiny, -tiny / 4, -least, 0, least, tiny / 4, tiny, 1.5 * tiny, 1], dtype)


@pytest.mark.parametrize(
    ("scale", "stored", "applied"),
    [("f2", "f2", "f2"), ("f4", "f4", "f4"), ("f4", "f8", "f4"), ("f8", "f8", "f8")],
)
@pytest.mark.parametrize("control", ["false_positive_rate", "miss_rate", "precision", "risk"])
def test_a_threshold_is_never_subnormal(control, scale, stored, applied):
    y, level = np.arange(200) >= 100, 0.8 if control == "precision" else 0.2
    for low, high in itertools.combinations_with_replacement(near_zero(scale), 2):
        values = np.where(y, high, low).astype(stored)
        outcomes = ~y if control == "risk" else y
        cut = pb.certify_threshold(values, outcomes, control=control, level=level)
        assert cut.threshold == 0 or abs(cut.threshold) >= np.finfo(applied).tiny
        for flags in (
            cut.predict(values),
            flushed(values, applied) > flushed(cut.threshold, applied),
        ):
            assert flags[y].all() if control == "miss_rate" else not flags[~y].any()
        if high - low >= 1:
            assert cut.predict(values).tolist() == y.tolist()


def test_a_miss_rate_that_is_decided_by_a_score_of_zero():
    values = np.r_[np.zeros(40), np.ones(60)]
    cut = pb.certify_threshold(values, np.ones(100), control="miss_rate", level=0.1)
    assert cut.threshold == -float(np.finfo(np.float32).tiny)
