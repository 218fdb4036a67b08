"""Recipe arithmetic and cellar tracking for a craft brewery."""

import math
import textwrap
from dataclasses import dataclass
from string import Template
from typing import Annotated, Literal

from needle import Field, ToolError, tool

MALTS = {"pilsner": (37, 1.7), "pale": (38, 3), "munich": (35, 9), "crystal": (34, 60), "roast": (25, 500)}
HOP_ALPHA = {"saaz": 3.5, "fuggle": 4.5, "cascade": 6.0, "citra": 12.0, "magnum": 14.0}
STYLES = {
    "pils": {"abv": (4.4, 5.2), "ibu": (22, 40)},
    "stout": {"abv": (4.0, 6.0), "ibu": (25, 45)},
    "ipa": {"abv": (5.5, 7.5), "ibu": (40, 70)},
}
PACKAGES_ML = {"can": 440, "bottle": 330, "keg": 30_000, "cask": 40_900}


@dataclass
class HopAddition:
    variety: str
    grams: float
    minutes: int = 60
    stage: Literal["boil", "whirlpool", "dry"] = "boil"


def _utilisation(gravity, minutes):
    return 1.65 * 0.000125 ** (gravity - 1) * (1 - math.exp(-0.04 * minutes)) / 4.15


@tool
def label_copy(text: str, columns: Annotated[int, Field(ge=0, le=120)] = 32, border: bool = False) -> str:
    """Wrap tasting notes to fit the back label."""
    if not border:
        return textwrap.fill(text, columns) if columns else text
    inner = (columns or 32) - 4
    return "\n".join(f"| {line.ljust(inner)} |" for line in textwrap.wrap(text, inner))


@tool
def tap_announcement(beer: str, abv: float, template: str = "Now pouring: $beer ($abv%)") -> str:
    """Write the post for a new beer on tap. The template may use $beer and $abv."""
    return Template(template).substitute(beer=beer, abv=abv)


@tool
def bitterness(additions: list[HopAddition], litres: float, gravity: float = 1.05) -> dict:
    """Estimate the IBU of a recipe by Tinseth's formula."""
    if litres < 1 or not 1 <= gravity <= 1.2:
        raise ToolError("Need at least a litre of wort, of a gravity from 1.000 to 1.200.")
    shares = []
    for hop in additions:
        if hop.variety.lower() not in HOP_ALPHA:
            raise ToolError(f"We stock {', '.join(HOP_ALPHA)}.")
        if not (0 < hop.grams <= 50_000 and 0 <= hop.minutes <= 120):
            raise ToolError("An addition is up to 50 kg, for up to 120 minutes.")
        if hop.stage != "dry":
            minutes = hop.minutes if hop.stage == "boil" else hop.minutes / 4
            acids = HOP_ALPHA[hop.variety.lower()] * hop.grams * 10 / litres
            shares.append(round(acids * _utilisation(gravity, minutes), 1))
    by_addition = [f"{hop.variety}: {ibu}" for hop, ibu in zip(additions, shares, strict=True)]
    return {"ibu": sum(shares), "by_addition": by_addition}


@tool
def grist_percentages(grist_kg: dict[str, float]) -> dict[str, int]:
    """Each malt's share of the grist in whole percent, from kilograms by malt, e.g. {"pale": 4.5}."""
    unknown = sorted(set(grist_kg) - set(MALTS))
    if unknown or not grist_kg:
        raise ToolError(f"Choose malts from {', '.join(MALTS)}.")
    if min(grist_kg.values()) <= 0:
        raise ToolError("Weights must be above zero.")
    total = sum(grist_kg.values())
    shares = {malt: round(100 * kg / total) for malt, kg in grist_kg.items()}
    assert sum(shares.values()) == 100
    return shares


