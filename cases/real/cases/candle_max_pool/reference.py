import numpy as np


def reference(numel, kw, kh, sw, sh, info, src, dst):
    image = src.reshape([int(extent) for extent in info[:4]])
    windows = np.lib.stride_tricks.sliding_window_view(image, (kw, kh), axis=(2, 3))
    dst[:] = windows[:, :, ::sw, ::sh].max(axis=(4, 5)).ravel()
