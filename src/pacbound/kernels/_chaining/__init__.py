"""Chaining of pairwise bounds, which is all shortest paths in a dense graph.

floyd_warshall  the distances, the paths, negative cycles, and the min-plus product
triangles       the shortcut for rows that no path can shorten
"""
