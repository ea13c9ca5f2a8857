"""Which of a table's columns name the examples, which count the repeats, and which hold data."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pacbound._evaluation.options import Options
from pacbound._evaluation.tables import names
from pacbound._evaluation.tables.cells import Factor, are_whole, determines
from pacbound._evaluation.tables.names import ID_NAME, MODEL, PROMPT, ROW_COUNTER, SCOPE, SURE_ID
from pacbound._evaluation.tables.table import Table

POOLED_TASKS = (
    "that the examples of the {} tasks are one random sample, and not a fixed number from each"
)
FEWEST_PROSE_WORDS = 4


def _are_numbered(table: Table, column: int) -> bool:
    if table.is_text(column):
        return all(re.search(r"\d", label) for label in table.spelled(column).labels)
    return are_whole(table.column(column))


class Roles:
    """The `free` columns are those that no option names, and that are not `taken` otherwise.

    A table of features has no repeats, and a column of it that counts up may be a feature.
    """

    def __init__(
        self,
        table: Table,
        options: Options,
        taken: Sequence[int] = (),
        of_features: bool = False,
        models: Sequence[int] = (),
    ) -> None:
        self.table, self.options, self._of_features = table, options, of_features
        self._ignored, self._chosen = (table.given(options, x) for x in ("ignore", "example"))
        self.models = models  # the columns that name them
        self.group, self.stratum = table.given(options, "group"), table.given(options, "stratum")
        self.values = table.given(options, "value")
        used = {*taken, *models, *self.group, *self.stratum, *self.values}
        used |= {*self._ignored, *self._chosen}
        if options.value:
            used |= {*table.rare}
        self.free = [j for j in range(table.width) if j not in used]

    @cached_property
    def numbered_trials(self) -> list[int]:
        """By their names and values. A run that is called baseline is a setting, and no trial."""
        named = [] if self._of_features else self.table.named(names.REPEAT, self.free)
        return [j for j in named if _are_numbered(self.table, j)]

    @cached_property
    def ids(self) -> list[int]:
        """The columns that name the rows."""
        others = sorted({*self.free} - {*self.numbered_trials})
        found = [j for j in others if j in self.table.index]
        first = None if self._of_features or found else min(self.free, default=None)
        return self._chosen + [j for j in others if j in found or self._is_id(j, j == first)]

    @cached_property
    def counters(self) -> list[int]:
        """The columns that count the repeats. Where no id repeats, one named run may be a model."""
        maybe = self.numbered_trials
        if not maybe or any(self.table.keys(j).repeats for j in self._chosen or self.ids):
            return maybe
        sure = self.table.named(names.SURE_REPEAT, maybe)
        return [j for j in maybe if j in sure or j in self.table.index]

    @cached_property
    def data(self) -> list[int]:
        return sorted({*self.free} - {*self.ids, *self.counters})

    @cached_property
    def spare(self) -> dict[Any, int]:
        """The free columns that neither name the examples nor count the rows, by their handles."""
        others = {*self.free} - {*self.key_columns(), *self.table.named(ROW_COUNTER, self.free)}
        return {self.table.handle(j): j for j in sorted(others)}

    def attempts(self) -> np.ndarray | None:
        """Each row's place among its repeats, if a column counts them. A seed tells no order."""
        table = self.table
        for j in self.counters:
            if not names.SEED.fullmatch(table.name(j)):
                factor = table.keys(j)
                numbers = [float(re.findall(r"\d+", f"0 {label}")[-1]) for label in factor.labels]
                return np.array(numbers)[factor.codes]
        return None

    def _is_id(self, column: int, may_count: bool) -> bool:
        table, name = self.table, self.table.name(column)
        is_named = table.names is not None and ID_NAME.fullmatch(name) is not None
        if SURE_ID.fullmatch(name) or (self.options.transpose and MODEL.fullmatch(name)):
            return True
        if table.is_text(column):
            return is_named or not table.keys(column).repeats
        return (is_named or may_count) and self._numbers_are_ids(column, is_named)

    def _numbers_are_ids(self, column: int, is_named: bool) -> bool:
        """Whether they count up, or are whole and cannot be a model's, beside the other columns."""
        table, values = self.table, self.table.column(column)
        if len(values) <= 2:
            return is_named and len(set(values.tolist())) == len(values)
        if values[1] == values[0] + 1 < math.inf and np.all(np.diff(values) == 1):
            return True
        if not is_named or not are_whole(values) or values.max() <= 1:
            return False
        are_distinct = not table.keys(column).repeats
        if ROW_COUNTER.fullmatch(table.name(column)) or re.fullmatch(r"\w+", table.name(column)):
            return bool(values.max() > self._largest_result) or are_distinct
        return bool(values.max() > 2 * self._largest_result) or (len(values) > 20 and are_distinct)

    @cached_property
    def _largest_result(self) -> float:
        limits = self.options.limits
        others = {*self.free} - {*self.table.named(ID_NAME, self.free)}
        beside = self.table.matrix(sorted(others)[-3:])
        return max(beside[np.isfinite(beside)].max(initial=1), limits.high if limits else 1)

    def note(self, data: Sequence[int]) -> None:
        table = self.table
        for columns, role in ((self.ids, "names the rows"), (self.counters, "counts the repeats")):
            table.notes += [f"C{table.title(j)[1:]} {role}, and is not data." for j in columns]
        if not data:
            see = " and ".join(map(self.options.name, ("delimiter", "example")))
            raise ValueError(f"{table.source} has no columns of data; see {see}")

    def describe_repeat(self, column: int) -> str:
        table, factor = self.table, self.table.keys(column)
        again = int(np.argmax(factor.codes != np.arange(table.n_rows)))
        first = int(factor.codes[again])
        shown = factor[first][:60] if isinstance(factor[first], str) else factor[first]
        rows = f"rows {table.line(first)} and {table.line(again)}"
        return f"{rows} repeat {shown!r} in {table.title(column)}"

    def recurring(self, columns: Sequence[int]) -> list[int]:
        """Those whose values repeat, without being all the same."""
        return [j for j in columns if 1 < len(self.table.keys(j).labels) < self.table.n_rows]

    def key_columns(self) -> list[int]:
        """The ids that together tell the examples apart."""
        if self._chosen or len(self.ids) < 2:
            return self._chosen or self.ids
        table = self.table
        ids = sorted({*self.ids} - {*table.named(ROW_COUNTER, self.ids)}) or self.ids
        unique, recurring = [j for j in ids if not table.keys(j).repeats], self.recurring(ids)
        sure = [j for j in table.named(ID_NAME, recurring) if table.name(j)]
        if unique and not sure:
            return [max(unique, key=table.is_text)]
        varying = sorted(unique + recurring) or ids[:1]
        if len(varying) <= 1 + len(table.named(SCOPE, recurring)) < 3:  # ids start again in a task
            return varying
        raise ValueError(
            f"{table.source}: {self.describe_repeat((sure or recurring)[0])}, and several "
            "columns could name the examples; say which do, as in "
            f"{self.options.spell(example=table.handle((sure or ids)[0]))}"
        )

    def examples_by(self, keys: list[int]) -> Factor:
        return Factor.zipped(list(map(self.table.filled_keys, keys)))

    def names_examples(self, column: int, n_examples: int) -> bool:
        """Whether it holds ids or prompts: surely by its name, or by its many values."""
        table, name = self.table, self.table.name(column)
        if SURE_ID.fullmatch(name) or (PROMPT.fullmatch(name) and table.is_text(column)):
            return True
        cells = table.sampled(column)
        is_prose = bool(cells) and np.median([len(x.split()) for x in cells]) >= FEWEST_PROSE_WORDS
        is_id = ID_NAME.fullmatch(name) and column in self.ids
        if SCOPE.fullmatch(name) or not (is_prose or is_id):
            return False
        return math.sqrt(n_examples) < len(table.keys(column).labels) <= n_examples / 2

    def _is_shared(self, column: int, examples: Factor) -> bool:
        """Whether some of a model's examples, and not all, have one value of the column."""
        table, factor = self.table, self.table.keys(column)
        if not factor.repeats or factor.is_constant:
            return False
        # Each blank cell gets a code of its own, as it says nothing.
        codes = np.where(factor.is_blank, -1 - examples.codes, factor.codes)
        cells, models = Factor.of(codes), list(map(table.keys, self.models))
        if models and determines(models, factor):
            return False
        clusters = table.keys(self.group[0]) if self.group else examples
        return not determines([*models, cells], clusters)

    def unclear_role(self, column: int, why: str, other_ways: str = "") -> ValueError:
        name, options = self.table.handle(column), self.options
        return ValueError(
            f"{self.table.source}: {self.describe_repeat(column)}, {why}. Pass "
            f"{options.spell(example=name)} if it names the examples, {options.spell(group=name)} "
            f"if it names clusters of them, or {options.ignoring(name)} if they are independent "
            f"all the same{other_ways}"
        )

    def refuse_shared(self, examples: Factor | None) -> None:
        """Rows that share an id or a prompt are different examples only if the caller says so."""
        examples = examples or Factor.counting(self.table.n_rows)
        for j in sorted({*self.spare.values()} - ({*self.data} & {*self.table.numeric})):
            if self.names_examples(j, len(examples.labels)) and self._is_shared(j, examples):
                raise self.unclear_role(j, "and different examples share such values")

    def assumptions(self, examples: Factor | None) -> list[str]:
        """For ids that repeat and are ignored, and for tasks whose examples are pooled."""
        table, found = self.table, []
        examples = examples or Factor.counting(table.n_rows)
        scopes = table.named(SCOPE, [*self._chosen, *self._ignored, *self.free])
        for j in self._ignored:
            name = table.name(j)
            is_id = (name and ID_NAME.fullmatch(name)) or PROMPT.fullmatch(name)
            if is_id and j not in scopes and self._is_shared(j, examples):
                found.append(f"that the examples which share a value of {name!r} are independent")
        for tasks in map(table.levels, scopes):
            are_apart = any(determines([table.keys(j)], tasks) for j in self.stratum)
            are_clusters = any(determines([tasks], table.keys(j)) for j in self.group)
            are_pooled = 1 < len(tasks.labels) < len(examples.labels)
            if are_pooled and not are_apart and not are_clusters and determines([examples], tasks):
                found.append(POOLED_TASKS.format(len(tasks.labels)))
        return found
