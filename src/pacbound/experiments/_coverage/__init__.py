"""The coverage harness: a certificate must fail at most as often as it says.

`harness` runs the checks and judges them. `trials` has the problems and the plain checks, and
`overfitting`, `sorted_trials`, `paired_trials` and `design_trials` have those that each strain one
kind of bound. `own_bounds` makes checks of a user's bounds.
"""
