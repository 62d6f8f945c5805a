import numpy as np


def reference(m, n, k, a, bt, c):
    c[:] = (a.reshape(m, k).astype(np.float64) @ bt.reshape(n, k).T).ravel()
