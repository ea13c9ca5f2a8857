"""From evaluation logs to results.

`inspect_ai` and `lm_eval` make `runs`. `models` names them, `figures` gives each entry its value,
and `results` joins them.
"""
