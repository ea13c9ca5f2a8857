"""From the files that people have to a `Sample`. docs/files.md states the rules.

_read      `read`
_options   what the caller said, and the one lookup of a column or a model by name
_files     finds the files, and sends each to its reader
_limits    cells, JSON and archives, within stated limits
_progress  the bar that long reading shows
_grid      joins results, averages repeats and settles gaps

Tables:
_cells     what one cell means; a column of text
_table     Table: a file's cells, before anything is known of what they are for
_records   splits delimited text, with Arrow's parser
_layout    the titles, the header and the decimal mark, from a text's first rows
_text      those two together
_workbook  a sheet, by way of text
_frames    DataFrames, Parquet, .npy and JSON records
_names     what a column's name says
_roles     which columns name the examples and count the repeats
_doubts    settings, summaries and rows that only look like repeats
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
