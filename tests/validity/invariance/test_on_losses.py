"""The same losses, given in another way, have the same certificate in the new terms."""

import functools
import inspect
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from foreign import OnlyDLPack
from invariance import switches
from invariance.entry_points import ON_LOSSES, ON_MATRICES, STEPS, M, N, losses
from scipy import sparse

import pacbound as pb

IN_ORDER = np.arange(M)
NAMES = [f"model {j}" for j in range(M)]
GROUPS = np.arange(N) // 3
CLOSE = 1e-6  # of the range; a best temperature is found to about that


def takes(name, option):
    return option in inspect.signature(ON_LOSSES[name].function).parameters


def cases(*options):
    chosen = [name for name in ON_LOSSES if all(takes(name, option) for option in options)]
    pairs = [(name, kind) for name in chosen for kind in ON_LOSSES[name].kinds]
    return pytest.mark.parametrize(("name", "kind"), pairs)


def matrix(kind):
    return losses(kind == "0/1")


@functools.cache
def baseline(name, kind):
    return ON_LOSSES[name].call(matrix(kind), IN_ORDER)


def meaning(name, result, at=IN_ORDER, low=0, width=1, scores=False):
    """The result's fields for losses in [0, 1], with the models in their first order."""
    entry, sign = ON_LOSSES[name], -1 if scores else 1
    start = low + width if scores else low
    conversions = {
        **dict.fromkeys(entry.risks, lambda x: (x - low) / width),
        **dict.fromkeys(entry.gaps, lambda x: x / width),
        **dict.fromkeys(entry.values, lambda x: sign * (x - start) / width),
        **dict.fromkeys(entry.value_gaps, lambda x: sign * x / width),
        **dict.fromkeys(entry.plain, lambda x: x),
        **dict.fromkeys(entry.columns, lambda x: np.sort(np.atleast_1d(at[x]))),
    }
    fields = {}
    for field, convert in conversions.items():
        if (value := getattr(result, field)) is not None:
            value = np.asarray(value)[np.argsort(at)] if field in entry.by_model else value
            fields[field] = convert(value)
    if scores and "lower" in fields and "lower" in entry.values + entry.value_gaps:
        fields["lower"], fields["upper"] = fields["upper"], fields["lower"]
    return fields


def assert_alike(found, expected, close=CLOSE):
    assert found.keys() == expected.keys()
    for field, value in expected.items():
        if isinstance(value, str):
            assert found[field] == value
        else:
            np.testing.assert_allclose(found[field], value, close, close, err_msg=field)


def assert_as_baseline(name, kind, result, close=CLOSE, **arrangement):
    assert_alike(meaning(name, result, **arrangement), meaning(name, baseline(name, kind)), close)


@cases()
def test_the_baseline_says_something(name, kind):
    """A vacuous answer would be the same under any change."""
    assert not getattr(baseline(name, kind), "vacuous", False)
    assert getattr(baseline(name, kind), ON_LOSSES[name].width) != 0


@cases("loss_range")
@pytest.mark.parametrize(("low", "width"), [(1, 4), (-300, 100), (0, 1 / 64)])
def test_an_affine_change_of_range(name, kind, low, width):
    x = low + width * matrix(kind)
    found = ON_LOSSES[name].call(x, IN_ORDER, loss_range=(low, low + width))
    assert_as_baseline(name, kind, found, low=low, width=width)


@cases("scores", "loss_range")
@pytest.mark.parametrize(("low", "width"), [(0, 1), (1, 4)])
def test_scores_for_losses(name, kind, low, width):
    x = low + width * (1 - matrix(kind))
    found = ON_LOSSES[name].call(x, IN_ORDER, loss_range=(low, low + width), scores=True)
    assert_as_baseline(name, kind, found, low=low, width=width, scores=True)
    if getattr(found, "score_bound", None) is not None:
        assert found.score_bound == pytest.approx(low + width * (1 - baseline(name, kind).bound))
    if getattr(found, "empirical_score", None) is not None and hasattr(found, "empirical_risk"):
        assert found.empirical_score == pytest.approx(2 * low + width - found.empirical_risk)


