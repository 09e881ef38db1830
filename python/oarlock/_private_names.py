"""Relying on what a framework does not document."""

import warnings
from collections.abc import Callable


def works(private: str, probe: Callable[[], object]) -> bool:
    """Tries a framework's private name before it is relied on. The public way is only slower."""
    try:
        if probe():
            return True
    except Exception:  # a changed function may raise anything
        pass
    message = f"{private} is not what oarlock knows, so its calls are slower; please report this"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return False
