"""Limits on one risk and on a difference, for each way in which a sample can be built.

_design      what the functions ask of a sample, whichever way that is
_rows        independent rows with one mean: examples, clusters, or blocks of them
_stratified  a weighted mean of fixed strata, and the choice among its four bounds
_ratios      precision and F1
_auc         the AUC, as blocks
_choice      from a sample to its design
_summaries   from a sample to the summary that seeds its draws
_table       what a result says of each stratum
_roots       the least value that a monotone test rejects
"""

from pacbound._inference.designs._choice import design_of
from pacbound._inference.designs._design import Design
from pacbound._inference.designs._ratios import Ratios
from pacbound._inference.designs._roots import least_rejected
from pacbound._inference.designs._rows import Rows
from pacbound._inference.designs._summaries import summary_of
from pacbound._inference.designs._table import StrataTable, strata_lines

__all__ = [
    "Design",
    "Ratios",
    "Rows",
    "StrataTable",
    "design_of",
    "least_rejected",
    "strata_lines",
    "summary_of",
]
