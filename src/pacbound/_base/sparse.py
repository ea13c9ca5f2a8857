"""SciPy's sparse matrices, checked before any compiled loop follows their indices.

A matrix's arrays are its owner's to change, and neither its cached flags nor SciPy's own loops
notice when they no longer fit together. So each is rebuilt around its arrays, which are shared.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def is_sparse(x: object) -> bool:
    """Whether it is one of SciPy's sparse matrices, whose module need not be loaded to tell."""
    return hasattr(x, "tocsc") and hasattr(x, "format")


def _rebuilt(x: Any, check_indices: bool) -> Any:
    """The constructors check the arrays' lengths, and those of COO and DIA their values too."""
    from scipy import sparse  # here, so that importing pacbound stays light

    if x.format == "coo":
        return sparse.coo_array((x.data, x.coords), shape=x.shape)
    if x.format == "dia":
        return sparse.dia_array((x.data, x.offsets), shape=x.shape)
    if x.format == "dok":
        return _rebuilt(x.tocoo(), check_indices)
    if x.format == "lil":
        if len(x.rows) != x.shape[0] or list(map(len, x.rows)) != list(map(len, x.data)):
            raise ValueError("rows and data must have equally long lists for each row")
        return _rebuilt(x.tocsr(), check_indices)
    kind = {"csr": sparse.csr_array, "csc": sparse.csc_array, "bsr": sparse.bsr_array}[x.format]
    matrix = kind((x.data, x.indices, x.indptr), shape=x.shape)
    if np.any(matrix.indptr[1:] < matrix.indptr[:-1]):
        raise ValueError("indptr must not decrease")
    if check_indices or x.format == "bsr":
        matrix.check_format(full_check=True)
    return matrix


def damaged(name: str, cause: object) -> ValueError:
    return ValueError(f"{name} is a damaged sparse matrix ({cause}); build it again from its data")


def checked_sparse(x: Any, name: str, check_indices: bool = True) -> Any:
    """The same matrix with no cached flag. Do not change it in place.

    A caller that checks each index of a CSR or CSC matrix as it reads it can save that pass.
    """
    from scipy import sparse

    if not sparse.issparse(x):  # another library's, which converts itself
        x = (x.reshape((-1, 1)) if x.ndim == 1 else x).tocsc()
    try:
        return _rebuilt(x, check_indices)
    except ValueError as error:
        raise damaged(name, error) from None


def summed_sparse(x: Any, name: str) -> Any:
    """A copy as CSR, with each entry stored once. SciPy reads repeated entries as their sum."""
    matrix = checked_sparse(x, name).tocsr(copy=True)
    matrix.sum_duplicates()
    return matrix
