"""The one way in for data, and the loss matrices behind it.

sample                     the public `Sample`
loss_sample, class_sample  the two kinds of checked input
groups                     clusters and strata
losses                     a loss matrix: packed, real, or on a Dask cluster
pairs, profiles            the variance terms between models, and between posteriors
refutations                tests of what the caller asserted
"""
