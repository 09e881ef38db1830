"""The worker processes of other libraries."""

import sys


def is_loader_worker() -> bool:
    """In a worker of its DataLoader a framework keeps to one thread, as workers share the cores."""
    loaders = (sys.modules.get(name) for name in ("torch.utils.data", "paddle.io"))
    return any(getattr(loader, "get_worker_info", lambda: None)() for loader in loaders)
