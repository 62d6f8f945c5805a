import numpy as np


def reference(x, dst, cols, cols_pad):
    dst[:] = np.argsort(x.reshape(-1, cols), axis=1, kind="stable").ravel()


def normalize(x, dst, cols, cols_pad):
    """Order the indices within each run of equal keys; the runs stay where they are."""
    for keys, idx in zip(x.reshape(-1, cols), dst.reshape(-1, cols)):
        k = keys[np.minimum(idx, cols - 1)]
        run = np.concatenate([[0], np.cumsum(k[1:] != k[:-1])])
        idx[:] = idx[np.lexsort((idx, run))]
