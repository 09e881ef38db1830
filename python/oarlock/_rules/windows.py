"""Gradients of the windows family."""

from oarlock._rules import Rule

RULES: dict[str, Rule] = {}
