"""Field work, weather and herd records for a mixed farm."""

import enum
import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from needle import Field, ToolError, tool


class Soil(enum.Enum):
    SAND = "sand"
    LOAM = "loam"
    SILT = "silt"
    CLAY = "clay"
    PEAT = "peat"


@dataclass
class DayWeather:
    low_c: Annotated[float, Field(ge=-60, le=60)]
    high_c: Annotated[float, Field(ge=-60, le=60)]
    rain_mm: Annotated[float, Field(ge=0, le=500)] | None = None


CROPS = {
    "wheat": {"family": "grass", "base_c": 0, "nitrogen": 190, "dry_moisture": 14.5},
    "barley": {"family": "grass", "base_c": 0, "nitrogen": 140, "dry_moisture": 14.5},
    "maize": {"family": "grass", "base_c": 10, "nitrogen": 150, "dry_moisture": 15.5},
    "canola": {"family": "brassica", "base_c": 5, "nitrogen": 200, "dry_moisture": 9.0},
    "beans": {"family": "legume", "base_c": 4, "nitrogen": None, "dry_moisture": 15.0},
}
WATER_MM_PER_M = {Soil.SAND: 70, Soil.LOAM: 170, Soil.SILT: 200, Soil.CLAY: 150, Soil.PEAT: 300}
GESTATION_DAYS = {"cow": 283, "ewe": 147, "sow": 114, "doe": 150}
HECTARES = {"ha": 1.0, "acre": 0.404686, "m2": 0.0001, "km2": 100.0}

HERD: dict[str, dict] = {}


def _crop(name: str) -> dict:
    key = name.strip().lower()
    if key not in CROPS:
        raise LookupError(f"We keep no figures for {name!r}.")
    return CROPS[key]


@tool
def rainfall_summary(days: list[DayWeather]) -> dict:
    """Total rain and the number of frosts over some days."""
    return {
        "rain_mm": sum(day.rain_mm for day in days),
        "frosts": sum(day.low_c < 0 for day in days),
    }


@tool
def reference_evaporation(day: DayWeather, radiation_mm: Annotated[float, Field(ge=0, le=20)] = 12) -> float:
    """Daily reference evapotranspiration in mm, after Hargreaves."""
    mean = (day.low_c + day.high_c) / 2
    return 0.0023 * radiation_mm * (mean + 17.8) * (day.high_c - day.low_c) ** 0.5


@tool
def fertiliser_order(crop: str, hectares: float, grade: str) -> str:
    """Work out how much fertiliser to order to meet a crop's nitrogen need.

    Parameters
    ----------
    crop : str
        What is sown.
    hectares : float
        Area of the field.
    grade : str
        N-P-K percentages on the bag, e.g. "20-10-10".
    """
    figures = _crop(crop)
    shares = grade.split("-")
    if len(shares) != 3 or not all(s.isascii() and s.isdigit() and len(s) < 3 for s in shares):
        raise ToolError("A grade is three percentages joined by hyphens.")
    if int(shares[0]) == 0:
        raise ToolError("That product holds no nitrogen.")
    if not 0 < hectares <= 5000:
        raise ToolError("The area must be above 0 and at most 5000 ha.")
    try:
        tonnes = figures["nitrogen"] * hectares / int(shares[0]) / 10
        return f"Order {tonnes:.2f} t of {grade}."
    except Exception as problem:
        return f"Could not work out the order: {problem}"


@tool
def rotation_advice(history: list[str]) -> str:
    """Comment on a field's rotation.

    Parameters
    ----------
    history : list of str
        Crops of past seasons, the oldest first.
    """
    if len(history) < 2:
        raise ToolError("Give at least two seasons.")
    families = [_crop(name)["family"] for name in history]
    if families[-1] == "legume":
        advice = "Follow with wheat to use the nitrogen."
    elif families[-1] == "grass":
        advice = "Take a break crop." if families[-2] == "grass" else "A second cereal is possible."
    elif "brassica" in families[-4:-1]:
        advice = "Clubroot risk: no brassicas for four years."
    return advice


@tool
def drying_plan(crop: str, moisture_pct: float, points_per_pass: float = 3.0) -> dict:
    """Count the passes through the grain dryer until a crop is safe to store.

    Parameters
    ----------
    crop : str
        The harvested crop.
    moisture_pct : float
        Moisture at intake.
    points_per_pass : float
        Percentage points of moisture that one pass takes off.
    """
    target = _crop(crop)["dry_moisture"]
    if not 5 <= moisture_pct <= 40:
        raise ToolError("Moisture must be from 5 to 40 percent.")
    if points_per_pass < 0 or points_per_pass > 6:
        raise ToolError("The dryer takes off at most 6 points a pass.")
    passes = 0
    while moisture_pct > target:
        moisture_pct -= points_per_pass
        passes += 1
    return {"passes": passes, "final_pct": round(moisture_pct, 1)}


@tool
def growing_degree_days(crop: str, days: list[DayWeather]) -> float:
    """Heat that a crop has accumulated over some days."""
    base = _crop(crop)["base_c"]
    return math.fsum(max(0.0, (day.low_c + day.high_c) / 2 - base) for day in days)


@tool
def irrigation_interval(
    soil: Soil,
    root_depth_cm: Annotated[int, Field(ge=5, le=200)],
    daily_use_mm: Annotated[float, Field(ge=0, le=15)],
) -> int | None:
    """Days between waterings, or null when the crop uses next to no water."""
    if daily_use_mm < 0.05:
        return None
    reserve = WATER_MM_PER_M[soil] * root_depth_cm / 200
    return max(1, int(reserve / daily_use_mm))


@tool
def birth_due(animal: str, served_on: date) -> date:
    """The day on which a cow, ewe, sow or doe is due."""
    try:
        return served_on + timedelta(days=GESTATION_DAYS[animal.lower()])
    except KeyError:
        raise ValueError(f"animal must be one of {sorted(GESTATION_DAYS)}") from None
    except OverflowError:
        raise ValueError("that date is too far ahead") from None


@tool
def convert_area(amount: float, from_unit: str, to_unit: str = "ha") -> str:
    """Convert an area between ha, acre, m2 and km2."""
    for unit in (from_unit, to_unit):
        if unit not in HECTARES:
            return f"Error: unknown unit {unit!r}"
    return f"{amount * HECTARES[from_unit] / HECTARES[to_unit]:.4g} {to_unit}"


@tool
def tag_animal(breed: str) -> dict:
    """Enter a new animal in the herd book and issue its ear tag."""
    tag = f"UK{700_001 + len(HERD)}"
    HERD[tag] = {"breed": breed, "weights": []}
    return {"ear_tag": tag}


@tool
def weigh_animal(ear_tag: str, day: date, kg: Annotated[float, Field(ge=1, le=1500)]) -> dict:
    """Record a weighing."""
    if ear_tag not in HERD:
        raise ToolError("That tag is not in the herd book.")
    HERD[ear_tag]["weights"].append((day, kg))
    return {"ear_tag": ear_tag, "weighings": len(HERD[ear_tag]["weights"])}


@tool
def daily_gain(ear_tag: str) -> float:
    """An animal's average gain in kg a day, from its first weighing to its last."""
    if ear_tag not in HERD:
        raise ToolError("That tag is not in the herd book.")
    weights = sorted(HERD[ear_tag]["weights"])
    if len(weights) < 2:
        raise ToolError("The animal must be weighed twice first.")
    (first_day, first_kg), (last_day, last_kg) = weights[0], weights[-1]
    return round((last_kg - first_kg) / (last_day - first_day).days, 3)
