"""An experiment's folder, format versions 1 to 3. See docs/formats.md."""

from __future__ import annotations

import functools
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pacbound._base.files import locked, replacing
from pacbound.experiments._design import Experiment
from pacbound.experiments._running.batches import Batch, Task, installed_versions
from pacbound.experiments._running.description import Comparison, Describer, FirstDescriber
from pacbound.experiments._tables import Row

FORMAT, VERSION = "pacbound experiment", 3
MANIFEST = "experiment.json"
SINGLE = re.compile(r"(\d+)-(\d+)\.json")  # versions 1 and 2 have a file for each replication
SINGLES_VERSIONS = "pacbound 0.1, NumPy unknown"
UNSAVED_SECONDS = 0.25  # of work, which a kill may cost. Writing a file takes a millisecond.

Saved = dict[str, dict[Task, list[Row]]]  # by the versions that computed the rows


def _write(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content), encoding="utf-8")


def _damaged(path: Path, cause: object) -> ValueError:
    return ValueError(f"{path} is damaged ({cause}); restore or remove it")


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise _damaged(path, error) from None


def _replications(path: Path) -> Iterator[tuple[str, int, int, list[Row]]]:
    """For each in a file: the versions, the setting's number, its own number and its rows."""
    content = _read(path)
    if single := SINGLE.fullmatch(path.name):
        entry = [int(single[1]), int(single[2]), content]
        content = {"versions": SINGLES_VERSIONS, "replications": [entry]}
    match content:
        case {"versions": str(versions), "replications": list(entries)}:
            for entry in entries:
                match entry:
                    case [int(s), int(r), list(rows)] if all(isinstance(x, dict) for x in rows):
                        yield versions, s, r, rows
                    case _:
                        raise _damaged(path, "it holds no list of rows")
        case _:
            raise _damaged(path, "it holds no list of replications")


def _configuration(experiment: Experiment, seed: int, describe: Callable[[Any], Any]) -> Any:
    is_shipped = getattr(experiment.replicate, "__module__", "").startswith("pacbound.")
    parts = {
        "name": experiment.name,
        "seed": seed,
        "settings": list(experiment.settings),
        "parameters": experiment.parameters,
        "replicate": None if is_shipped else experiment.replicate,
    }
    return {key: describe(value) for key, value in parts.items()}


def _numbered(settings: list[Any], stored: list[Any], comparison: Comparison) -> list[int]:
    """Each setting's number in the folder. New ones come after those that it holds."""
    unclaimed, fresh, numbers = dict(enumerate(stored)), len(stored), []
    for setting in settings:
        matches = (at for at, held in unclaimed.items() if comparison.may_be_same(setting, held))
        number = next(matches, fresh)
        if number in unclaimed:
            del unclaimed[number]
        else:
            fresh += 1
        numbers.append(number)
    return numbers


