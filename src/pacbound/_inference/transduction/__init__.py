"""Bounds on the error at given test points.

_transduce    `transduce`, and its result
_methods      its named methods
_split        reads a class or a matrix of predictions, the labels and the split
_many_labels  trees on more than two labels, as a binary class
_weighted     a matrix of predictions with a prior, as a class
_randomness   whether the sample refutes that the split is random
_pool         Pool: a class on all the points, with errors and distances as linear forms
_excess       how far a rule's test error can exceed the best member's
_improvement  successive improvement
"""

from pacbound._inference.transduction._improvement import Step
from pacbound._inference.transduction._methods import METHODS
from pacbound._inference.transduction._pool import Pool
from pacbound._inference.transduction._split import Split
from pacbound._inference.transduction._transduce import Transduction, transduce

__all__ = ["METHODS", "Pool", "Split", "Step", "Transduction", "transduce"]
