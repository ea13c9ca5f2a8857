"""Checks of what callers pass.

checks     arrays, numbers and options
naming     the names of columns and rows
labelling  class labels, and their codes
ranges     the range of a loss, carried by an array or a DataFrame
row_codes  an integer for each row, for the hash that seeds a certificate
"""
