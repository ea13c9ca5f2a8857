"""Bounds on the error at given test points."""
