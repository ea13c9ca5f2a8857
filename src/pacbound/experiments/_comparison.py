"""Compares today's description of a value with the one that a folder holds.

The library's own objects change inside from release to release, so theirs need more than ==.
"""

from __future__ import annotations

from typing import Any


class Attributes(dict[str, Any]):
    """Of one of the library's objects. Those that a later release adds do not count."""


class ResultAttributes(Attributes):
    """Of a result, which another release may have worded or computed otherwise."""


class ClassAttributes(dict[str, Any]):
    """Those that define a built-in hypothesis class. Older folders also hold its caches.

    `as_held` has the same in the form in which the class keeps them, as those folders do.
    """

    as_held: dict[str, Any]


class OpaqueDigest(str):
    """Covers one of the library's objects, so another release may have found another digest."""


def has_library_object(description: Any) -> bool:
    if isinstance(description, Attributes | ClassAttributes | OpaqueDigest):
        return True
    if isinstance(description, dict):
        return any(map(has_library_object, description.values()))
    return isinstance(description, list) and any(map(has_library_object, description))


class Comparison:
    """`is_doubtful` is set by a difference that an upgrade may explain as well as a new value."""

    def __init__(self, after_upgrade: bool) -> None:
        self._after_upgrade = after_upgrade
        self.is_doubtful = False

    def may_be_same(self, ours: Any, held: Any) -> bool:
        if isinstance(ours, OpaqueDigest):
            return ours == held or self._excuse()
        if isinstance(ours, list) and isinstance(held, list):
            return len(ours) == len(held) and all(map(self.may_be_same, ours, held))
        if not (isinstance(ours, dict) and isinstance(held, dict)):
            return bool(ours == held)
        if isinstance(ours, ClassAttributes):
            # Turned rectangles are held like those of other points that are not turned.
            is_held_alike = ours.as_held.get("_is_turned") == held.get("_is_turned")
            return self._shared(ours, held) or (is_held_alike and self._shared(ours.as_held, held))
        if isinstance(ours, ResultAttributes):
            return (held.keys() <= ours.keys() and self._shared(ours, held)) or self._excuse()
        if isinstance(ours, Attributes):
            return all(self._attribute(ours, name, value) for name, value in held.items())
        return ours.keys() == held.keys() and self._shared(ours, held)

    def _attribute(self, ours: Attributes, name: str, held: Any) -> bool:
        if name not in ours:
            return self._excuse()
        is_derived = name.startswith("_") or name.endswith("_")  # private, or fitted
        return self.may_be_same(ours[name], held) or (is_derived and self._excuse())

    def _shared(self, ours: dict[str, Any], held: dict[str, Any]) -> bool:
        return all(self.may_be_same(ours[key], held[key]) for key in ours.keys() & held.keys())

    def _excuse(self) -> bool:
        self.is_doubtful |= self._after_upgrade
        return self._after_upgrade
