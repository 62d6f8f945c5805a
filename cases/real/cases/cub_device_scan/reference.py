import numpy as np


def reference(n, x, y, states):
    y[:] = np.cumsum(x, dtype=np.uint32) - x
