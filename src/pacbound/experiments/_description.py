"""Plain data that changes when a value does, and not from one process to the next.

The library's own code goes by name, so that a folder outlives an upgrade.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pacbound._input import naming

KNOWN_BY_NAME = {"pacbound", "numpy", "scipy", "pandas", *sys.stdlib_module_names} - {"__main__"}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _source(code: Any) -> str:
    try:
        return _digest(inspect.getsource(code).encode())
    except (OSError, TypeError):  # typed at a prompt, or compiled
        return _bytecode(code)


def _bytecode(function: Any) -> str:
    code = getattr(function, "__code__", None)
    constants = [c for c in code.co_consts if not inspect.iscode(c)] if code else []
    return _digest(code.co_code + repr((code.co_names, constants)).encode()) if code else ""


def _closure(function: Any) -> list[Any]:
    return [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]


def _package(thing: Any) -> str:
    return (getattr(thing, "__module__", None) or "builtins").partition(".")[0]


class _OwnAttributes(dict[str, Any]):
    """Of one of the library's objects. Those that a later release adds do not count."""

    def __eq__(self, stored: object) -> bool:
        return isinstance(stored, dict) and all(self.get(k) == v for k, v in stored.items())


class Describer:
    """For format version 2."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Any]] = {}  # keeps each value alive, and so its id

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if value is None or type(value) in (int, str):
            return value
        if type(value) in (bool, float, complex, np.longdouble):
            return {type(value).__name__: repr(value)}
        if id(value) not in self._known:
            self._known[id(value)] = value, {"cycle": None}
            self._known[id(value)] = value, self._composite(value)
        return self._known[id(value)][1]

    def _hashed(self, *parts: Any) -> str:
        return _digest(json.dumps(list(map(self, parts)), sort_keys=True).encode())

    def _key(self, key: Any) -> str:
        return key if isinstance(key, str) else f"<{json.dumps(self(key))}>"

    def _composite(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self._key(key): self(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return list(map(self, value))
        if isinstance(value, set | frozenset):
            return {"set": sorted(json.dumps(self(item)) for item in value)}
        if isinstance(value, bytes | bytearray):
            return {"bytes": _digest(bytes(value))}
        if isinstance(value, os.PathLike):
            return {"path": os.fsdecode(value)}
        if inspect.ismodule(value):
            return {"module": value.__name__}
        if isinstance(value, functools.partial):
            return {"partial": self([value.func, value.args, value.keywords])}
        if inspect.isclass(value) or inspect.isroutine(value):
            return self._code(value)
        if hasattr(value, "__array__"):
            return self._array(value)
        if _package(type(value)) == "pacbound" and hasattr(value, "__dict__"):
            attributes = _OwnAttributes({name: self(item) for name, item in vars(value).items()})
            return {type(value).__name__: attributes}
        return {type(value).__name__: self._hashed(type(value), self._state(value))}

    def _code(self, code: Any) -> Any:
        owner, name = getattr(code, "__self__", None), getattr(code, "__qualname__", "")
        if owner is not None and not inspect.ismodule(owner):
            return {"method": self([owner, code.__name__])}
        if _package(code) == "pacbound" and "<locals>" not in name:
            return {"code": name}
        # Lambdas on one line share their source.
        text = "" if _package(code) in KNOWN_BY_NAME else _source(code)
        text += _bytecode(code) if name.endswith("<lambda>") else ""
        defaults = [getattr(code, which, None) for which in ("__defaults__", "__kwdefaults__")]
        home = _package(code) if _package(code) in KNOWN_BY_NAME else None
        return {"code": name, "content": self._hashed(home, text, _closure(code), defaults)}

    def _array(self, value: Any) -> Any:
        array, rows = np.asarray(value), naming.row_labels(value)
        content = array.tolist() if array.dtype.kind in "OT" else array.tobytes()
        labels = [naming.column_names(value), None if rows is None else np.asarray(rows)]
        mask = np.ma.getmaskarray(value) if isinstance(value, np.ma.MaskedArray) else None
        return {"array": list(array.shape), str(array.dtype): self._hashed(content, labels, mask)}

    @staticmethod
    def _state(value: Any) -> Any:
        """What a copy would be built from; for a lock or an open file, how it prints."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            return re.sub(r"0x[0-9a-f]+", "", repr(value))
        if isinstance(parts, str):
            return parts
        return [list(part) if isinstance(part, Iterator) else part for part in parts]


class FirstDescriber:
    """For format version 1, which did not record what is in `unrecorded`: only its type."""

    def __init__(self) -> None:
        self.unrecorded: set[str] = set()

    def __call__(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float) or depth > 8:
            return repr(value) if isinstance(value, float) else type(value).__name__
        inner = functools.partial(self, depth=depth + 1)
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
            if _package(value) == "pacbound":
                return value.__name__
            bound = inner([_closure(value), getattr(value, "__defaults__", None)])
            return [value.__qualname__, _source(value), bound]
        if hasattr(value, "__array__"):
            array = np.asarray(value)
            return _digest(
                repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
            )
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
        if not names and not hasattr(value, "__dict__"):
            self.unrecorded.add(type(value).__name__)
        attributes = {name: inner(getattr(value, name, None)) for name in names}
        is_own = _package(type(value)) == "pacbound"
        return [inner(type(value)), _OwnAttributes(attributes) if is_own else attributes]
