"""From the logs of evaluation tools to results. docs/logs.md states the rules."""
