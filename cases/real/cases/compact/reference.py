def reference(x, out, count, n):
    kept = x[x % 3 == 0]
    out[: kept.size] = kept
    count[0] = kept.size


def normalize(x, out, count, n):
    out[: count[0]].sort()
