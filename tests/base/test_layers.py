"""The layers of docs/architecture.md, read off every import in the source."""

import ast
import graphlib
from pathlib import Path

import pacbound as pb

ROOT = Path(pb.__file__).parent
LAYERS = [
    {"__main__"},
    {"cli"},
    {"plot", "estimators", "experiments"},
    {""},
    {"_evaluation", "vote", "regression", "oracle"},
    {"_inference"},
    {"classes"},
    {"jit"},
    {"bounds"},
    {"kernels"},
    {"_core"},
    {"_base"},
]
INFERENCE_LAYERS = ["transduce", "select", "certify", "families", "designs", "data", "accounting"]


def is_module(parts):
    path = ROOT.joinpath(*parts)
    return path.is_dir() or path.with_suffix(".py").exists()


def imports():
    """Pairs of an importer and what it imports, each as its path below pacbound."""
    for path in ROOT.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        importer = parts[:-1] if parts[-1] == "__init__" else parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *inside in ((prefix + alias.name).split(".") for alias in node.names):
                    if package == "pacbound":
                        yield importer, tuple(inside if is_module(inside) else inside[:-1])


IMPORTS = list(imports())


def test_imports_point_down():
    depth = {name: i for i, layer in enumerate(LAYERS) for name in layer}
    for importer, module in IMPORTS:
        assert depth["".join(module[:1])] >= depth["".join(importer[:1])], (importer, module)
        if importer[:1] == module[:1] == ("_inference",):
            own, other = (INFERENCE_LAYERS.index(path[1]) for path in (importer, module))
            assert other >= own, (importer, module)


def test_there_is_no_cycle_even_through_imports_in_functions():
    graph = graphlib.TopologicalSorter()
    for importer, module in IMPORTS:
        graph.add(importer, module)
    assert ("kernels", "_chaining", "floyd_warshall") in set(graph.static_order())


def test_dir_lists_the_submodules():
    assert {"bounds", "estimators", "experiments", "jit", "oracle", "plot", "vote"} < set(dir(pb))
