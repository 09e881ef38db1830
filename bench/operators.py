"""Where each operator's cases are."""

import importlib
import pkgutil
from typing import Any

import bench.cases
from bench.formulas import Formula, is_formula
from oarlock import _core

WITH_MODULES = {module.name for module in pkgutil.iter_modules(bench.cases.__path__)}
OPERATORS = sorted(WITH_MODULES | set(filter(is_formula, _core.list_ops())))


def suite_of(operator: str) -> Any:
    """What has the operator's `TARGETS`, `cases()` and `draw(rng)`."""
    if operator in WITH_MODULES:
        return importlib.import_module(f"bench.cases.{operator}")
    return Formula(operator)
