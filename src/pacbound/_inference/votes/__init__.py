"""Bounds on a weighted majority vote. `pacbound.vote` exports the public names.

_certify     the vote itself, and its certificate
_statistics  reads the ballots, and counts for each pair of voters
_weights     the bounds as functions of the weights, and their minimisers
"""

from pacbound._inference.votes._certify import certify, certify_ballots, predict
from pacbound._inference.votes._statistics import Ballots, PairStatistics, pair_statistics
from pacbound._inference.votes._weights import METHODS, TWO_CLASS_METHODS, optimal_weights

__all__ = [
    "METHODS",
    "TWO_CLASS_METHODS",
    "Ballots",
    "PairStatistics",
    "certify",
    "certify_ballots",
    "optimal_weights",
    "pair_statistics",
    "predict",
]
