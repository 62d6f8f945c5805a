def reference(x, y, out):
    out[:] = x + y
