"""Classes of binary rules on given points, which need not list their members.

A class built from its points has their distinct dichotomies as members, and serves the transductive
bounds and sample compression. A class on a `grid=` fixed in advance counts every member, also those
that agree on the points, and serves the inductive bounds.
"""

from pacbound.classes._conjunctions import ConjunctionRule, Conjunctions
from pacbound.classes._cuts import StumpRule, Stumps, Thresholds
from pacbound.classes._finite import Finite
from pacbound.classes._growth import growth_function, sauer_bound, shatters, vc_dimension
from pacbound.classes._half_planes import HalfPlaneRule, HalfPlanes
from pacbound.classes._identities import check
from pacbound.classes._intervals import IntervalRule, Intervals
from pacbound.classes._listed import ListedClass
from pacbound.classes._protocol import HypothesisClass, Rule
from pacbound.classes._rectangles import RectangleRule, Rectangles
from pacbound.classes._tree_rule import TreeRule
from pacbound.classes._trees import Trees, quantile_grid

__all__ = [
    "ConjunctionRule",
    "Conjunctions",
    "Finite",
    "HalfPlaneRule",
    "HalfPlanes",
    "HypothesisClass",
    "IntervalRule",
    "Intervals",
    "ListedClass",
    "RectangleRule",
    "Rectangles",
    "Rule",
    "StumpRule",
    "Stumps",
    "Thresholds",
    "TreeRule",
    "Trees",
    "check",
    "growth_function",
    "quantile_grid",
    "sauer_bound",
    "shatters",
    "vc_dimension",
]
