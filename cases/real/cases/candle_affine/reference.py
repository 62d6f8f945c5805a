import numpy as np


def reference(numel, num_dims, info, inp, out, mul, add):
    x = out if inp is None else inp
    if inp is not None and info is not None:
        rows, cols, s0, s1 = map(int, info)
        x = inp[(np.arange(rows)[:, None] * s0 + np.arange(cols) * s1).ravel()]
    out[:] = x.astype(np.float64) * float(mul) + float(add)
