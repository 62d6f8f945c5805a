import numpy as np


def reference(numel, cols, num_dims, info, src, dst):
    dst[:] = src.reshape(-1, cols).argmax(axis=1)


def normalize(numel, cols, num_dims, info, src, dst):
    for at, row in enumerate(src.reshape(-1, cols)):
        if dst[at] < cols:
            dst[at] = np.argmax(row == row[dst[at]])
