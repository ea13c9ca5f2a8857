"""Thresholds on one feature, and decision stumps on several.

stumps   the two classes, and their rule
search   the members in blocks, and the search for the best that sorts few features
sorting  the features' orders, and which of their cuts are distinct
"""
