"""Chaining of pairwise bounds, which is all shortest paths in a dense graph."""
