"""Classes of binary rules on given points, which need not list their members.

A class built from its points has their distinct dichotomies as members, and serves the transductive
bounds and sample compression. A class on a `grid=` fixed in advance counts every member, also those
that agree on the points, and serves the inductive bounds.
"""

from pacbound.classes._conjunctions import ConjunctionRule, Conjunctions
from pacbound.classes._cuts import StumpRule, Stumps, Thresholds
from pacbound.classes._finite import Finite
from pacbound.classes._growth import growth_function, sauer_bound, shatters, vc_dimension
from pacbound.classes._identities import check
from pacbound.classes._intervals import IntervalRule, Intervals
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import HypothesisClass, Rule
from pacbound.classes._trees import TreeRule, Trees

__all__ = [
    "ConjunctionRule",
    "Conjunctions",
    "Finite",
    "HypothesisClass",
    "IntervalRule",
    "Intervals",
    "ListedClass",
    "Rule",
    "StumpRule",
    "Stumps",
    "Thresholds",
    "TreeRule",
    "Trees",
    "check",
    "growth_function",
    "sauer_bound",
    "shatters",
    "vc_dimension",
]
