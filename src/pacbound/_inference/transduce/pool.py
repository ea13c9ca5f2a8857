"""Goes as soon as the oracle imports from problem.py."""

from pacbound._inference.transduce.problem import LabellingProblem as Pool

__all__ = ["Pool"]
