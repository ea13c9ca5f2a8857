"""Sums of exponentials. The loops are in csrc/gibbs.

logsumexp  `logsumexp`, over everything or along axes
partition  `log_partition` and `gibbs`: of one vector, along an axis, or of a Dask array
energies   one vector of energies, prepared for many temperatures
laws       `gibbs_weights` and `gibbs_draws`, and what else needs each hypothesis's weight
"""
