"""What a cell means. A blank one is NaN, and text where a number belongs is infinite."""

from __future__ import annotations

import contextlib
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from pacbound._base.extras import optional

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-"}
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
VERDICT_PAIRS = [("pass", "fail"), ("passed", "failed"), ("correct", "incorrect")]
VERDICTS = {word: float(word == pair[0]) for pair in VERDICT_PAIRS for word in pair}
GROUPED = {  # by the decimal mark
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
FRACTION = {mark: re.compile(rf"[+-]?\d*[{mark}]\d+([eE][+-]?\d+)?") for mark in ".,"}
SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([ \xa0\u202f]\d{3})+([.,]\d*)?")
DECIMALS_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


def number(cell: str, decimal: str = "") -> float | None:
    """None for text. Without a known `decimal` mark, a comma is never part of a number."""
    if (word := cell.strip().lower().replace("\N{MINUS SIGN}", "-")) in BLANKS:
        return math.nan
    if word in TRUTHS:
        return TRUTHS[word]
    if decimal and GROUPED[decimal].fullmatch(word):
        word = word.replace(".,".replace(decimal, ""), "")
    if decimal and SPACED.fullmatch(word):
        word = "".join(word.split())
    if "_" in word or (decimal == "," and "." in word):
        return None
    try:
        return float(word.replace(decimal or ".", "."))
    except ValueError:
        return None


def is_number(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def are_whole(values: np.ndarray, below: float = math.inf) -> bool:
    return bool(np.all((np.abs(values) < below) & (values == np.floor(values))))


def decimal_mark(cells: Iterable[str]) -> str:
    """The one that most cells show, or empty if none does."""
    bare = {cell.rstrip("% \xa0\u202f") for cell in cells}
    bare = {"".join(cell.split()) if SPACED.fullmatch(cell) else cell for cell in bare}
    clear = [cell for cell in bare if not DECIMALS_OR_THOUSANDS.fullmatch(cell)]
    votes = {
        mark: sum(bool(FRACTION[mark].fullmatch(x) or GROUPED[mark].fullmatch(x)) for x in clear)
        for mark in ",."
    }
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


@dataclass(frozen=True)
class Notation:
    """How a table writes its numbers. `words` are the caller's, in lower case."""

    decimal: str = ""
    words: dict[str, float] = field(default_factory=dict)

    def value(self, cell: str) -> float | None:
        """As `number`, with the caller's words, verdicts and percentages."""
        word = cell.strip().lower()
        if word in self.words and not self._is_code(word):
            return self.words[word]
        if word.endswith("%"):
            percent = number(word[:-1], self.decimal)
            return None if percent is None or math.isnan(percent) else percent / 100
        return VERDICTS[word] if word in VERDICTS else number(word, self.decimal)

    def values(self, cells: Sequence[str]) -> np.ndarray:
        """Of the distinct cells of one column, which may show a mark that the first rows lack."""
        if self.decimal != "," and not self.words and "_" not in "".join(cells):
            with contextlib.suppress(ValueError):
                return np.fromiter(map(float, cells), float, len(cells))
        mark = self.decimal or decimal_mark(cell for cell in cells if "," in cell)
        values = map(replace(self, decimal=mark).value, cells)
        return np.array([math.inf if value is None else value for value in values], float)

    def _is_code(self, word: str) -> bool:
        value = number(word, self.decimal)
        return value is not None and math.isfinite(value)

    def decoded(self, values: np.ndarray) -> np.ndarray:
        """A word that is a number, as -1 for a gap is, stands for that number however spelled."""
        decoded = values
        for word in filter(self._is_code, self.words):
            decoded = np.where(values == number(word, self.decimal), self.words[word], decoded)
        return decoded

    def spell(self, value: Any) -> str:
        """A cell that has a type, as text which `value` reads back."""
        if isinstance(value, float):
            return str(value).replace(".", self.decimal or ".")
        return "" if value is None else str(value)


def tidy(cell: str) -> str:
    """One spelling for text that prints alike."""
    return unicodedata.normalize("NFC", cell.strip().replace("\N{NO-BREAK SPACE}", " "))


def label_key(cell: str, decimal: str = "") -> str:
    """One spelling for 1, 1.0, True and yes. Factor such as NA are labels like any other."""
    value = number(cell, decimal)
    if value is None or not abs(value) < 1e15:
        return tidy(cell)
    return f"{value + 0:.15g}"


@dataclass(frozen=True)
class Factor:
    """A column as its distinct labels, in order of appearance, and each row's place among them."""

    codes: np.ndarray
    labels: list[Any]

    @classmethod
    def of(cls, cells: Sequence[Any] | np.ndarray) -> Factor:
        if isinstance(cells, np.ndarray):
            codes, labels = optional("pandas").factorize(cells, use_na_sentinel=False)
            return cls(codes, labels.tolist())
        # pandas would end each string at its first NUL, and turn None into NaN.
        places = {label: place for place, label in enumerate(dict.fromkeys(cells))}
        return cls(np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)), list(places))

    @classmethod
    def repeating(cls, label: Any, rows: int) -> Factor:
        return cls(np.zeros(rows, np.intp), [label])

    @classmethod
    def counting(cls, rows: int) -> Factor:
        """Each row is its own label. A list of them would cost more than the table."""
        return cls(np.arange(rows), cast(list[int], range(rows)))

    @classmethod
    def joined(cls, parts: Sequence[Factor]) -> Factor:
        """One below the other."""
        if len(parts) == 1:
            return parts[0]
        merged = cls.of([label for part in parts for label in part.labels])
        places = np.split(merged.codes, np.cumsum([len(part.labels) for part in parts]))
        codes = [own[part.codes] for own, part in zip(places, parts, strict=False)]
        return cls(np.concatenate(codes), merged.labels)

    @classmethod
    def zipped(cls, parts: Sequence[Factor]) -> Factor:
        """Side by side, with tuples for labels."""
        if len(parts) == 1:
            return parts[0]
        codes = cls.of(joint_codes(parts)).codes
        firsts = np.unique(codes, return_index=True)[1]
        columns = ([part.labels[code] for code in part.codes[firsts]] for part in parts)
        return cls(codes, list(zip(*columns, strict=True)))

    def renamed(self, labels: Sequence[Any]) -> Factor:
        """With new labels, of which some may be equal."""
        if labels == self.labels:
            return self
        merged = Factor.of(labels)
        return Factor(merged.codes[self.codes], merged.labels)

    def tidied(self) -> Factor:
        return self.renamed(list(map(tidy, self.labels)))

    def head(self, rows: int) -> Factor:
        if rows == len(self.codes):
            return self
        return Factor(self.codes[:rows], self.labels[: self.codes[:rows].max() + 1])

    def __getitem__(self, row: int) -> Any:
        return self.labels[self.codes[row]]

    def tolist(self) -> list[Any]:
        return [self.labels[code] for code in self.codes.tolist()]

    @property
    def is_blank(self) -> np.ndarray:
        return self.codes == (self.labels.index("") if "" in self.labels else -1)

    @property
    def repeats(self) -> bool:
        return len(self.labels) < len(self.codes)

    @property
    def is_constant(self) -> bool:
        return len(self.labels) == 1


def joint_codes(parts: Sequence[Factor]) -> np.ndarray:
    """A number for each row, which two rows share if they agree in all the parts."""
    codes = parts[0].codes
    for part in parts[1:]:
        if codes.max() >= 1 << 31:  # so that the product fits
            codes = Factor.of(codes).codes
        codes = codes * len(part.labels) + part.codes
    return codes


def determines(keys: Sequence[Factor], column: Factor) -> bool:
    """Whether all the rows that agree in their keys agree in the column."""
    sizes = (len(optional("pandas").unique(joint_codes(x))) for x in (keys, [*keys, column]))
    return len(set(sizes)) == 1