class Store:
    """Opening a folder changes nothing in it. A run must `claim` it before it adds rows.

    `numbers` has each setting's number, which marks its rows and its seed streams. `doubt` names
    what the folder recorded too little of to tell whether it has changed, if anything.
    """

    def __init__(self, folder: str | os.PathLike[str], experiment: Experiment, seed: int) -> None:
        self.folder = Path(folder)
        self._experiment, self._seed = experiment, seed
        self._configuration = _configuration(experiment, seed, Describer(VERSION))
        self._unsaved: dict[str, list[tuple[int, int, list[Row]]]] = {}
        self._unsaved_seconds = 0.0
        self.folder.mkdir(parents=True, exist_ok=True)
        # In this order, since a run beside this one writes its manifest before all else.
        has_files = any(not path.name.startswith(".") for path in self.folder.iterdir())
        if has_files and not (self.folder / MANIFEST).exists():
            raise ValueError(
                f"{self.folder} holds other files and no {MANIFEST}; choose another folder"
            )
        self._match(self._manifest())

    def _manifest(self) -> dict[str, Any] | None:
        """In the shape of the latest version, whichever it has."""
        path = self.folder / MANIFEST
        if not path.exists():
            return None
        stored = _read(path)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError(f"{path} does not describe a pacbound experiment")
        if (version := stored.get("version", 0)) not in range(1, VERSION + 1):
            raise ValueError(
                f"{self.folder} has format version {version!r}; this pacbound reads up to {VERSION}"
            )
        if version < VERSION:
            stored |= {"description": version, "versions": SINGLES_VERSIONS}
        match stored:
            case {"description": 1 | 2 | 3, "versions": _, "configuration": {"settings": list()}}:
                return stored
        raise ValueError(f"{path} is damaged; restore it")

    def _match(self, manifest: dict[str, Any] | None) -> None:
        self.numbers = list(range(len(self._experiment.settings)))
        self._held, self.doubt = 0, ""
        if manifest is None:
            return
        ours, held = self._configuration, manifest["configuration"]
        first = FirstDescriber()
        if manifest["description"] == 1:
            ours = _configuration(self._experiment, self._seed, functools.partial(first, depth=1))
        elif manifest["description"] == 2:
            ours = _configuration(self._experiment, self._seed, Describer(2))
        comparison = Comparison(after_upgrade=manifest["versions"] != installed_versions())
        self.numbers = _numbered(ours["settings"], held["settings"], comparison)
        self._held = len(held["settings"])
        changed = [
            key
            for key, value in ours.items()
            if key != "settings" and not comparison.may_be_same(value, held.get(key))
        ]
        if max(self.numbers) >= max(len(self.numbers), self._held):  # it both adds and drops some
            changed.append("settings")
        if changed:
            raise ValueError(
                f"{self.folder} holds another configuration (it differs in {', '.join(changed)}); "
                "choose another folder"
            )
        if first.unrecorded:
            self.doubt = f"values of the type {', '.join(sorted(first.unrecorded))}"
        elif comparison.is_doubtful:
            self.doubt = "the values that hold pacbound's objects"

    def load(self, counts: list[int]) -> tuple[Saved, bool]:
        """Up to so many replications of each setting, and whether the folder has more."""
        positions = {number: at for at, number in enumerate(self.numbers) if number < self._held}
        saved: Saved = {}
        has_more = self._held > len(self.numbers)
        for path in sorted(self.folder.glob("replications/*.json")):
            if not (path.name.startswith("batch-") or SINGLE.fullmatch(path.name)):
                continue
            for versions, number, replication, rows in _replications(path):
                if number in positions and replication < counts[positions[number]]:
                    saved.setdefault(versions, {})[positions[number], replication] = rows
                else:
                    has_more = True
        return saved, has_more

    def claim(self) -> None:
        """Records new settings, whose `numbers` are final from here on, and the latest format."""
        with locked(self.folder):  # two runs that both add a setting must not give it one number
            self._match(held := self._manifest())
            if held is not None and len(self.numbers) < self._held:
                # The settings that this run leaves out cannot be described anew.
                manifest = held | {"version": VERSION}
            else:
                by_number = dict(zip(self.numbers, self._configuration["settings"], strict=True))
                settings = [by_number[number] for number in range(len(by_number))]
                manifest = {
                    "format": FORMAT,
                    "version": VERSION,
                    "description": VERSION,
                    "versions": installed_versions(),
                    "configuration": self._configuration | {"settings": settings},
                }
            _write(self.folder / MANIFEST, manifest)
        (self.folder / "replications").mkdir(exist_ok=True)

    def add(self, batch: Batch) -> None:
        """Short replications are gathered, and a long one is written at once."""
        for (at, replication), rows in batch.rows.items():
            entry = self.numbers[at], replication, rows
            self._unsaved.setdefault(batch.versions, []).append(entry)
        self._unsaved_seconds += batch.seconds
        if self._unsaved_seconds >= UNSAVED_SECONDS:
            self.flush()

    def flush(self) -> None:
        for versions, entries in self._unsaved.items():
            path = self.folder / "replications" / f"batch-{uuid.uuid4().hex}.json"
            _write(path, {"versions": versions, "replications": entries})
        self._unsaved, self._unsaved_seconds = {}, 0.0
