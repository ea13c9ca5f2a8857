import os
import signal

import numpy as np
import pytest

from pacbound import _core, kernels
from pacbound._base import threads
from pacbound._inference.accounting.seeds import Summary


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    os.environ["MPLBACKEND"] = "agg"  # on a desktop, each figure would otherwise get a window
    threads.SECONDS_PER_THREAD = 1e-12  # so that small inputs go through the threads too


@pytest.fixture
def rng():
    return np.random.default_rng(2007)


@pytest.fixture(params=kernels.backends())
def backend(request):
    """Runs a test on every instruction set that this CPU has."""
    previous = kernels.backend()
    _core.use_backend(request.param)
    yield request.param
    _core.use_backend(previous)


@pytest.fixture
def same_draws(monkeypatch):
    """A seed gives the same draws on any input, to compare two that should have the same law."""
    monkeypatch.setattr(Summary, "generator", lambda _, seed: np.random.default_rng(seed))


@pytest.fixture
def k4():
    """Three hypotheses on 100 examples, with values worked out independently."""
    rows = ["0001000010", "0101000010", "1100101001"]
    return np.array([[int(bit) for bit in row * 10] for row in rows]).T
