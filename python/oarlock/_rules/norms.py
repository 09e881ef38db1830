"""Gradients of the norms family."""

from oarlock._rules import Rule

RULES: dict[str, Rule] = {}
