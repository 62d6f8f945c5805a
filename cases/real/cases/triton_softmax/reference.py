import numpy as np


def reference(cols, pitch, x, out):
    v = x.reshape(-1, pitch)[:, :cols].astype(np.float64)
    e = np.exp(v - v.max(axis=1, keepdims=True))
    out.reshape(-1, pitch)[:, :cols] = e / e.sum(axis=1, keepdims=True)
