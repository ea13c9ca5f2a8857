# Cython 3.0.0 needs this file for `from pacbound cimport capi`.
