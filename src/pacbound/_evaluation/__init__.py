"""Leaderboards, races, thresholds and metrics, and the reading of their files."""
