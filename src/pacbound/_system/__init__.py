"""What the library asks of the machine and of other packages.

threads      tiles on short-lived threads
cpus         how many of those a call may take
placement    on which CPU a helper thread starts
memory       refuses an allocation that cannot fit
containers   a container's limits on memory and CPUs
files        writes that leave the old file whole if they fail, and the lock on a folder
dask_arrays  work on the blocks of a Dask array
sparse       SciPy's sparse matrices, checked before their indices are followed
extras       imports of optional packages
progress     the bar that long work shows
pickles      the names under which classes are stored
"""
