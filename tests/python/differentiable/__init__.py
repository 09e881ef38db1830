"""Calls of every operator that has a gradient, as (operator, arguments). Floats are inputs."""

import importlib
import pkgutil

CALLS = {
    name: call
    for family in pkgutil.iter_modules(__path__, "differentiable.")
    for name, call in getattr(importlib.import_module(family.name), "CALLS", {}).items()
}
