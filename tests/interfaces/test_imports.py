"""The layers of docs/architecture.md, read off every import in the source."""

import ast
import graphlib
from pathlib import Path

import pytest

import pacbound as pb

ROOT = Path(pb.__file__).parent
SHARED = """_cgroups _checks _core _distributed _extras _files _formula _labels _memory _moved
_names _pages _results _rounding _terms _threads"""
LAYERS = [
    {"__main__"},
    {"cli"},
    {"plot", "estimators", "experiments"},
    {"", "_reading", "vote", "regression", "oracle", "_inference"},
    {"classes"},
    {"jit"},
    {"bounds"},
    {"kernels"},
    {"_engine"},
    set(SHARED.split()),
]
FOLDERS = [
    "core",
    "data",
    "families",
    "certificates",
    "selection",
    "transduction",
    "votes",
    "particles",
]


def is_module(parts):
    path = ROOT.joinpath(*parts)
    return path.is_dir() or any(path.with_suffix(suffix).exists() for suffix in (".py", ".pyi"))


def imports():
    """(importer, imported module, name taken from it), each module as its path below pacbound."""
    for path in ROOT.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        importer = parts[:-1] if parts[-1] == "__init__" else parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for package, *inside in ((prefix + alias.name).split(".") for alias in node.names):
                    if package == "pacbound" and is_module(inside):
                        yield importer, tuple(inside), ""
                    elif package == "pacbound":
                        yield importer, tuple(inside[:-1]), inside[-1]


IMPORTS = list(imports())


def test_imports_point_down():
    depth = {name: i for i, layer in enumerate(LAYERS) for name in layer}
    for importer, module, _ in IMPORTS:
        assert depth["".join(module[:1])] >= depth["".join(importer[:1])], (importer, module)
        if importer[:1] == module[:1] == ("_inference",):
            assert FOLDERS.index(module[1]) <= FOLDERS.index(importer[1]), (importer, module)


def test_a_private_module_or_name_stays_in_its_package():
    """The helpers at the top of pacbound are in everyone's package."""
    for importer, module, name in IMPORTS:
        assert not name.startswith("_"), (importer, module, name)
        for at, part in enumerate(module):
            assert not part.startswith("_") or importer[:at] == module[:at], (importer, module)


def test_there_is_no_cycle_even_through_imports_in_functions():
    graph = graphlib.TopologicalSorter()
    for importer, module, _ in IMPORTS:
        graph.add(importer, module)
    assert ("kernels", "_dask") in set(graph.static_order())


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_folder_opens_with_its_map(folder):
    path = ROOT / "_inference" / folder
    opening = ast.get_docstring(ast.parse((path / "__init__.py").read_text(encoding="utf-8")))
    assert [file.stem for file in path.glob("_[a-z]*.py") if file.stem not in opening] == []


def test_dir_lists_the_submodules():
    assert {"bounds", "estimators", "experiments", "jit", "oracle", "plot", "vote"} < set(dir(pb))
