"""Making up values for a schema.

`building` turns a schema into a tree of makers. A maker takes each decision from a `Choices`:
Hypothesis answers under `@given` (`drawing`), and a seeded generator in `sample`.
"""

from pytest_needle.fuzz.strategies.engine import smallest
from pytest_needle.fuzz.strategies.makers import CannotGenerate
from pytest_needle.fuzz.strategies.sampling import sample
from pytest_needle.fuzz.strategies.valid import values

__all__ = ["CannotGenerate", "sample", "smallest", "values"]
