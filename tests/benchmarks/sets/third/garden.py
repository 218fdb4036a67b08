"""Allotment planning."""

import functools
import math
from dataclasses import dataclass, field

from needle import Field, ToolError, tool

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()


@dataclass(frozen=True)
class Crop:
    family: str
    spacing_cm: int
    sow: tuple[int, ...]
    months_to_harvest: int


CROPS = {
    "carrot": Crop("roots", 8, (3, 4, 5, 6), 3),
    "pea": Crop("legumes", 10, (3, 4, 5), 3),
    "kale": Crop("brassicas", 45, (4, 5, 6), 5),
    "garlic": Crop("alliums", 15, (10, 11), 8),
    "potato": Crop("roots", 35, (3, 4), 4),
    "squash": Crop("cucurbits", 90, (5,), 4),
}
ROTATION = ["legumes", "brassicas", "alliums", "roots"]


@dataclass
class Bed:
    width_cm: int
    length_cm: int

    def __post_init__(self):
        for side in (self.width_cm, self.length_cm):
            if not 30 <= side <= 5000:
                raise ValueError("Each side of a bed is between 30 cm and 50 m.")


@dataclass
class Reading:
    low: float
    high: float


@dataclass
class Plot:
    bed: Bed
    crops: list[str] = field(default_factory=list)
    picked: dict[str, float] = field(default_factory=dict)


plots: dict[str, Plot] = {}


def crop_named(name):
    crop = CROPS.get(name.lower())
    if crop is None:
        raise ValueError(f"unknown crop: {name}")
    return crop


@tool
def compost_needed(bed: Bed, depth_cm: int = Field(5, ge=1, le=60)) -> dict:
    """Litres and 40-litre bags of compost to cover a bed."""
    litres = bed.width_cm * bed.length_cm * depth_cm / 1000
    return {"litres": litres, "bags": math.ceil(litres / 40)}


@tool
def pond_radius(area_m2: float) -> float:
    """Radius in metres of a round pond with a given surface."""
    return round(math.sqrt(area_m2 / math.pi), 2)


@tool
def coldest_night(readings: list[Reading]) -> dict:
    """Find the lowest temperature in a run of daily readings."""
    coldest = math.inf
    for reading in readings:
        coldest = min(coldest, reading.low)
    return {"coldest": coldest, "frost": coldest <= 0}


@tool
def harvest_month(crop: str, sown_in: int) -> str:
    """Say when a crop will be ready.

    :param crop: name of the vegetable
    :param sown_in: month of sowing, 1 to 12
    """
    details = crop_named(crop)
    if sown_in not in details.sow:
        raise ToolError(f"Sow {crop} in months {details.sow}.")
    return f"Ready in {MONTHS[sown_in + details.months_to_harvest - 1].title()}."


@tool
def what_follows(crop: str, years: int = Field(1, ge=1, le=4)) -> list[str]:
    """Families to grow in the years after a crop."""
    place = ROTATION.index(crop_named(crop).family)
    return [ROTATION[(place + year) % len(ROTATION)] for year in range(1, years + 1)]


@tool
def row_layout(bed: Bed, crop: str) -> dict:
    """Lay out rows of a crop evenly across a bed."""
    spacing = crop_named(crop).spacing_cm
    if spacing > bed.width_cm:
        raise ToolError("The bed is too narrow for that crop.")
    rows = bed.width_cm // spacing
    gap = (bed.width_cm - spacing) / (rows - 1)
    return {"rows": rows, "gap_cm": round(gap), "plants": rows * (bed.length_cm // spacing)}


@tool
def mark_out_plot(name: str, bed: Bed, crops: list[str]) -> str:
    """Record a new plot and what grows in it.

    :raises FileExistsError: if the name is taken
    :raises ValueError: for an unknown crop
    """
    if name in plots:
        raise FileExistsError(f"There is already a plot called {name!r}.")
    for crop in crops:
        crop_named(crop)
    plots[name] = Plot(bed, [crop.lower() for crop in crops])
    return f"Plot {name!r} is marked out."


@tool
def log_harvest(plot: str, crop: str, kilos: float = Field(ge=0, le=500)) -> str:
    """Note the weight picked from a plot."""
    if plot not in plots:
        return f"Error: no plot called {plot!r}"
    if crop not in plots[plot].crops:
        return f"Error: {crop!r} does not grow there"
    picked = plots[plot].picked
    picked[crop] = picked.get(crop, 0) + kilos
    return f"{picked[crop]:.1f} kg of {crop} so far."


@tool
def season_report(plot: str) -> str:
    """Sum up what a plot has given."""
    if plot not in plots:
        raise ToolError("No such plot.")
    record = plots[plot]
    if not record.picked:
        return "Nothing picked yet."
    return "; ".join(f"{crop}: {record.picked[crop]:.1f} kg" for crop in record.crops)


@functools.lru_cache(maxsize=None)
def _panel_plans(feet):
    if feet < 0:
        return 0
    return 1 if feet == 0 else sum(_panel_plans(feet - width) for width in (3, 4, 6))


@tool
def fence_layouts(feet: int = Field(ge=0, le=120)) -> int:
    """Count the ways to fill a boundary with 3, 4 and 6 foot panels."""
    return _panel_plans(feet)


@tool
def sowing_months(crop: str) -> list[str]:
    """Months in which to sow a crop.

    Raises:
        KeyError: The crop is not in the almanac.
    """
    return [MONTHS[month - 1] for month in CROPS[crop].sow]
