"""Helpers for drafting and tidying text."""

import base64
import binascii
import csv
import io
import re
import string
import textwrap
import unicodedata
from collections import Counter
from typing import Annotated, Literal

from needle import Field, ToolError, tool

GREETINGS = {"en": "Hello", "fr": "Bonjour", "de": "Guten Tag", "pt": "Olá"}
FORMAL_REGIONS = {"AT", "CH", "BE"}
ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
TEMPLATES = {
    "welcome": "Welcome aboard, {name}!",
    "reminder": "{name}, your appointment is on {when}.",
    "farewell": "Sorry to see you go, {name}.",
    "overdue": "{name}, your payment was due on {due}.",
}


def _words(text):
    return re.findall(r"\w+", text.lower())


@tool
def initials(full_name: str) -> str:
    """Abbreviate a person's name to its initials."""
    return "".join(part[0].upper() for part in full_name.split(" "))


@tool
def captured_fields(pattern: Annotated[str, Field(max_length=200)]) -> list[str]:
    """List the fields that a regular expression would capture by name."""
    return list(re.compile(pattern).groupindex)


@tool
def wrap_paragraph(text: Annotated[str, Field(min_length=1)], width: int = 72) -> list[str]:
    """Break a paragraph into lines of at most `width` characters."""
    return textwrap.wrap(text, width)


@tool
def first_number(text: str) -> str:
    """Pick out the first number in a message."""
    return re.search(r"-?\d+(\.\d+)?", text).group()


@tool
def email_signature(name: str, job_title: str | None = None) -> str:
    """Compose an e-mail signature."""
    try:
        return f"--\n{name.strip()}\n{job_title.strip()}"
    except Exception as error:
        return f"Error: could not build the signature ({error})"


@tool
def ascii_filename(title: str) -> str:
    """Turn a document's title into a portable file name."""
    return title.strip().lower().replace(" ", "_").replace("/", "-").encode("ascii").decode() + ".md"


@tool
def render_notice(template: str, name: str, when: str = "Monday") -> str:
    """Fill in one of the standard customer notices.

    Args:
        template: The notice to use.
        name: The customer's name.
        when: The day that the notice refers to.
    """
    if template not in TEMPLATES:
        raise ToolError(f"no such template; choose from {sorted(TEMPLATES)}")
    return TEMPLATES[template].format(name=name, when=when)


@tool
def localised_greeting(locale: str, name: str) -> str:
    """Greet someone in their language.

    Args:
        locale: A language tag such as en-GB.
        name: Who is greeted.
    """
    match = re.fullmatch(r"([a-z]{2})(?:[-_]([A-Za-z]{2}))?", locale)
    if not match or match[1] not in GREETINGS:
        raise ToolError(f"unsupported locale {locale!r}")
    ending = "." if match[2].upper() in FORMAL_REGIONS else "!"
    return f"{GREETINGS[match[1]]}, {name}{ending}"


@tool
def csv_column(table: str, column: str) -> list[str]:
    """Read one column from CSV text whose first row is the header."""
    try:
        rows = [row for row in csv.reader(io.StringIO(table)) if row]
    except csv.Error as error:
        raise ToolError(f"bad CSV: {error}") from error
    if not rows or column not in rows[0]:
        raise ToolError(f"there is no column {column!r}")
    position = rows[0].index(column)
    return [row[position] for row in rows[1:]]


@tool
def front_matter(document: str) -> dict[str, str]:
    """Read the `key: value` lines in the front matter of a Markdown document."""
    if not document.startswith("---\n"):
        return {}
    _, header, _ = document.split("---", 2)
    pairs = (line.partition(":") for line in header.splitlines() if ":" in line)
    return {key.strip(): value.strip() for key, _, value in pairs}


@tool
def read_data_uri(uri: str) -> str:
    """Read the text held in a data: URI."""
    prefix = "data:text/plain;base64,"
    if not uri.startswith(prefix):
        raise ToolError("only base64 text/plain data URIs are supported")
    try:
        raw = base64.b64decode(uri[len(prefix) :], validate=True)
    except ValueError:
        raise ToolError("the payload is not base64") from None
    return raw.decode("utf-8")


@tool
def slugify(title: str, separator: Literal["-", "_"] = "-") -> str:
    """Make a URL slug from a title."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    slug = separator.join(_words(plain))
    if not slug:
        raise ValueError("the title has no letters or digits")
    return slug


@tool
def roman_value(numeral: str) -> int:
    """Read a Roman numeral."""
    values = []
    for letter in numeral.upper():
        if letter not in ROMAN:
            raise KeyError(f"{letter!r} is not a Roman digit")
        values.append(ROMAN[letter])
    following = [*values[1:], 0]
    return sum(-value if value < after else value for value, after in zip(values, following, strict=False))


@tool
def decode_attachment(payload: str) -> dict:
    """Decode a base64 text attachment."""
    try:
        return {"text": base64.b64decode(payload.encode("ascii"), validate=True).decode()}
    except (binascii.Error, UnicodeError) as error:
        return {"error": f"cannot decode the attachment: {error}"}


@tool
def common_words(text: str, top: Annotated[int, Field(ge=1)] = 3) -> list[tuple[str, int]]:
    """List the most frequent words with their counts."""
    return Counter(_words(text)).most_common()[:top]


@tool(raises=(KeyError, ValueError))
def fill_placeholders(text: str, values: dict[str, str]) -> str:
    """Replace each $placeholder in a text with its value."""
    return string.Template(text).substitute(values)


@tool
def explain_exception(name: Literal["TypeError", "AttributeError", "NameError"]) -> str:
    """Show what a common Python error looks like, for a tutorial."""
    return {
        "TypeError": "TypeError: unsupported operand type(s) for +: 'int' and 'str'",
        "AttributeError": "AttributeError: 'NoneType' object has no attribute 'strip'",
        "NameError": "NameError: name 'totl' is not defined",
    }[name]


@tool
def text_colour_for(background: str) -> str:
    """Choose black or white text for a background given as a CSS hex colour."""
    if not re.fullmatch(r"#(?:[0-9a-fA-F]{3}){1,2}", background):
        raise ToolError("give the colour in hex, like #1e90ff")
    red, green, blue = (int(background[start : start + 2], 16) for start in (1, 3, 5))
    return "black" if 0.299 * red + 0.587 * green + 0.114 * blue > 150 else "white"