@pytest.mark.parametrize("name", [n for n in ON_LOSSES if n.startswith("certify_unbounded")])
def test_without_a_range_a_score_is_minus_a_loss(name):
    found = ON_LOSSES[name].call(-matrix("real"), IN_ORDER, scores=True)
    assert_as_baseline(name, "real", found)
    assert found.score_bound == -found.bound


@pytest.mark.parametrize("name", ["mean_interval", "mean_interval:gaffke"])
def test_a_mean_of_mirrored_values_is_mirrored(name):
    found = ON_LOSSES[name].call(5 - 4 * matrix("real"), IN_ORDER, loss_range=(1, 5))
    assert_as_baseline(name, "real", found, low=1, width=4, scores=True)


@cases()
def test_another_delta(name, kind):
    entry = ON_LOSSES[name]
    strict, lax = (entry.call(matrix(kind), IN_ORDER, delta=delta) for delta in (0.001, 0.25))
    for found, delta in ((strict, 0.001), (lax, 0.25)):
        assert found.delta == found.budget.delta == delta
        assert 0 < found.budget.spent <= delta
        assert f"probability at least {1 - delta}" in found.statement
    assert getattr(strict, entry.width) > getattr(lax, entry.width)


@cases()
@pytest.mark.parametrize("order", ["best first", "worst first", "shuffled"])
def test_permuted_models(name, kind, order):
    entry, x = ON_LOSSES[name], matrix(kind)
    best_first = np.argsort(x.sum(0))
    shuffled = np.random.default_rng(3).permutation(M)
    at = {"best first": best_first, "worst first": best_first[::-1], "shuffled": shuffled}[order]
    if not entry.is_drawn:
        assert_as_baseline(name, kind, entry.call(x[:, at], at), at=at)
        return
    moved = [getattr(entry.call(x[:, at], at, rng=seed), entry.width) for seed in range(12)]
    still = [getattr(entry.call(x, IN_ORDER, rng=seed), entry.width) for seed in range(12)]
    noise = np.sqrt((np.var(moved) + np.var(still)) / 11)
    assert abs(np.mean(moved) - np.mean(still)) <= 4 * noise + CLOSE


FORMS = {
    "float32": lambda x: x.astype(np.float32),
    "Fortran order, swapped bytes": lambda x: np.asfortranarray(x.astype(">f8")),
    "a DataFrame": lambda x: pd.DataFrame(x, index=np.arange(N)[::-1], columns=NAMES),
    "a nullable DataFrame": lambda x: pd.DataFrame(x, columns=NAMES).astype("Float32"),
    "a Sample": lambda x: pb.Sample(values=x, names=NAMES, scores=False),
}


@cases()
@pytest.mark.parametrize("form", FORMS)
def test_another_type_of_input(name, kind, form):
    found = ON_LOSSES[name].call(FORMS[form](matrix(kind)), IN_ORDER)
    assert_as_baseline(name, kind, found, close=0)


# The others are given a column or a few rows at a time, which these forms cannot cut out.
ON_WHOLE_MATRICES = [
    name
    for name, entry in ON_LOSSES.items()
    if entry.function not in (pb.mean_interval, pb.difference, pb.Race, pb.certify_threshold)
]


@pytest.mark.parametrize("name", ON_WHOLE_MATRICES)
@pytest.mark.parametrize("form", [sparse.csr_array, OnlyDLPack])
def test_a_sparse_matrix_or_dlpack_alone(name, form):
    found = ON_LOSSES[name].call(form(matrix("0/1")), IN_ORDER)
    assert_as_baseline(name, "0/1", found, close=0)


@cases("loss_range")
@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_integers(name, kind, dtype):
    x = (STEPS * matrix(kind)).astype(dtype)
    found = ON_LOSSES[name].call(x, IN_ORDER, loss_range=(0, STEPS))
    assert_as_baseline(name, kind, found, width=STEPS)


