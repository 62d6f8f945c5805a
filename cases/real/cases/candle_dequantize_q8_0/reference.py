import numpy as np

BLOCK = np.dtype([("d", "<f2"), ("qs", "i1", 32)])


def prepare(packed, y, blocks):
    """Random bytes would make one scale in 32 a NaN or an infinity."""
    b = packed.view(BLOCK)
    b["d"] = b["d"].view(np.uint16) / 65536.0


def reference(packed, y, blocks):
    b = packed.view(BLOCK)
    y[:] = (b["d"].astype(np.float32)[:, None] * b["qs"]).ravel()
