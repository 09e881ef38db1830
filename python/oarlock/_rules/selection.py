"""Gradients of the selection family."""

from oarlock._rules import Rule

RULES: dict[str, Rule] = {}
