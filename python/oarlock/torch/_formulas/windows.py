"""Shapes of the windows family."""

from oarlock.torch._formulas import Formula

FORMULAS: dict[str, Formula] = {}
