"""Gradients of the boxes family."""

from oarlock._rules import Rule

RULES: dict[str, Rule] = {
    "prior_box": Rule({}),  # it reads only shapes
}
