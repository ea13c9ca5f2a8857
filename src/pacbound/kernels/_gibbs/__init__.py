"""Sums of exponentials: partition functions, and Gibbs laws."""
