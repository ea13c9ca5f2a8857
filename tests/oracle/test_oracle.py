import ast
import inspect
import math
from pathlib import Path

import numpy as np
import pytest

from pacbound import bounds, oracle

POPULATION = np.array([[0, 1, 1], [0, 0, 1], [1, 1, 0], [0, 0, 1]])


def test_information_split(rng):
    assert oracle.information_split(np.eye(2), [0.5, 0.5]).mutual_information == pytest.approx(
        math.log(2)
    )
    split = oracle.information_split(rng.dirichlet(np.ones(5), 30), rng.dirichlet(np.ones(5)))
    assert split.expected_kl == pytest.approx(split.mutual_information + split.prior_mismatch)


def test_margins():
    # The excess risks are 0, 1/4 and 1/2, at distances 0, 1/4 and 1.
    assert oracle.margin_constant(POPULATION, 1) == 0.5
    assert oracle.margin_constant(POPULATION, 2, weights=[0.1, 0.1, 0.1, 0.7]) == pytest.approx(0.8)
    assert oracle.margin_function(POPULATION, [0, 1, 3]).tolist() == [1, 0.5, 0]
    assert oracle.margin_coefficient(0.1, 2) == pytest.approx(2.5)


def test_parametric_dimension():
    assert oracle.parametric_dimension([0.1, 0.3]) == pytest.approx(0.278465, abs=1e-5)  # W(1/e)
    assert oracle.parametric_dimension([0.2, 0.2]) == 0


@pytest.mark.parametrize(("constant", "n"), [(1, 5.2e5), (3.2, 9.7e6)])
def test_where_the_adaptive_rate_reaches_one_half(constant, n):
    assert oracle.adaptive_rate(
        n, 0.05, kappa=2, c=1, dimension=1, constant=constant
    ) == pytest.approx(0.5, 0.01)


def test_variance_bounds_and_expectations():
    assert oracle.variance_bound(0.2, 0.16, 3, 100, 1 / math.e, lam=100) == pytest.approx(
        0.24 + 0.16 * (math.e - 2)
    )
    assert oracle.relative_variance_bound(0, 0.2, 1, 100, 1 / math.e, lam=50) == pytest.approx(
        0.04 + 0.1 * (math.e - 2)
    )
    # For 0/1 losses, Zhang's bound is the exact Laplace bound.
    risk = bounds.catoni(0.2, 3, 100, 0.05, lam=40)
    assert oracle.zhang_risk([1, 0], 0.4, weights=[risk, 1 - risk]) == pytest.approx(
        [oracle.zhang_bound(0.2, 3, 0.05, lam=40)]
    )
    laplace = oracle.catoni_in_expectation(0.2, 3, 100, lam=40)
    scale = -math.expm1(-0.4)
    assert oracle.catoni_2007_in_expectation(
        0.2 * bounds.phi(scale, 1), 3, 100, lam=100 * scale
    ) == pytest.approx(laplace)
    assert oracle.catoni_unbiased(0.2, 3, 100, lam=40) == pytest.approx(0.11 / scale)


def test_the_rate_under_polynomial_entropy():
    assert oracle.entropy_rate(1000, kappa=1, q=0.5) == pytest.approx(0.01)
    with pytest.raises(ValueError, match="q must"):
        oracle.entropy_rate(1000, kappa=1, q=1)


def test_the_stub_describes_every_function():
    stub = ast.parse(Path(oracle.__file__).with_suffix(".pyi").read_text(encoding="utf-8")).body
    overloads = [node for node in stub if isinstance(node, ast.FunctionDef)]
    imported = {x.name for node in stub if isinstance(node, ast.ImportFrom) for x in node.names}
    (listed,) = (node.value for node in stub if isinstance(node, ast.Assign))
    assert ast.literal_eval(listed) == oracle.__all__
    assert {node.name for node in overloads} == set(oracle.__all__) - imported
    for node in overloads:
        parameters = inspect.signature(getattr(oracle, node.name)).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        for argument in (*node.args.args, *node.args.kwonlyargs):
            argument.annotation = None
        assert f"({ast.unparse(node.args)})" == str(bare)


def test_a_reference_must_be_a_column():
    with pytest.raises(ValueError, match="reference must index 3 positions"):
        oracle.margin_function(POPULATION, 1.0, reference=3)
