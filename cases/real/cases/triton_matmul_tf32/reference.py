import numpy as np


def prepare(m, n, k, a, b, c):
    """Keep only the bits that tf32 has, so that every product is exact."""
    for matrix in (a, b):
        matrix.view(np.uint32)[:] &= 0xFFFFE000


def reference(m, n, k, a, b, c):
    c[:] = (
        a.reshape(m, k).astype(np.float64) @ b.reshape(k, n).astype(np.float64)
    ).ravel()
