"""Markdown notes in a folder under the working directory."""

import base64
import hashlib
import io
import os
import re
import tempfile
import textwrap
import zipfile
from pathlib import Path

from needle import Field, ToolError, tool

FOLDER = Path("journal_notes")
TRASH = Path("journal_trash")
TEMPLATES = {
    "daily": "# {title}\n\n## Done\n\n## Next\n",
    "meeting": "# {title}\n\nPresent: {people}\n\n## Actions\n",
    "reading": "# {title}\n\nBy {author}\n\n## Quotes\n",
}


def _path(name, folder=FOLDER):
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9 _-]{0,49}", name):
        raise PermissionError("A note's name is up to 50 letters, digits, spaces, dashes and underscores.")
    folder.mkdir(exist_ok=True)
    return folder / f"{name}.md"


def _text(name):
    path = _path(name)
    if not path.is_file():
        raise FileNotFoundError(f"No note is called {name!r}.")
    return path.read_text(encoding="utf-8")


@tool
def save_note(name: str, text: str) -> dict:
    """Write a note, replacing any of the same name."""
    path = _path(name)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=FOLDER, suffix=".tmp", delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, path)
    return {"name": name, "characters": len(text)}


@tool
def read_note(name: str) -> str:
    """Return the text of a note."""
    return _text(name)


@tool
def trash_note(name: str) -> str:
    """Move a note to the trash."""
    try:
        _path(name).replace(_path(name, TRASH))
    except FileNotFoundError:
        return f"Could not find a note called {name}."
    return f"{name} is in the trash."


@tool
def empty_trash() -> str:
    """Delete the notes in the trash for good."""
    if not TRASH.exists():
        return "The trash is empty."
    names = os.listdir(TRASH)
    for name in names:
        os.remove(FOLDER / TRASH / name)
    return f"Deleted {len(names)} notes."


@tool
def note_outline(name: str) -> list[dict]:
    """List the headings of a note with their levels."""
    outline = []
    for line in _text(name).splitlines():
        if line.startswith("#"):
            heading = re.match(r"(#+) (.*)", line)
            outline.append({"level": len(heading.group(1)), "text": heading.group(2)})
    return outline


@tool
def note_checksum(name: str) -> str:
    """Give a short checksum of a note, to tell whether it has changed."""
    return hashlib.sha256(_text(name).encode("ascii")).hexdigest()[:12]


@tool
def wrap_paragraph(text: str, width: int = 72) -> str:
    """Wrap a paragraph to a column width."""
    return textwrap.fill(text, width)


@tool
def start_from_template(template: str, fields: dict[str, str]) -> str:
    """Fill in a template (daily, meeting or reading) and return the text."""
    if template not in TEMPLATES:
        raise ToolError(f"Templates: {', '.join(TEMPLATES)}")
    if not fields.get("title"):
        raise ToolError("fields must include a title.")
    return TEMPLATES[template].format_map(fields)


@tool
def attachment_size(data_url: str) -> dict:
    """Give the type and size of an image pasted as a data URL."""
    header, comma, payload = data_url.partition(",")
    if not (comma and data_url.isascii() and header.startswith("data:image/")):
        raise ToolError("Expected something like data:image/png;base64,iVBORw0KGgo=")
    if not header.endswith(";base64"):
        raise ToolError("Only base64 images are supported.")
    return {"type": header[5:-7], "bytes": len(base64.b64decode(payload))}


@tool
def back_up_notes(names: list[str] = Field(max_items=20)) -> dict:
    """Zip some notes, skipping any that are missing, and return the archive in base64."""
    buffer, skipped = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in dict.fromkeys(names):
            try:
                archive.writestr(f"{name}.md", _text(name))
            except OSError:
                skipped.append(name)
    return {"zip": base64.b64encode(buffer.getvalue()).decode(), "skipped": skipped}


@tool
def highlight_phrase(text: str, phrase: str = Field(min_length=1, max_length=200)) -> str:
    """Put every occurrence of a phrase in bold, whatever its case."""
    return re.sub(re.escape(phrase), lambda found: f"**{found[0]}**", text, flags=re.IGNORECASE)
