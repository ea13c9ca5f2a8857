"""The stub of `pacbound.bounds`, held to the functions that it describes."""

import ast
import inspect
from pathlib import Path

import pytest

from pacbound import bounds

STUB = ast.parse(Path(bounds.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
OVERLOADS = [node for node in STUB.body if isinstance(node, ast.FunctionDef)]


def test_the_stub_has_every_public_name():
    (listed,) = (node.value for node in STUB.body if isinstance(node, ast.Assign))
    assert ast.literal_eval(listed) == bounds.__all__
    assert {node.name for node in OVERLOADS} == set(bounds.__all__)


@pytest.mark.parametrize("name", bounds.__all__)
def test_each_overload_has_its_functions_parameters(name):
    signature = inspect.signature(getattr(bounds, name))
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    for node in (node for node in OVERLOADS if node.name == name):
        for argument in (*node.args.args, *node.args.kwonlyargs):
            argument.annotation = None
        assert f"({ast.unparse(node.args)})" == str(inspect.Signature(bare))
