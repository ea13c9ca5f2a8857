"""Everything public has a numpydoc docstring that fits its signature, and examples that run."""

import dataclasses
import doctest
import importlib
import inspect

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import NumpyDocString

import pacbound as pb

MODULES = [
    pb,
    *(getattr(pb, name) for name in dir(pb) if inspect.ismodule(getattr(pb, name))),
    importlib.import_module("pacbound.cli"),
]
NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def is_ours(member):
    function = getattr(member, "fget", getattr(member, "func", member))  # of a property
    return callable(function) and str(getattr(function, "__module__", "")).startswith("pacbound")


MEMBERS = {
    f"{path}.{name}": member
    for path, cls in NAMES.items()
    if inspect.isclass(cls)
    for name, member in inspect.getmembers(cls)
    if not name.startswith("_") and is_ours(member)
}
EVERYTHING = NAMES | MEMBERS
SCORE_FIELDS = {"empirical_score", "score_bound"}  # every result inherits them; few fill them


def sections(thing):
    return NumpyDocString(inspect.getdoc(thing) or "")


def described(entries):
    assert all(entry.type and entry.desc for entry in entries), "each needs a type and a meaning"
    return [name.lstrip("\\*") for entry in entries for name in entry.name.split(", ")]


def parameters(thing):
    return [name for name in inspect.signature(thing).parameters if name != "self"]


@pytest.mark.parametrize(
    "path", [p for p, x in EVERYTHING.items() if callable(x) and not inspect.isclass(x)]
)
def test_a_function_describes_its_parameters_and_result(path):
    function = EVERYTHING[path]
    doc = sections(function)
    assert sorted(described(doc["Parameters"])) == sorted(parameters(function))
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert described(doc["Returns"] or doc["Yields"])


@pytest.mark.parametrize("path", [p for p, x in NAMES.items() if inspect.isclass(x)])
def test_a_class_describes_its_fields_or_parameters(path):
    cls = NAMES[path]
    doc = sections(cls)
    given, held = set(described(doc["Parameters"])), set(described(doc["Attributes"]))
    if dataclasses.is_dataclass(cls):
        fields = {field.name for field in dataclasses.fields(cls) if field.name[0] != "_"}
        assert fields - SCORE_FIELDS <= given | held
        assert all(name in fields or hasattr(cls, name) for name in given | held)
    else:
        assert given == set(parameters(cls.__init__) if is_ours(cls.__init__) else ())


@pytest.mark.parametrize(
    "path", [p for p, x in EVERYTHING.items() if p in NAMES or ">>>" in (x.__doc__ or "")]
)
def test_its_examples_print_what_they_show(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(EVERYTHING[path])
    examples = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, path, None, 0)
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    )
    report = []
    failed, attempted = runner.run(examples, out=report.append)
    plt.close("all")
    assert not failed, "".join(report)
    assert attempted
    assert any(example.want for example in examples.examples), "none shows a result"
