import numpy as np


def reference(x, sums, n):
    sums[:] = np.add.reduceat(x, np.arange(0, n, 128))
