import numpy as np


def reference(n, keys, sorted_keys, *scratch):
    sorted_keys[:] = keys[np.argsort(keys & 0xFFFF, kind="stable")]
