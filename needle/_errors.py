"""What needle raises and warns of."""

from __future__ import annotations

from needle._schema.walk import Path, format_path


class ToolError(Exception):
    """Raise this in a tool to turn a call down. Its text reaches the model."""


class DefinitionError(TypeError, ValueError):
    """A tool's definition contradicts itself, or is past a limit."""


class FallbackWarning(UserWarning):
    """A parameter's type has no JSON form or cannot be resolved, so it is published as a string."""


class ResultError(ValueError):
    """A tool's result is not JSON, or does not fit its return annotation."""


class Unfit(ValueError):
    """Parts of a value are wrong. Each container that this passes through adds its step to the paths."""

    def __init__(self, *problems: str | tuple[Path, str]) -> None:
        self.problems = [((), problem) if isinstance(problem, str) else problem for problem in problems]

    def under(self, step: str | int) -> Unfit:
        self.problems = [((step, *path), text) for path, text in self.problems]
        return self

    def __str__(self) -> str:
        return "; ".join(f"{format_path(path)}: {text}" if path else text for path, text in self.problems)
