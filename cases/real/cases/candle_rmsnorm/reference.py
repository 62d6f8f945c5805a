import numpy as np


def reference(src, dst, weights, cols, block_size, eps):
    x = src.astype(np.float64).reshape(-1, cols)
    normed = x / np.sqrt((x * x).mean(axis=1, keepdims=True) + eps)
    dst[:] = (normed if weights is None else normed * weights).ravel()
