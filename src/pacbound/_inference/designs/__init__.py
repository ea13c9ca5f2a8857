"""Limits on one risk and on a difference, for plain rows, strata and metrics.

- `design`: the interface, and the table of strata that results carry.
- `choice`: which design a sample gets, and the summary of it that seeds a shuffle.
- `rows`: independent rows, and the blocks that turn the AUC into such rows.
- `stratified`: a weighted mean of fixed strata.
- `ratios`: precision and F1.
"""
