import numpy as np

CODES = np.arange(127)
MAGNITUDES = np.where(
    CODES < 8, CODES / 512, (8 + CODES % 8) * 2.0 ** (CODES // 8 - 10)
)
MIDPOINTS = (MAGNITUDES[1:] + MAGNITUDES[:-1]) / 2


def reference(numel, num_dims, info, src, dst):
    down = np.searchsorted(MIDPOINTS, np.abs(src), side="left")
    up = np.searchsorted(MIDPOINTS, np.abs(src), side="right")
    dst[:] = np.where(down % 2 == 0, down, up) + 128 * np.signbit(src)
