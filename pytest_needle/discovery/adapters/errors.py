"""An exception of the user's code, in one line or with its frames."""

import os
import traceback
from pathlib import Path

_MOST_FRAMES = 8


def first_of(error: BaseException) -> BaseException:
    """Return an exception itself, or the first of a group such as a task group raises."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def summary(error: BaseException) -> str:
    error = first_of(error)
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


def users_traceback(error: BaseException) -> str:
    """Format an exception without the frames of discovery, of the import system and of the event loop."""
    error = first_of(error)
    standard = (str(Path(os.__file__).with_name(name)) for name in ("importlib", "asyncio", "contextlib.py"))
    hidden = ("<frozen ", str(Path(__file__).parents[2]), *standard)
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(hidden)
    ]
    lines = traceback.format_list(frames[-_MOST_FRAMES:]) + traceback.format_exception_only(error)
    return "".join(lines).rstrip()
