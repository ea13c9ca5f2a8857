"""What the name of a column says about its use."""

from __future__ import annotations

import re


def _names(pattern: str) -> re.Pattern[str]:
    """A space in the pattern stands for any joint between words, or none."""
    return re.compile(pattern.replace(" ", "[ _.-]?"), re.IGNORECASE)


PREFIX = r"(.*[_\s.-])?"
NUMBER = r"(id|idx|index|no\.?|nr\.?|number)"
THINGS = "(doc|example|sample|instance|item|task|question|problem|prompt|row|image|test|case)"
TRIALS = "(epoch|trial|repeat|repetition|rep|attempt|seed|run|rollout)"
SCORES = "correct|pass(ed)?|(re)?solved|success|acc(uracy)?|match|reward|score"
LOSSES = "loss|errors?|error rate|incorrect|wrong|wer|cer|nll|brier score"

# No model has a "sure" name. One could have the others, as llama-index and run do.
SURE_ID = _names(f"id|{THINGS} {NUMBER}|qid|uid|uuid")
ID_NAME = _names(
    f"|#|unnamed: 0|id|{THINGS} {NUMBER}|qid|uid|uuid|{PREFIX}({NUMBER}|key)"
    "|row|example|sample|instance|item|task|question|model|name"
)
PROMPT = _names("(prompt|question|input|query|instruction|problem|passage|context)( text)?|text")
NUMBERED_THING = _names(rf"({THINGS}|q) \d+")
SEED = _names(f"seed( {NUMBER})?")
SURE_REPEAT = _names(f"{PREFIX}{TRIALS} {NUMBER}")
REPEAT = _names(f"{TRIALS}|{PREFIX}{TRIALS} {NUMBER}")
ROW_COUNTER = _names(r"|#|unnamed: 0|row( (id|no\.?|number))?|index|level \d")
SCOPE = _names("(task|subject|dataset|benchmark|category|split|subset|topic)( name)?")
METRIC = _names("(metric|scorer|filter|measure)( name)?")
MODEL = _names("(model|agent|system|method|llm|algorithm|estimator|classifier)( (id|name))?")
SUMMARY = _names("(grand )?total|sum|mean|average|avg")
RESULT = _names(f"{PREFIX}({SCORES}|{LOSSES})|value|result|outcome|grade|ok|f1|em")

# Quantities, for which no model is named.
BARE_RESULT = _names(f"(is |exact )?({SCORES}|{LOSSES})|value|result|outcome|grade|ok|f1|em")
LABEL = _names("((true|gold) )?(labels?|target|answer)|y( true)?|gold|(ground )?truth|actual")
MEASURE = _names(
    "((n|num|total|input|output|prompt|completion) )?(confidence|prob(ability)?|logprobs?|latency"
    "|seconds|time|timestamp|duration|elapsed|tokens|cost|length|steps|temperature|difficulty)"
    "( (s|ms|sec|seconds|usd))?"
)
