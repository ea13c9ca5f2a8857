"""The truncated estimator's posterior, for `pacbound.regression` and its estimator.

_domains  bounded convex sets of coefficients
_sampler  importance sampling on such a set
"""

from pacbound._inference.particles._domains import Ball, Box, read_domain
from pacbound._inference.particles._sampler import Cloud, sample_posterior

__all__ = ["Ball", "Box", "Cloud", "read_domain", "sample_posterior"]
