"""Bounds on the error rate of an ensemble's weighted majority vote.

The voters are any classifiers, given by their predicted labels, with examples in rows and voters
in columns. They are judged on held-out data, or out of bag: each on the examples that it was not
trained on. Weights and priors given as a mapping or a Series are matched to named voters by name.
"""

from pacbound.vote._certify import certify, predict
from pacbound.vote._statistics import PairStatistics, pair_statistics
from pacbound.vote._weights import optimal_weights

__all__ = ["PairStatistics", "certify", "optimal_weights", "pair_statistics", "predict"]
