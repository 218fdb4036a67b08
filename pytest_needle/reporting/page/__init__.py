"""The page: one HTML file for a run, made from its report. `views` arranges, and `page.html` lays out."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from pytest_needle.reporting.page import listings, views
from pytest_needle.reporting.report import Report
from pytest_needle.reporting.text import escaped

_WIDTH = 100
_CODE = re.compile(r"`([^`]+)`")


def write_page(report: Report, path: Path) -> None:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    environment.filters |= {"json": _json, "count": "{:,}".format, "listing": listings.lines_of}
    environment.filters |= {"line": _line, "prose": _prose}
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    page = environment.from_string(template).render(
        report=report,
        overview=views.Overview(report),
        style=style + listings.colours(),
        script=script,
        # Only this script may run, so even markup that slipped through would do nothing.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page.encode(errors="backslashreplace"))


def _visible(value: object) -> object:
    """Spell out control characters, and those that turn text round."""
    return escaped(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """Set what stands between backticks as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(Markup.escape(escaped(text)))))


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _json(value: Any) -> str:
    line = _line(value)
    return line if len(line) <= _WIDTH else json.dumps(value, ensure_ascii=False, indent=2)
