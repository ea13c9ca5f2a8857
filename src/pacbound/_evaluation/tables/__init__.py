"""From a table, as people save it, to results. docs/files.md states the rules."""
