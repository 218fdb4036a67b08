"""The provider check: would a provider take this tool, and this set of tools?"""

from pytest_needle.checks.providers.check import check_set, check_tool
from pytest_needle.checks.providers.rules import RULES

__all__ = ["RULES", "check_set", "check_tool"]
