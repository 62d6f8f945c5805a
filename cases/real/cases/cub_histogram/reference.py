import numpy as np


def reference(x, counts):
    counts[:] = np.bincount(x, minlength=256)
