"""The layers of docs/architecture.md, read off every import in the source."""

import ast
import graphlib
import inspect
from pathlib import Path

import pytest

import pacbound as pb

ROOT = Path(pb.__file__).parent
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
    {"_core"},
    {"_numerics"},
    {"_input", "_report"},
    {"_system"},
]
FOLDERS = [
    "core",
    "copies",
    "data",
    "designs",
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
    """The rooms at the top of pacbound are in everyone's package."""
    for importer, module, name in IMPORTS:
        assert not name.startswith("_"), (importer, module, name)
        for at, part in enumerate(module):
            assert not part.startswith("_") or importer[:at] == module[:at], (importer, module)


def test_there_is_no_cycle_even_through_imports_in_functions():
    graph = graphlib.TopologicalSorter()
    for importer, module, _ in IMPORTS:
        graph.add(importer, module)
    assert ("_engine", "_dask") in set(graph.static_order())


def syntax(folder=""):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.relative_to(ROOT), node


def test_no_private_module_lies_loose_at_the_top():
    assert [path.name for path in ROOT.glob("_[a-z]*.py")] == []


def test_only_the_engine_reaches_the_c():
    assert {importer[0] for importer, module, _ in IMPORTS if module == ("_core",)} == {"_engine"}


def test_only_the_engine_reaches_into_a_bit_matrix():
    insides = {*pb.kernels.BitMatrix.__slots__, "_wrap"}
    rooms = {path.parts[0] for path, node in syntax() if getattr(node, "attr", None) in insides}
    assert rooms == {"_engine"}


def test_the_wrappers_tile_nothing():
    taken = {name for importer, _, name in IMPORTS if importer[:1] == ("kernels",)}
    assert not taken & {"map_tiles", "spans", "block_pairs"}


def test_only_the_units_know_the_ends_of_the_range():
    """An entry point that converted by hand could forget the offset, the width or the direction."""
    files = {
        path.as_posix()
        for path, node in syntax()
        if getattr(node, "attr", None) in ("low", "high", "width")
        and ast.unparse(node.value).endswith("units")
    }
    assert files == {"_inference/data/_losses.py", "_inference/data/_sample.py"}  # which check them


def test_only_the_readers_open_a_sample():
    takers = {importer[:2] for importer, _, name in IMPORTS if name == "Sample"}
    assert {taker[1] for taker in takers if taker[:1] == ("_inference",)} == {"data"}


@pytest.mark.parametrize(
    "folder",
    ["_engine", "_input", "_numerics", "_report", "_system", *(f"_inference/{f}" for f in FOLDERS)],
)
def test_each_folder_opens_with_its_map(folder):
    opening = ast.get_docstring(ast.parse((ROOT / folder / "__init__.py").read_text("utf-8")))
    modules = {file.stem for file in (ROOT / folder).glob("*.py")} - {"__init__"}
    assert [module for module in modules if module not in opening] == []


def test_a_public_class_goes_by_its_public_module():
    for module in [pb, *(getattr(pb, x) for x in dir(pb) if inspect.ismodule(getattr(pb, x)))]:
        for thing in (getattr(module, name) for name in module.__all__):
            assert not inspect.isclass(thing) or thing.__module__ == module.__name__, thing


def test_dir_lists_the_submodules():
    assert {"bounds", "estimators", "experiments", "jit", "oracle", "plot", "vote"} < set(dir(pb))
