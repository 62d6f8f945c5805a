import numpy as np


def reference(n, gravity, dt, p, v, energy, *constants):
    velocity = v.reshape(-1, 3).astype(np.float64) + [0, gravity * dt, 0]
    p[:] = p + (velocity / np.linalg.norm(velocity, axis=1, keepdims=True) * dt).ravel()
    v[:] = velocity.ravel()
    energy[0] = (velocity * velocity).sum()
