import numpy as np


def reference(numel, num_dims, info, ids, inp, out, left, n_src, n_ids, right):
    skip = ids == 0xFFFFFFFF
    picked = inp.reshape(int(left), int(n_src), int(right))[
        :, np.where(skip, 0, ids), :
    ]
    picked[:, skip, :] = 0
    out[:] = picked.ravel()
