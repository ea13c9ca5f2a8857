"""From the files that people have to a `Sample`.

_read      `read`: finds the files, and sends each to its reader
_options   what the caller said, and how a message names an option
_cells     what one cell means; a column of text
_table     Table: a file's cells, before anything is known of what they are for
_layout    the separator, the titles and the header, from a text's first rows
_blocks    the rest of the text, a block at a time
_text      those two together
_frames    tables from DataFrames, Parquet, .npy, workbooks and JSON records
_limits    JSON and archives, within stated limits
_progress  the bar that long reading shows
_roles     which columns name the examples, the models and the repeats
_wide      a table with a column for each model
_long      a table with a row for each result, and one file for each model
_runs      what the logs of evaluation tools have in common
_lm_eval   lm-evaluation-harness
_inspect   Inspect
_grid      joins results, averages repeats and settles gaps
"""

from pacbound._reading._cells import TRUTHS, Words, label_key
from pacbound._reading._options import GAP_CHOICES, Options
from pacbound._reading._read import read, read_sample, read_table
from pacbound._reading._roles import Roles
from pacbound._reading._table import Table

__all__ = [
    "GAP_CHOICES",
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
