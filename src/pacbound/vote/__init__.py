"""Certificates for the weighted majority vote of an ensemble, on held-out data or out of bag."""

from pacbound.vote._certify import certify, predict
from pacbound.vote._statistics import PairStatistics, pair_statistics
from pacbound.vote._weights import optimal_weights

__all__ = ["PairStatistics", "certify", "optimal_weights", "pair_statistics", "predict"]
