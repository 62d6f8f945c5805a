def reference(a, copy, n):
    a[:] = a[::-1].copy()
