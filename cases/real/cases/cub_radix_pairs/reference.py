import numpy as np


def reference(keys, values, n):
    order = np.lexsort((keys, np.arange(n) // 512))
    keys[:], values[:] = keys[order], values[order]
