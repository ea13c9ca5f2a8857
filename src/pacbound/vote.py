"""Certificates for the weighted majority vote of an ensemble, on held-out data or out of bag."""

from pacbound._inference.votes import (
    PairStatistics,
    certify,
    optimal_weights,
    pair_statistics,
    predict,
)

__all__ = ["PairStatistics", "certify", "optimal_weights", "pair_statistics", "predict"]
