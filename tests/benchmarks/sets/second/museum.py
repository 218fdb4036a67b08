"""Collection management for a local museum."""

import json
import re
import sqlite3
import unicodedata
from contextlib import closing
from typing import Annotated, Any, Literal
from xml.etree import ElementTree

from needle import Field, ToolError, tool

OBJECTS = [
    ("1921.4.1", "Bronze age axe head", "bronze", -1200, 900),
    ("1954.12.3", "Portrait of a miller", "oil on canvas", 1788, 42_000),
    ("1987.2.16", "Lace christening gown", "textile", 1865, 1_500),
    ("2003.7.2", "Ship's chronometer", "brass", 1902, 6_800),
    ("2016.1.9", "Carved bench end", "oak", None, 2_200),
]
LUX_LIMIT = {"textile": 50, "paper": 50, "oil on canvas": 200, "oak": 200}
NUMERALS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
ACCESSION = re.compile(r"[0-9]{4}\.[0-9]{1,3}\.[0-9]{1,3}")

_locations: dict[str, str | None] = {"building": None}


def _database() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.execute("create table objects (number, title, material, year, value)")
    db.executemany("insert into objects values (?, ?, ?, ?, ?)", OBJECTS)
    return db


def _object(number: str) -> tuple:
    if not ACCESSION.fullmatch(number):
        raise ToolError("An accession number looks like 1954.12.3.")
    for row in OBJECTS:
        if row[0] == number:
            return row
    raise ToolError(f"Nothing is catalogued as {number}.")


@tool
def search_collection(words: Annotated[str, Field(max_length=60)]) -> list[dict]:
    """Find objects whose title holds some words."""
    with closing(_database()) as db:
        db.execute("create virtual table titles using fts5(number, title)")
        db.execute("insert into titles select number, title from objects")
        rows = db.execute("select number, title from titles where titles match ?", (words,)).fetchall()
    return [{"number": number, "title": title} for number, title in rows]


@tool
def scan_file_name(title: str, page: Annotated[int, Field(ge=1, le=9999)] = 1) -> str:
    """Suggest a plain file name for the scan of a document."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", title) if not unicodedata.combining(c))
    stem = re.sub(r"\W+", "-", letters).strip("-").lower().encode("ascii")[:48]
    return f"{stem.decode() or 'untitled'}-{page:04}.tif"


@tool
def gallery_order(numbers: list[str], by: Literal["title", "date"] = "title") -> list[str]:
    """Put objects, given by accession number, in order for a display case."""
    if not numbers:
        raise ToolError("Name at least one object.")
    rows = [_object(number) for number in numbers]
    rows.sort(key=lambda row: row[1] if by == "title" else row[3])
    return [row[1] for row in rows]


@tool
def read_catalogue_xml(record: str) -> dict[str, str]:
    """Read a record from another museum, like <object><title>Jug</title><maker>Leach</maker></object>."""
    if "<!" in record or "<?" in record:
        raise ToolError("Send the bare element, with no declarations.")
    try:
        root = ElementTree.fromstring(record)
    except ElementTree.ParseError as error:
        raise ToolError(f"The XML is not well formed: {error}") from error
    if root.tag != "object":
        raise ToolError("The root element must be <object>.")
    return {child.tag: child.text.strip() for child in root}


@tool
def light_allowance(number: str, lux: Annotated[int, Field(ge=1, le=2000)]) -> dict[str, float]:
    """How many hours a year an object may be lit at some brightness."""
    material = _object(number)[2]
    limit = LUX_LIMIT.get(material, float("inf"))
    if lux > limit:
        raise ToolError(f"Too bright for {material}: the limit is {limit} lux.")
    return {"hours_a_year": limit * 3000 / lux}


@tool
def roman_year(inscription: str) -> int:
    """Read a year in Roman numerals, such as MDCCLXXXVIII."""
    values = []
    for letter in inscription.upper().replace(".", "").replace(" ", ""):
        if letter not in NUMERALS:
            raise ValueError(f"{letter!r} is not a Roman numeral")
        values.append(NUMERALS[letter])
    if not values:
        raise ValueError("the inscription is empty")
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))


@tool
def objects_made_of(material: str, order: Literal["year", "value", "title"] = "title") -> list[str]:
    """List the titles of the objects in a material."""
    with closing(_database()) as db:
        query = f"select title from objects where instr(material, ?) order by {order}"
        return [title for (title,) in db.execute(query, (material.lower(),))]


@tool
def insured_total(values: list[int | float | str | None]) -> dict[str, Any]:
    """Add up valuations copied from old index cards, passing over those that are not amounts."""
    total, skipped = 0, []
    for position, value in enumerate(values):
        try:
            pounds = int(float(value))
        except (TypeError, ValueError, OverflowError):
            skipped.append(position)
        else:
            if 0 <= pounds <= 10**9:
                total += pounds
            else:
                skipped.append(position)
    return {"total": total, "skipped": skipped}


@tool
def missing_fields(record_json: Annotated[str, Field(max_length=400)]) -> dict:
    """List what a catalogue record, given as a JSON object, still lacks."""
    try:
        record = json.loads(record_json)
    except json.JSONDecodeError as error:
        return {"error": f"JSONDecodeError: {error}"}
    if not isinstance(record, dict):
        raise TypeError(f"the record must be an object, not {type(record).__name__}")
    return {"missing": [key for key in ("title", "material", "source") if not record.get(key)]}


@tool
def add_location(name: Annotated[str, Field(min_length=1)], inside: str = "building") -> dict:
    """Register a room, cabinet, shelf or box inside another location."""
    if name in _locations:
        raise ToolError(f"{name} is registered already.")
    if inside not in _locations:
        raise ToolError(f"{inside} is not a known location.")
    _locations[name] = inside
    return {"name": name, "inside": inside}


@tool
def move_location(name: str, inside: str) -> dict:
    """Move a cabinet, shelf or box, and say how deep in the store it now lies."""
    if name not in _locations or inside not in _locations:
        raise ToolError("Both locations must be registered.")
    if name in (inside, "building"):
        raise ToolError("That move is not possible.")
    _locations[name] = inside
    depth, place = 0, name
    while _locations[place] is not None:
        place = _locations[place]
        depth += 1
    return {"name": name, "depth": depth}
