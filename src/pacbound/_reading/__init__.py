"""From the files that people have to a `Sample`. docs/files.md states the rules.

_read      `read`
_options   what the caller said, and the one lookup of a column or a model by name
_files     finds the files, and sends each to its reader
_limits    cells, JSON and archives, within stated limits
_progress  the bar that long reading shows
_grid      joins results into a matrix, and settles its gaps
_repeats   reduces repeats, and tests whether the results decided them

From bytes to a table:
_cells     what one cell means; a column of text
_table     Table: a file's cells, before anything is known of what they are for
_layout    the titles, the header and the decimal mark, from the first rows
_text      delimited text
_workbook  a sheet
_json      JSON records
_frames    DataFrames, Parquet and .npy

From a table to results:
_names     what a column's name says
_roles     which columns name the examples and count the repeats
_doubts    settings and other quantities among the results; rows that only look like repeats
_summaries totals and means among the results
_wide      a table with a column for each model
_long      a table with a row for each result, and one file for each model

Logs:
_runs      Run: what the two tools have in common
_lm_eval   lm-evaluation-harness
_inspect   Inspect
_retries   which logs replace others
_settings  which settings may matter, and which may be shown
_models    which runs are one model, and which one task
_examples  which entries are one example
_gaps      what a run was to hold and does not
_figures   reducers, and the check against the log's own figure
_logs      those together, with the metric and its direction
"""

from pacbound._reading._cells import TRUTHS, Words, label_key
from pacbound._reading._files import read_table
from pacbound._reading._options import GAP_CHOICES, REPEAT_CHOICES, Options
from pacbound._reading._read import read, read_sample
from pacbound._reading._roles import Roles
from pacbound._reading._table import Table

__all__ = [
    "GAP_CHOICES",
    "REPEAT_CHOICES",
    "TRUTHS",
    "Options",
    "Roles",
    "Table",
    "Words",
    "label_key",
    "read",
    "read_sample",
    "read_table",
]
