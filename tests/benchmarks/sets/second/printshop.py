"""Quoting and job handling for a print shop."""

import colorsys
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypedDict

from needle import Field, ToolError, tool

SHEETS_MM = {"A3": (297, 420), "A4": (210, 297), "A5": (148, 210), "SRA3": (320, 450), "letter": (216, 279)}
STOCK_MICRONS = {"bond": 100, "silk": 115, "cartridge": 170, "card": 350}
PRICE_BREAKS = [(1000, 4), (250, 6), (50, 9), (1, 14)]
COIL_SIZES_MM = (6, 8, 10, 12, 16, 20, 25, 32)


class Finishing(TypedDict, total=False):
    laminate: Literal["matt", "gloss"]
    folds: Annotated[int, Field(ge=0, le=4)]
    rush: bool


class Quote(TypedDict):
    pence: int
    days: int


@dataclass
class Job:
    title: str
    copies: int
    proofs: list[str] = field(default_factory=list)


_jobs: dict[int, Job] = {}


def _ranges(selection: str) -> Iterator[tuple[int, int]]:
    for part in selection.split(","):
        match = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part.strip())
        if not match:
            raise ToolError(f"Cannot read {part!r}: write pages like 1-4,7.")
        yield int(match[1]), int(match[2] or match[1])


def _sheet(size: str) -> tuple[int, int]:
    if size not in SHEETS_MM:
        raise ToolError(f"Sheet sizes: {', '.join(SHEETS_MM)}")
    return SHEETS_MM[size]


def _job(job_number: int) -> Job:
    if job := _jobs.get(job_number):
        return job
    raise ToolError(f"There is no job {job_number}.")


@tool
def cutter_program(cuts_mm: list[Annotated[int, Field(ge=1)]]) -> str:
    """Encode back-gauge positions as the hex string that the guillotine's panel takes."""
    return b"".join(struct.pack(">H", position * 10) for position in cuts_mm).hex()


@tool
def quote_flyers(
    copies: Annotated[int, Field(ge=1, le=100_000)], finishing: Finishing | None = None
) -> Quote:
    """Price a run of A5 flyers."""
    options = finishing or {}
    each = next(pence for least, pence in PRICE_BREAKS if copies >= least)
    each += options.get("folds", 0) + (5 if "laminate" in options else 0)
    if options.get("rush"):
        return {"pence": copies * each * 2, "days": 1 if "laminate" not in options else "1-2"}
    return {"pence": copies * each, "days": 4}


@tool
def selection_summary(selection: str, page_count: Annotated[int, Field(ge=1, le=2000)]) -> dict:
    """Check a page selection such as "1-4,7" against a document."""
    pages: set[int] = set()
    for first, last in _ranges(selection):
        if first < 1 or last > page_count:
            raise ToolError(f"The document has pages 1 to {page_count}.")
        pages.update(range(first, last + 1))
    ordered = sorted(pages)
    return {"pages": len(ordered), "first": ordered[0], "last": ordered[-1]}


@tool
def hex_to_cmyk(colour: str) -> dict[str, int]:
    """Convert a screen colour like #1E90FF to rough CMYK percentages."""
    if not re.fullmatch(r"#[0-9A-Fa-f]{6}", colour):
        raise ToolError("A colour is # and six hexadecimal digits.")
    rgb = [channel / 255 for channel in bytes.fromhex(colour[1:])]
    black = 1 - max(rgb)
    inks = [(1 - channel - black) / (1 - black) for channel in rgb]
    return {ink: round(100 * share) for ink, share in zip("cmyk", [*inks, black], strict=True)}


@tool
def binding_spec(pages: int, stock: str, binding: Literal["stapled", "coil", "perfect"]) -> str:
    """Specify the binding of a book.

    Args:
        pages: Number of printed pages, a multiple of four.
        stock: The paper for the inside pages.
        binding: How the book is held together.
    """
    if stock not in STOCK_MICRONS:
        raise ToolError("We do not carry that paper.")
    if not 8 <= pages <= 800 or pages % 4:
        raise ToolError("A book has 8 to 800 pages, in fours.")
    spine = pages / 2 * STOCK_MICRONS[stock] / 1000
    match binding:
        case "stapled" if spine > 5:
            raise ToolError("Too thick to staple.")
        case "stapled":
            return "Two staples on the fold"
        case "coil":
            return f"{next(size for size in COIL_SIZES_MM if size >= spine + 2)} mm coil"
        case _:
            return f"Glued, with a spine of {spine:.1f} mm"


@tool
def items_per_sheet(size: str, width_mm: float, height_mm: float, bleed_mm: float = 3) -> int:
    """How many items fit on a sheet, such as SRA3, turned whichever way is better."""
    across, down = _sheet(size)
    if min(width_mm, height_mm) < 5 or bleed_mm < 0:
        raise ToolError("Items are at least 5 mm each way, and bleed cannot be negative.")
    w, h = width_mm + 2 * bleed_mm, height_mm + 2 * bleed_mm
    return int(max((across // w) * (down // h), (across // h) * (down // w)))


@tool
def booklet_order(pages: Annotated[int, Field(ge=1, le=96)]) -> list[tuple[int | None, int | None]]:
    """The pairs of pages on each side of a folded booklet's sheets; null is a blank."""
    padded = [*range(1, pages + 1), *[None] * (-pages % 4)]
    pairs = [(padded[-1 - i], padded[i]) for i in range(len(padded) // 2)]
    return [pair[::-1] if i % 2 else pair for i, pair in enumerate(pairs)]


@tool
def tint_of(colour: Annotated[str, Field(pattern="^#[0-9A-Fa-f]{6}$")], lighten: float = 0.5) -> str:
    """A lighter tint of a colour: 0 leaves it alone and 1 gives white."""
    hue, light, saturation = colorsys.rgb_to_hls(*(int(colour[i : i + 2], 16) / 255 for i in (1, 3, 5)))
    light += (1 - light) * min(1.0, max(0.0, lighten))
    return "#" + "".join(f"{round(255 * c):02X}" for c in colorsys.hls_to_rgb(hue, light, saturation))


@tool
def image_resolution(pixels_wide: int, pixels_high: int, size: str = "A4") -> dict:
    """Whether a picture is sharp enough to fill a sheet."""
    short, long = _sheet(size)
    low, high = sorted((pixels_wide, pixels_high))
    if low < 1:
        raise ValueError("a picture is at least one pixel each way")
    dpi = math.floor(25.4 * min(low / short, high / long))
    return {"dpi": dpi, "sharp": dpi >= 240, "error": None}


@tool
def open_job(title: str, copies: Annotated[int, Field(ge=1, le=100_000)]) -> dict:
    """Open a job ticket."""
    number = 52_000 + len(_jobs)
    _jobs[number] = Job(title, copies)
    return {"job_number": number}


@tool
def send_proof(job_number: int, note: str = "") -> dict:
    """Record that a proof went to the customer. The first two are free."""
    job = _job(job_number)
    job.proofs.append(note)
    receipt = {"job": job.title, "proof": len(job.proofs)}
    if len(job.proofs) > 2:
        receipt["charge_pence"] = 500 + job.quantity // 100
    return receipt
