"""Leaderboards, races, thresholds and metrics, and the reading of their files.

`read` has `files` open them under `options` and `limits`. `tables` or `logs` find the results, and
`grid` makes the sample.
"""
