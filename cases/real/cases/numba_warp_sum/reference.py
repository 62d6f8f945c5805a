import numpy as np


def reference(x, total):
    total[0] = x.sum(dtype=np.float64)
