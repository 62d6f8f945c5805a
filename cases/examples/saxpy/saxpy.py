def reference(n, a, x, y):
    y[:] = a * x + y
