"""What every subject needs.

Input: `checks`, `arrays`, `sparse`, `dask_arrays`, `labelling`, `naming` and `ranges`.
The machine: `machine`, `memory` and `threads`.
Numbers: `rounding` and `special`.
Output: `reports`, `escaping` and `files`.
`extras` imports optional packages, and `_stored` has all that pickles need.
"""
