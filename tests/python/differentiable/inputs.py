"""Inputs for the calls, and their conversion to a framework's tensors."""

import numpy as np

_rng = np.random.default_rng(0)


def real(*shape):
    """Distinct values, so far apart that a small step changes no order."""
    count = int(np.prod(shape))
    return (_rng.permutation(count).reshape(shape) + 0.25) / max(count, 1) * 4 - 2


def index(limit, *shape):
    return _rng.integers(-limit, limit, shape)


# float32 marks them as constants.
BOXES = np.array([[0.3, 0.2, 4.1, 3.6], [1, 1, 2.5, 2], [-2, 1.2, 9, 4.3]], np.float32)
COUNTS = np.array([2, 1])


def convert(value, function):
    """Applies `function` to each array in a call's arguments."""
    if isinstance(value, list | tuple):
        return type(value)(convert(item, function) for item in value)
    return function(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def is_input(array):
    return array.dtype == np.float64 and array.any()


def first_of(results):
    return results[0] if isinstance(results, tuple) else results
