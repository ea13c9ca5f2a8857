"""An experiment's folder, format version 1. See docs/formats.md."""

from __future__ import annotations

import functools
import hashlib
import inspect
import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pacbound.experiments._design import Experiment, Row

FORMAT, VERSION = "pacbound experiment", 1
MANIFEST = "experiment.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _source(code: Any) -> str:
    try:
        return _digest(inspect.getsource(code).encode())
    except (OSError, TypeError):  # typed at a prompt, or compiled
        code = getattr(code, "__code__", None)
        constants = [c for c in code.co_consts if not inspect.iscode(c)] if code else []
        return _digest(code.co_code + repr((code.co_names, constants)).encode()) if code else ""


def describe(value: Any, depth: int = 0) -> Any:
    """Plain data that changes when the value does, and not from one process to the next.

    The library's own classes go by name, so that a folder outlives an upgrade.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float) or depth > 8:
        return repr(value) if isinstance(value, float) else type(value).__name__
    inner = functools.partial(describe, depth=depth + 1)
    if isinstance(value, Mapping):
        return {str(key): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(inner, value))
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(inner(item)) for item in value)
    if isinstance(value, functools.partial):
        return inner([value.func, value.args, value.keywords])
    if inspect.ismethod(value):
        return inner([value.__self__, value.__name__])
    if inspect.isclass(value) or inspect.isroutine(value):
        if (value.__module__ or "").startswith("pacbound."):
            return value.__name__
        cells = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return [
            value.__qualname__,
            _source(value),
            inner([cells, getattr(value, "__defaults__", None)]),
        ]
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return _digest(repr(array.tolist()).encode() if array.dtype == object else array.tobytes())
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    return [inner(type(value)), {name: inner(getattr(value, name, None)) for name in names}]


def _write_atomically(path: Path, content: Any) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    with draft.open("w", encoding="utf-8") as file:
        json.dump(content, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}); restore or remove it") from None


class Store:
    """One file for each finished replication, which takes its name only when it is complete."""

    def __init__(self, folder: str | os.PathLike[str], experiment: Experiment, seed: int) -> None:
        self.folder = Path(folder)
        is_shipped = getattr(experiment.replicate, "__module__", "").startswith("pacbound.")
        configuration = describe(
            {
                "name": experiment.name,
                "seed": seed,
                "settings": experiment.settings,
                "replications": experiment._counts(),
                "parameters": experiment.parameters,
                "replicate": None if is_shipped else experiment.replicate,
            }
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        if (manifest := self.folder / MANIFEST).exists():
            self._check(_read(manifest), configuration)
        elif any(not path.name.startswith(".") for path in self.folder.iterdir()):
            raise ValueError(
                f"{self.folder} holds other files and no {MANIFEST}; choose another folder"
            )
        else:
            _write_atomically(
                manifest, {"format": FORMAT, "version": VERSION, "configuration": configuration}
            )
        (self.folder / "replications").mkdir(exist_ok=True)

    def _check(self, stored: Any, configuration: dict[str, Any]) -> None:
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError(f"{self.folder / MANIFEST} does not describe a pacbound experiment")
        if stored.get("version") != VERSION:
            raise ValueError(
                f"{self.folder} has format version {stored.get('version')}; "
                f"this pacbound reads {VERSION}"
            )
        held = stored.get("configuration", {})
        if changed := [key for key, value in configuration.items() if held.get(key) != value]:
            raise ValueError(
                f"{self.folder} holds another configuration (it differs in {', '.join(changed)}); "
                "choose another folder"
            )

    def _path(self, task: tuple[int, int]) -> Path:
        return self.folder / "replications" / f"{task[0]:04d}-{task[1]:06d}.json"

    def load(self, task: tuple[int, int]) -> list[Row] | None:
        return _read(self._path(task)) if self._path(task).exists() else None

    def save(self, task: tuple[int, int], rows: list[Row]) -> None:
        _write_atomically(self._path(task), rows)
