"""Several results of one model on one example become one, unless that would flatter the model."""

from __future__ import annotations

import numpy as np

from pacbound._reading._options import Options
from pacbound._system.extras import optional

UNEQUAL_REPEATS = "that how often an example was repeated did not depend on its results"
FALSE_ALARM = 0.005  # at most, for each of the two tests, if the repeats ignored the results


class Repeats:
    """Rows of values, by the cell that each belongs to, and in the order of their attempts.

    What it returns has a row for each cell that has any, in increasing order.
    """

    def __init__(self, values: np.ndarray, cells: np.ndarray, attempts: np.ndarray | None) -> None:
        self._values, self._attempts = values, attempts
        rows = optional("pandas").Series(np.arange(len(cells)))
        order = rows if attempts is None else rows.iloc[np.argsort(attempts, kind="stable")]
        self._cells, self._by_cell = cells, order.groupby(cells[order])
        self.counts = self._by_cell.size().to_numpy()

    def reduced(self, how: str) -> np.ndarray:
        """A gap in any repeat is a gap in their mean."""
        if how != "mean":
            return self._values[self._by_cell.agg(how)]
        groups = optional("pandas").DataFrame(self._values).groupby(self._cells)
        are_whole = groups.count().to_numpy() == self.counts[:, None]
        return np.where(are_whole, groups.mean(), np.nan)

    def have_a_trend(self) -> bool:
        """A sign test of last against first rows, where no column says that they are two trials."""
        from scipy import stats

        first, last = self._by_cell.first().to_numpy(), self._by_cell.last().to_numpy()
        changes = self._values[last] - self._values[first]
        if self._attempts is not None:
            changes = changes[self._attempts[first] == self._attempts[last]]
        directions = np.nansum(np.sign(changes), axis=1)  # one vote for a row of several models
        rises, falls = np.sum(directions > 0), np.sum(directions < 0)
        return bool(2 * stats.binom.cdf(min(rises, falls), rises + falls, 0.5) < FALSE_ALARM)


def counts_follow_results(firsts: np.ndarray, counts: np.ndarray) -> bool:
    """Fisher's exact test, for each model, of a high first result against many repeats.

    Both are examples by models, with NaN where there is no result.
    """
    from scipy import stats

    is_known = ~np.isnan(firsts)
    known = is_known.sum(axis=0)

    def is_high(values: np.ndarray) -> np.ndarray:
        return is_known & (values * known > np.where(is_known, values, 0).sum(axis=0))

    high, many = is_high(firsts), is_high(counts)
    law = stats.hypergeom(known, high.sum(axis=0), many.sum(axis=0))
    both = (high & many).sum(axis=0)
    tails = np.minimum(law.cdf(both), law.sf(both - 1))
    return bool(np.any(2 * tails * len(tails) < FALSE_ALARM))


def dependence_refusal(options: Options) -> ValueError:
    first, last, mean = (options.spell(repeats=how) for how in ("first", "last", "mean"))
    return ValueError(
        "some examples have more repeats than others, and those depend on the results, so that an "
        f"average would mislead. Pass {first} if failures were tried again, {last} if later rows "
        f"replace stale ones, or {mean} if the average itself is to be bounded"
    )
