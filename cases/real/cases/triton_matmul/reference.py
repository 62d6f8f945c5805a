import numpy as np


def reference(a, b, c, m, n, k, global_scratch, profile_scratch):
    c[:] = (
        a.reshape(m, k).astype(np.float64) @ b.reshape(k, n).astype(np.float64)
    ).ravel()
