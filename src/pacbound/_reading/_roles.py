"""Which of a table's columns name the examples, which count the repeats, and which hold data."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pacbound._reading._cells import Words
from pacbound._reading._options import Options
from pacbound._reading._table import Table
from pacbound._report.results import listing

THINGS = "doc|example|sample|instance|item|task|question|problem|prompt|row|image|test|case"


def _names(pattern: str) -> re.Pattern[str]:
    """A space in the pattern stands for any joint between words, or none."""
    return re.compile(pattern.replace(" ", "[ _.-]?"), re.IGNORECASE)


# Names that no model has, and then those that one could have, such as llama-index.
SURE_NAMES = rf"id|({THINGS}) (id|idx|index|no\.?|nr\.?|number)|qid|uid|uuid"
SURE_ID = _names(SURE_NAMES)
ID_NAME = _names(
    rf"|#|unnamed: 0|{SURE_NAMES}|(.*[_\s.-])?(id|idx|index|key|no\.?|nr\.?|number)"
    r"|row|example|sample|instance|item|task|question|model|name"
)
ROW_COUNTER = _names(r"|#|unnamed: 0|row( (id|no\.?|number))?|index|level \d")
REPEAT = _names("(epoch|trial|repeat|repetition|rep|attempt|seed|run|rollout)( (id|idx|index|no))?")
SCOPE = _names("(task|subject|dataset|benchmark|category|split|subset|topic)( name)?")
METRIC = _names("(metric|scorer|filter|measure)( name)?")
MODEL = _names("(model|agent|system|method|llm|algorithm|estimator|classifier)( (id|name))?")
VALUE = _names("value|score|loss|error|correct|is correct|passed|pass|resolved|acc|accuracy|reward")


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.all(np.isfinite(values) & (values == np.floor(values))))


class Roles:
    """`ids` name the rows and `counters` count the repeats; `data` are the other columns.

    `taken` columns have a use already, and `assumptions` are what the reading rests on.
    """

    def __init__(
        self,
        table: Table,
        options: Options,
        taken: Sequence[int] = (),
        by_counting: bool = True,
        has_repeats: bool = True,
    ) -> None:
        self.table, self._options = table, options
        self._ignored = [table.find(name, options.name("ignore")) for name in options.ignore]
        self._chosen = [table.find(name, options.name("example")) for name in options.example]
        used = {*taken, *self._ignored, *self._chosen}
        self._free = [j for j in range(table.width) if j not in used]
        self.counters = [
            j
            for j in self._free
            if has_repeats
            and REPEAT.fullmatch(table.name(j))
            and (table.is_text(j) or _is_whole(table.column(j)))
        ]
        found = [j for j in self._free if j in table.index]
        if options.has_ids:
            first = self._free[0] if by_counting and self._free and not found else None
            found = [j for j in self._free if j not in self.counters and self._is_id(j, j == first)]
        self.ids = self._chosen + [j for j in found if j not in self.counters]
        if not any(table.keys(j).repeats for j in self.ids if self.counters):
            self.counters = [j for j in self.counters if j in table.index]
        named = {*self.ids, *self.counters}
        self.data = [j for j in self._free if j not in named]

    def _is_id(self, column: int, by_counting: bool) -> bool:
        table, name = self.table, self.table.name(column)
        is_named = table.names is not None and ID_NAME.fullmatch(name) is not None
        if column in table.index or (self._options.transpose and MODEL.fullmatch(name)):
            return True
        if table.is_text(column):
            return is_named or not table.keys(column).repeats
        if not is_named and not by_counting:
            return False
        values = table.column(column)
        if SURE_ID.fullmatch(name) and not np.any((values > 0) & (values < 1)):
            return True
        if len(values) <= 2:
            return is_named and len(set(values.tolist())) == len(values)
        if values[1] - values[0] == 1 and np.all(np.diff(values) == 1):
            return True
        return is_named and _is_whole(values) and self._stands_out(column, values)

    def _stands_out(self, column: int, values: np.ndarray) -> bool:
        """Whether whole numbers cannot be a model's, beside the other columns and the range."""
        if values.max() <= 1:
            return False
        table, limits = self.table, self._options.limits
        others = [j for j in self._free if j != column and not ID_NAME.fullmatch(table.name(j))]
        beside = table.matrix(others[-3:])
        largest = max(beside[np.isfinite(beside)].max(initial=1), limits.high if limits else 1)
        if ROW_COUNTER.fullmatch(table.name(column)) or re.fullmatch(r"\w+", table.name(column)):
            return bool(values.max() > largest) or not table.keys(column).repeats
        return bool(values.max() > 2 * largest) or (
            len(values) > 20 and not table.keys(column).repeats
        )

    def note(self) -> None:
        table = self.table
        for columns, role in ((self.ids, "names the rows"), (self.counters, "counts the repeats")):
            table.notes += [f"C{table.title(j)[1:]} {role}, and is not data." for j in columns]
        if not self.data:
            see = " and ".join(map(self._options.name, ("delimiter", "example")))
            raise ValueError(f"{table.source} has no columns of data; see {see}")

    def describe_repeat(self, column: int) -> str:
        table, words = self.table, self.table.keys(column)
        first, again = words.first_repeat()
        shown = words[first][:60] if isinstance(words[first], str) else words[first]
        rows = f"rows {table.line(first)} and {table.line(again)}"
        return f"{rows} repeat {shown!r} in {table.title(column)}"

    def key_columns(self) -> list[int]:
        """The ids that together tell the examples apart."""
        table, options = self.table, self._options
        if self._chosen:
            return self._chosen
        ids = [j for j in self.ids if not ROW_COUNTER.fullmatch(table.name(j))] or self.ids
        repeating = [j for j in ids if table.keys(j).repeats] if len(ids) > 1 else []
        if not repeating:
            return [max(ids, key=table.is_text)] if ids else []
        scopes = [j for j in repeating if SCOPE.fullmatch(table.name(j))]
        varying = [j for j in repeating if len(table.keys(j).labels) > 1]
        if len(rest := [j for j in ids if j in varying or j not in repeating]) == 1:
            return rest
        if len(rest) == len({*scopes} & {*rest}) + 1:  # an id that starts again in each task
            return rest
        sure = [j for j in varying if table.name(j) and ID_NAME.fullmatch(table.name(j))]
        if (unique := [j for j in ids if j not in repeating]) and not sure:
            return unique[:1]
        raise ValueError(
            f"{table.source}: {self.describe_repeat((sure or varying or ids)[0])}, and several "
            "columns could name the examples; say which do, as in "
            f"{options.spell(example=table.handle((sure or ids)[0]))}"
        )

    def assumptions(self, keys: list[int]) -> list[str]:
        """For the ids that repeat, and that this reading does not take for repeats."""
        table = self.table
        unused = [
            j
            for j in [*self._ignored, *([] if self._chosen else self.ids)]
            if table.name(j) and ID_NAME.fullmatch(table.name(j)) and [j] != keys
        ]
        if len(keys) > 1:
            unused = [j for j in unused if j not in keys or SCOPE.fullmatch(table.name(j))]
        return [
            f"that the examples which share a value of {table.name(j)!r} are independent"
            for j in unused
            if 1 < len(table.keys(j).labels) < table.n_rows
        ]

    def examples(self, keys: list[int]) -> Words:
        return Words.zipped(list(map(self.table.filled_keys, keys)))

    def refuse_metrics(self, keys: list[int]) -> None:
        """Rows that differ in what was measured are not repeats."""
        table = self.table
        for j in (j for j in self._free if j in table.words and METRIC.fullmatch(table.name(j))):
            if len((metrics := table.keys(j)).labels) > 1:
                examples = self.examples(keys)
                if len(Words.zipped([examples, metrics]).labels) > len(examples.labels):
                    raise ValueError(
                        f"{table.source} has several kinds of result for an example, in "
                        f"{table.title(j)}: {listing(metrics.labels)}; keep the rows of one"
                    )

    def long_options(self) -> dict[str, object] | None:
        """The options for a table that has a row for each model and example, if this is one."""
        table = self.table
        labels = [j for j in [*self.ids, *self.data[:50]] if j in self.ids or table.is_text(j)]
        labels += [j for j in self.data[:50] if MODEL.fullmatch(table.name(j)) and j not in labels]
        repeating = [j for j in labels if 1 < len(table.keys(j).labels) < table.n_rows]
        models = [j for j in repeating if MODEL.fullmatch(table.name(j))]
        models = [j for j in models if table.is_text(j) or len(repeating) > 1]
        values = [j for j in self.data if j not in labels]
        if not models and len(repeating) > 1 and len(values) == 1:
            unnamed = [j for j in repeating if j in self.data or table.name(j).lower() == "name"]
            unnamed = [j for j in unnamed if not SCOPE.fullmatch(table.name(j))]
            models = sorted(unnamed, key=lambda j: len(table.keys(j).labels))[:1]
        if not models:
            return None
        others = [j for j in repeating if j not in models]
        if not others and len(values) > 2:  # models in rows
            return None
        scopes = [j for j in others if SCOPE.fullmatch(table.name(j))]
        others.sort(key=lambda j: (j in self.ids, j not in scopes, len(table.keys(j).labels)))
        examples = others[-1:]
        if scopes and scopes[0] not in examples:
            both = Words.zipped([table.keys(scopes[0]), table.keys(examples[0])])
            if len(both.labels) > len(table.keys(examples[0]).labels):  # the ids start again
                examples.insert(0, scopes[0])
        values = [j for j in values if VALUE.fullmatch(table.name(j))] or values
        handles = list(map(table.handle, examples)) or ["COLUMN"]
        return {
            "model": table.handle(models[0]),
            "example": handles if len(handles) > 1 else handles[0],
            "value": table.handle(values[0]) if values else "COLUMN",
        }
