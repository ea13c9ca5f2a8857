"""Packing of zeros and ones."""

from __future__ import annotations

from typing import Any

from pacbound._engine import BitMatrix, as_bits
from pacbound._input import checks
from pacbound._numerics.arrays import MatrixLike
from pacbound._system.sparse import is_sparse


def pack(x: BitMatrix | MatrixLike, *, workers: int | None = None) -> BitMatrix:
    """Pack a matrix of zeros and ones into one bit an entry.

    The kernels that count pack an array on every call, so pack it once if you use it often.

    Parameters
    ----------
    x : BitMatrix, sparse matrix or array_like of shape (n_examples, n_columns)
        Booleans, or zeros and ones of any real dtype. A vector is refused: pass ``x[:, None]``.
        One of SciPy's sparse matrices is packed from its stored entries, and never made dense.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    BitMatrix
        The packed matrix, which is `x` itself if that was one already.

    See Also
    --------
    BitMatrix.from_chunks : For a matrix that is too large to hold unpacked.
    BitMatrix.from_packed : For the output of ``numpy.packbits``.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound import kernels
    >>> losses = np.random.default_rng(0).random((640, 100)) < 0.2
    >>> bits = kernels.pack(losses)
    >>> bits, losses.nbytes, bits.nbytes
    (BitMatrix(640 examples x 100 hypotheses), 64000, 8000)
    """
    matrix: Any = x if isinstance(x, BitMatrix) or is_sparse(x) else checks.as_array(x, "x")
    if len(matrix.shape) != 2:
        raise ValueError(f"x must have 2 dimensions, not {matrix.shape}; one column is x[:, None]")
    return as_bits(matrix, "x", workers)
