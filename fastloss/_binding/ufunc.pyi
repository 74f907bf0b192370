from collections.abc import Callable

import numpy as np

def accelerate(original: np.ufunc, kernel: str, is_watched: Callable[[], bool]) -> np.ufunc: ...
