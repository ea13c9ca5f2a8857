"""Certificates for the weighted majority vote of an ensemble, on held-out data or out of bag."""

from pacbound._inference.votes._certify import certify, predict
from pacbound._inference.votes._statistics import PairStatistics, pair_statistics
from pacbound._inference.votes._weights import optimal_weights

__all__ = ["PairStatistics", "certify", "optimal_weights", "pair_statistics", "predict"]
