import numpy as np


def reference(x, y, n):
    for i in range(0, n, 512):
        y[i : i + 512] = np.cumsum(x[i : i + 512]) - x[i : i + 512]
