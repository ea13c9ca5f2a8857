"""No kernel pays for tiles on a small input."""

import pytest

from pacbound import bounds, kernels
from pacbound._base import threads


@pytest.mark.parametrize(
    "call",
    [
        lambda x, **options: kernels.logsumexp(x, **options),
        lambda x, **options: kernels.log_partition(x[0], 1.0, **options),
        lambda x, **options: kernels.gibbs(x[0], 1.0, **options),
        lambda x, **options: kernels.hamming_counts(x < 0.5, **options),
        lambda x, **options: kernels.column_distances(x, None, "squared", **options),
        lambda x, **options: kernels.min_plus(x, x, **options),
        lambda x, **options: bounds.kl_inverse(x, 0.1, **options),
    ],
)
def test_a_small_call_is_never_tiled(rng, monkeypatch, call):
    x = rng.random((9, 9))
    with pytest.raises(ValueError, match="workers"):
        call(x, workers=0)
    checked = []  # map_tiles is the only caller that looks the check up there
    monkeypatch.setattr(threads, "check_workers", checked.append)
    call(x, workers=1)
    assert not checked
