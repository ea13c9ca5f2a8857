"""Follows the advice in a refusal of `read`."""

import ast
import re

import pytest

import pacbound as pb

KEYWORD = r"\w+=(?:'[^']*'|\[[^\]]*\]|True|False|\d+)"


def offers(source, **options):
    """What the refusal offers, as keywords, by the first keyword of each offer."""
    with pytest.raises(ValueError) as refusal:
        pb.read(source, **options)
    found = {}
    for offer in re.findall(rf"{KEYWORD}(?:, {KEYWORD})*", str(refusal.value)):
        keywords = ast.parse(f"f({offer})").body[0].value.keywords
        found.setdefault(keywords[0].arg, {x.arg: ast.literal_eval(x.value) for x in keywords})
    return found


def follow(source, keyword, **options):
    return pb.read(source, **options | offers(source, **options)[keyword])
