"""The experiments that come ready to run.

`rates`, `selection` and `classes` have the general ones. `claims`, `deviations` and `heavy_tails`
test the talks' claims.
"""
