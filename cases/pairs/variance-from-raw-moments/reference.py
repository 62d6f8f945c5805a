import numpy as np


def reference(x, width, y):
    y[:] = x.astype(np.float64).reshape(-1, width).std(axis=1)
