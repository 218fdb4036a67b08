"""The schema check: is a definition valid, satisfiable, true to itself and true to its function?"""

from pytest_needle.checks.schema.check import check_set, check_tool, unusable
from pytest_needle.checks.schema.rules import RULES

__all__ = ["RULES", "check_set", "check_tool", "unusable"]
