# Nothing here is callable from Python: see capi.pxd, and pacbound.jit for Numba.
__pyx_capi__: dict[str, object]
