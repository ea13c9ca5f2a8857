"""From tables to results.

`text`, `workbook` and `frames` make a `table`, the first two with `layout`. `cells` gives each cell
its meaning, and `roles` and `names` each column. `results` arranges them, past the `doubts`.
"""
