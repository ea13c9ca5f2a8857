"""Thresholds on one feature, and decision stumps on several."""
