"""Checks of what callers pass.

checks     arrays, numbers and options
naming     the names of columns and rows
labelling  class labels, and their codes
"""
