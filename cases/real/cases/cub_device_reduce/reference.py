import numpy as np


def reference(n, x, partial, total):
    total[0] = x.sum(dtype=np.uint32)
