def reference(x, y, out, n):
    out[:] = x + y
