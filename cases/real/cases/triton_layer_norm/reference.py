import numpy as np


def reference(n, eps, x, w, b, y, mean, rstd):
    rows = x.astype(np.float64).reshape(-1, n)
    centre = rows.mean(axis=1, keepdims=True)
    scale = 1 / np.sqrt(rows.var(axis=1, keepdims=True) + eps)
    y[:] = ((rows - centre) * scale * w + b).ravel()
    mean[:], rstd[:] = centre.ravel(), scale.ravel()
