"""Hypotheses with a prior and their losses on one sample: all that the inductive bounds ask."""
