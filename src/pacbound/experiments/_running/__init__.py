"""Carries out an experiment's replications, and keeps them in its folder.

`runner` finds what is lacking, `batches` deals it out, and `local` with `worker`, or `cluster`,
computes it. `store` is the folder, which knows its configuration by a `description`.
"""
