import numpy as np


def reference(numel, cols, num_dims, info, src, dst):
    dst[:] = src.reshape(-1, int(cols)).sum(axis=1, dtype=np.float64)
