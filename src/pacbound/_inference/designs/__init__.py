"""Limits on one risk and on a difference, for plain rows, strata and metrics."""
