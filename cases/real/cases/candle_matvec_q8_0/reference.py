import numpy as np

Q8_0 = np.dtype([("scale", "<f2"), ("quants", "i1", 32)])
Q8_1 = np.dtype([("scale", "<f2"), ("sum", "<f2"), ("quants", "i1", 32)])


def prepare(matrix, vector, *rest):
    """Keep the scales finite, and the values that they give within 1."""
    for blocks in (matrix.view(Q8_0), vector.view(Q8_1)):
        blocks["scale"] = blocks["scale"].view(np.uint16) / 2.0**23


def values(blocks):
    return (blocks["scale"].astype(np.float64)[:, None] * blocks["quants"]).ravel()


def reference(matrix, vector, dst, cols, rows, *rest):
    dst[:] = values(matrix.view(Q8_0)).reshape(rows, cols) @ values(vector.view(Q8_1))
