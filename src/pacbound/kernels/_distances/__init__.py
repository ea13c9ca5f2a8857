"""Bit matrices, and the distances between all pairs of columns."""
