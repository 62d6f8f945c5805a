import numpy as np


def reference(n: int, a: float, x: np.ndarray, y: np.ndarray) -> None:
    y[:] = a * x + y
