import numpy as np


def reference(m, n, k, a, b, c):
    c[:] = (
        a.reshape(m, k).astype(np.float64) @ b.reshape(k, n).astype(np.float64)
    ).ravel()
