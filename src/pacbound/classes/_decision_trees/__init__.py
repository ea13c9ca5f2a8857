"""Decision trees: all those of one depth, and one that is grown to any depth.

trees     the class `Trees`, and grids at quantiles
rule      one tree, pruned and printed
cuts      the points under their cuts, as the kernel reads them
search    the best tree, the partition function, marginals and draws
counting  the trees at each energy, and the labelings of a few points
deep      the grown tree of `CertifiedTreeClassifier`
"""
