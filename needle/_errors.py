"""What needle raises and warns of."""

from __future__ import annotations

from typing import TypeAlias

from needle._schema.walk import Path, format_path

Problem: TypeAlias = tuple[Path, str]
MAX_PROBLEMS = 100


class ToolError(Exception):
    """Raise this in a tool to turn a call down. Its text reaches the model."""


class DefinitionError(TypeError, ValueError):
    """A tool's definition contradicts itself, or is past a limit."""


class FallbackWarning(UserWarning):
    """A parameter's type has no JSON form or cannot be resolved, so it is published as a string."""


class ResultError(ValueError):
    """A tool's result is not JSON, or does not fit its return annotation."""

    unfit_type: type | None = None
    """The type of the part that has no JSON form: `float` for NaN or infinity."""


class Unfit(ValueError):
    """Parts of a value are wrong. Each container that this passes through adds its step to the paths."""

    def __init__(self, *problems: str | Problem, unfit_type: type | None = None) -> None:
        self.unfit_type = unfit_type
        kept = problems[: MAX_PROBLEMS + 1]  # One more than is shown, to tell that there are more.
        self.problems = [((), problem) if isinstance(problem, str) else problem for problem in kept]

    def under(self, step: str | int) -> Unfit:
        self.problems = [((step, *path), text) for path, text in self.problems]
        return self

    def __str__(self) -> str:
        return "; ".join(f"{format_path(path)}: {text}" if path else text for path, text in self.problems)
