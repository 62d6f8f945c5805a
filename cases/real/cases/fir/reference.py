import numpy as np


def reference(w, h, pitch, clamp, taps, src, dst):
    x = np.pad(
        src.reshape(h, -1)[:, :w].astype(np.float64),
        ((0, 0), (4, 4)),
        "edge" if clamp else "constant",
    )
    dst.reshape(h, -1)[:, :w] = sum(taps[k] * x[:, k : k + w] for k in range(9))
