import numpy as np


def reference(x, y):
    blocks = x.reshape(-1, 32)
    scale = np.abs(blocks).max(axis=1, keepdims=True)
    y[:] = (blocks / np.where(scale == 0, 1, scale)).ravel()
