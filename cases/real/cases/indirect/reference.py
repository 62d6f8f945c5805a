import numpy as np

FIBONACCI = np.array([0, 1, 1, 2, 3, 5, 8, 13])


def reference(x):
    side = np.where(x & 1, 2 * (x & 7), FIBONACCI[x & 7])
    x[:] = np.where(x & 2, side * side, side)