def clustered(kind):
    """Scores from 1 to 5, in clusters of three; and the clusters' mean losses."""
    x = matrix(kind)
    sample = pb.Sample(values=5 - 4 * x, groups=GROUPS.tolist(), scores=True, loss_range=(1, 5))
    return sample, x.reshape(-1, 3, M).mean(axis=1)


@cases("scores", "loss_range")
@pytest.mark.parametrize("is_lowered", [False, True])
def test_a_sample_with_groups_is_its_clusters_means(name, kind, is_lowered, monkeypatch):
    entry, (sample, means) = ON_LOSSES[name], clustered(kind)
    if "real" not in entry.kinds:
        with pytest.raises(ValueError, match="0/1"):
            entry.call(sample, IN_ORDER)
        return
    expected = entry.call(means, IN_ORDER)
    if is_lowered:
        switches.lower(monkeypatch)
    found = entry.call(sample, IN_ORDER)
    assert_alike(meaning(name, found, low=1, width=4, scores=True), meaning(name, expected))
    assert "clusters that count alike" in found.statement


@pytest.mark.parametrize(
    "name", [n for n in ON_LOSSES if not takes(n, "loss_range") or not takes(n, "scores")]
)
def test_groups_where_there_is_no_range_or_no_direction(name):
    entry, (_, means) = ON_LOSSES[name], clustered("real")
    sample = pb.Sample(values=matrix("real"), groups=GROUPS.tolist(), scores=False)
    if entry.function is pb.certify_threshold:
        with pytest.raises(ValueError, match="y has groups"):
            entry.call(sample, IN_ORDER)
        return
    found = entry.call(sample, IN_ORDER)
    assert_alike(meaning(name, found), meaning(name, entry.call(means, IN_ORDER)))
    assert "clusters that count alike" in found.statement


BY_SIZE = [
    "certify:auto",
    "certify:gaffke, prior",
    "difference",
    "best_set",
    "best_set, intervals",
    "rank",
    "rank, leader",
]


@pytest.mark.parametrize("name", BY_SIZE)
def test_clusters_that_count_by_their_sizes(name, monkeypatch):
    """Two copies of each example in its cluster, with twice the limit, change nothing."""
    entry, x = ON_LOSSES[name], matrix("real")
    groups = np.sort(np.random.default_rng(0).integers(90, size=N))
    expected = entry.call(x, IN_ORDER, groups=groups, largest_group=9)
    switches.lower(monkeypatch)
    rows = np.random.default_rng(1).permutation(np.tile(np.arange(N), 2))
    options = {"groups": groups[rows], "largest_group": 18, "scores": True, "loss_range": (1, 5)}
    found = entry.call(5 - 4 * x[rows], IN_ORDER, **options)
    assert_alike(meaning(name, found, low=1, width=4, scores=True), meaning(name, expected))
    looser = entry.call(x, IN_ORDER, groups=groups, largest_group=40)
    assert getattr(looser, entry.width) > getattr(expected, entry.width)


@cases()
def test_past_every_switch_of_size(name, kind, monkeypatch):
    baseline(name, kind)
    switches.lower(monkeypatch)
    assert_as_baseline(name, kind, ON_LOSSES[name].call(matrix(kind), IN_ORDER))


@cases()
def test_what_the_reader_assumed_reaches_the_statement(name, kind):
    sample = pb.Sample(values=matrix(kind), scores=False, assumptions=("that the moon is up",))
    found = ON_LOSSES[name].call(replace(sample, _has_filled_gaps=True), IN_ORDER)
    assert "that the moon is up" in found.assumptions
    assert all(assumption in found.statement for assumption in found.assumptions)
    only_upper = ON_LOSSES[name].function in (pb.certify, pb.compare, pb.certify_threshold)
    assert ("the worst value" in found.statement) != only_upper


@pytest.mark.parametrize("method", ON_MATRICES)
def test_scores_of_many_models_that_share_few_totals(method):
    """Posteriors on such a table are mixed total by total, and not column by column."""
    x = np.random.default_rng(0).random((40, 5000)) < 0.2
    expected = pb.certify(x, method=method, rng=0).bound
    assert pb.certify(~x, method=method, scores=True, rng=0).bound == pytest.approx(expected)
