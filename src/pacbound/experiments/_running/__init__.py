"""Carries out an experiment's replications, and keeps them in its folder."""
