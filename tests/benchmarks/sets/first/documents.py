"""Drafts in memory, and reports saved under ./reports."""

import io
import re
import secrets
from pathlib import Path
from typing import Annotated

from needle import Field, ToolError, tool

REPORTS = Path("reports")


def _report_path(name):
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name):
        raise ValueError("a report's name has lower-case letters, digits, - and _ only")
    return REPORTS / f"{name}.txt"


@tool
def save_report(name: str, text: str) -> dict:
    """Save a report, replacing any that has this name."""
    path = _report_path(name)
    REPORTS.mkdir(exist_ok=True)
    return {"name": name, "bytes": path.write_bytes(text.encode())}


@tool
def load_report(name: str) -> str:
    """Read a saved report."""
    path = _report_path(name)
    if not path.is_file():
        raise FileNotFoundError(f"no report named {name}")
    return path.read_bytes().decode()


@tool
def discard_report(name: str) -> str:
    """Delete a saved report."""
    _report_path(name).unlink()
    return f"deleted {name}"


class Drafts:
    """Text that is being written, by handle."""

    def __init__(self):
        self._buffers = {}

    def _buffer(self, handle):
        buffer = self._buffers.get(handle)
        if buffer is None:
            raise ToolError("unknown handle; start a draft first")
        return buffer

    @tool
    def start_draft(self, heading: str = "") -> dict:
        """Start a draft and give its handle."""
        handle = secrets.token_urlsafe(8)
        self._buffers[handle] = io.StringIO()
        self._buffers[handle].write(heading)
        return {"handle": handle}

    @tool
    def append_to_draft(self, handle: str, text: Annotated[str, Field(max_length=2000)]) -> int:
        """Add text to a draft and give its new length."""
        buffer = self._buffer(handle)
        buffer.write(text)
        return buffer.tell()

    @tool
    def finish_draft(self, handle: str) -> str:
        """Finish a draft and give its text."""
        buffer = self._buffer(handle)
        if buffer.closed:
            raise ToolError("the draft is already finished")
        text = buffer.getvalue()
        buffer.close()
        return text


drafts = Drafts()
