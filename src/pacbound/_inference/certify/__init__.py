"""A bound on one risk.

certify, compare, unbounded, means, divergence  a public function each
certificate                                     what a method is asked, and what comes back
methods                                         the table of named methods, and what "auto" picks
union, half_sample, win_share, holdouts         the methods for one model
posteriors                                      the methods for a posterior
"""
