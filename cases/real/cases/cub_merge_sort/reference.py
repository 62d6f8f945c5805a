def reference(keys):
    keys.reshape(-1, 256).sort(axis=1)
