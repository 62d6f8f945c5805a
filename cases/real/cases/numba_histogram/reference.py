import numpy as np


def reference(x, bins, top):
    chosen = (x.astype(np.float64) * bins.size).astype(np.int64) % bins.size
    bins[:] = np.bincount(chosen, minlength=bins.size)
    top[0] = x.max()
