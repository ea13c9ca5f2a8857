"""Catoni's choice among families, from chained bounds on differences of risks."""