@tool
def style_check(style: str, abv: float, ibu: int) -> str:
    """Say whether a beer fits the competition guidelines for a style."""
    guide = STYLES.get(style.strip().lower())
    if not guide:
        return f"Error: no guidelines for {style}"
    try:
        notes = []
        if not guide["abv"][0] <= abv <= guide["abv"][1]:
            return "Out of style: the strength should be {} to {}%.".format(*guide["abv"])
        if ibu < guide["ibu"][0]:
            notes.append("could be more bitter")
        if ibu > guide["ibu"][1]:
            notes.append("too bitter by " + (ibu - guide["ibu"][1]) + " IBU")
        return "; ".join(notes) or "True to style."
    except Exception as e:
        return f"Error: {e}"


@tool
def alcohol_by_volume(original_gravity: float, final_gravity: float) -> dict[str, float]:
    """Strength and apparent attenuation from two hydrometer readings, such as 1.050 and 1.010."""
    if not 1.001 <= original_gravity <= 1.2:
        raise ToolError("The original gravity must be from 1.001 to 1.200.")
    if not 0.98 <= final_gravity <= original_gravity:
        raise ToolError("The final gravity must be from 0.980 up to the original gravity.")
    drop = original_gravity - final_gravity
    return {"abv": round(drop * 131.25, 1), "attenuation": round(100 * drop / (original_gravity - 1))}


@tool
def packaging_run(litres: Annotated[float, Field(ge=0, le=1e5)], package: str) -> dict:
    """How many cans, bottles, kegs or casks a batch fills."""
    if package not in PACKAGES_ML:
        raise KeyError(f"package must be one of {list(PACKAGES_ML)}")
    units, left = divmod(round(litres * 1000), PACKAGES_ML[package])
    return {"units": units, "left_ml": left}


@tool
def yeast_steps(have_billion: float, need_billion: float) -> list[float]:
    """Plan a yeast starter: the cell count after each step, each one tripling the last."""
    if have_billion < 0.01:
        raise ToolError("Start with at least 0.01 billion cells.")
    if need_billion > 1e7:
        raise ToolError("Buy a pitch of that size instead.")
    steps = []
    while have_billion < need_billion:
        have_billion *= 3
        steps.append(round(have_billion, 2))
    return steps


class Cellar:
    """What is in each fermenter."""

    def __init__(self, tanks=("FV1", "FV2", "FV3")):
        self._tanks = dict.fromkeys(tanks)

    def _contents(self, tank):
        if tank not in self._tanks:
            raise ToolError(f"The tanks are {', '.join(self._tanks)}.")
        return self._tanks[tank]

    @tool
    def fill_tank(self, tank: str, beer: str, litres: Annotated[int, Field(ge=50, le=2000)]) -> dict:
        """Run a fresh batch into an empty fermenter."""
        if self._contents(tank):
            raise ToolError(f"{tank} is in use.")
        self._tanks[tank] = {"beer": beer, "litres": litres, "gravities": []}
        return {"tank": tank, "beer": beer}

    @tool
    def rack_tank(self, tank: str, into: str) -> dict:
        """Move a beer off its yeast into an empty fermenter."""
        batch = self._contents(tank)
        if not batch or self._contents(into):
            raise ToolError("Rack from a full tank into an empty one.")
        self._tanks[into] = {"beer": batch["beer"], "litres": batch["litres"] * 95 // 100}
        self._tanks[tank] = None
        return {"tank": into, "litres": self._tanks[into]["litres"]}

    @tool
    def empty_tank(self, tank: str) -> str:
        """Send whatever a fermenter holds to packaging."""
        batch = self._contents(tank)
        self._tanks[tank] = None
        return f"Packaged {batch['litres']} l of {batch['beer']}" if batch else f"{tank} was empty"

    @tool
    def record_gravity(self, tank: str, gravity: Annotated[float, Field(ge=0.98, le=1.2)]) -> dict:
        """Note a hydrometer reading and say whether fermentation has stopped."""
        batch = self._contents(tank)
        if not batch:
            raise ToolError(f"{tank} is empty.")
        readings = batch["gravities"]
        readings.append(gravity)
        return {"stable": len(readings) >= 3 and len(set(readings[-3:])) == 1}


cellar = Cellar()
TOOLS = [cellar.fill_tank, cellar.rack_tank, cellar.empty_tank, cellar.record_gravity]
