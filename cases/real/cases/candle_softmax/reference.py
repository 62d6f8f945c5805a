import numpy as np


def reference(src, dst, cols):
    raised = np.exp(src.astype(np.float64).reshape(-1, cols))
    dst[:] = (raised / raised.sum(axis=1, keepdims=True)).ravel()
