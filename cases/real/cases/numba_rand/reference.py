import numpy as np


def rotate(words, bits):
    return (words << bits) | (words >> (64 - bits))


def reference(states, out):
    low, high = states.reshape(-1, 2).T.copy()
    out[:] = ((low + high) >> 11).astype(np.float64) / 2**53
    mixed = low ^ high
    states[0::2] = rotate(low, 55) ^ mixed ^ (mixed << 14)
    states[1::2] = rotate(mixed, 36)
