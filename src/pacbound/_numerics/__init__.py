"""Arithmetic that the formulas and the statistical layer share.

rounding  every allowance for rounding, with its reason
terms     unchecked pieces of the formulas
formulas  the decorator that checks a formula's arguments
arrays    the types of arguments, and float64 copies that round up or refuse
special   SciPy's special functions, loaded on first use
"""
