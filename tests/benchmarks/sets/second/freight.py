"""Tools for a freight forwarder's booking desk."""

from __future__ import annotations

import itertools
import math
import re
import string
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from needle import Field, ToolError, tool

PORTS = {
    "NLRTM": {"name": "Rotterdam", "region": "europe", "free_days": 5},
    "DEHAM": {"name": "Hamburg", "region": "europe", "free_days": 4},
    "SGSIN": {"name": "Singapore", "region": "asia", "free_days": 3},
    "CNSHA": {"name": "Shanghai", "region": "asia", "free_days": 7},
    "USLAX": {"name": "Los Angeles", "region": "americas", "free_days": 4},
    "ZADUR": {"name": "Durban", "region": "africa", "free_days": 3},
}
LANE_DAYS = {
    ("asia", "europe"): 30,
    ("americas", "asia"): 17,
    ("americas", "europe"): 24,
    ("africa", "europe"): 21,
    ("africa", "asia"): 16,
}
DUTY_BY_CHAPTER = {"09": 0.075, "22": "0.12", "61": 0.12, "64": 0.17, "84": 0.017, "85": 0.02, "95": 0.047}
INCOTERMS = {"EXW": "buyer", "FCA": "buyer", "FOB": "buyer", "CIF": "seller", "DAP": "seller"}
LETTER_VALUE = dict(zip(string.ascii_uppercase, (n for n in range(10, 39) if n % 11), strict=True))


class Parcel(TypedDict):
    weight_kg: float
    description: NotRequired[str]
    fragile: NotRequired[bool]


@dataclass
class Carton:
    length_cm: Annotated[int, Field(ge=1, le=300)]
    width_cm: Annotated[int, Field(ge=1, le=300)]
    height_cm: Annotated[int, Field(ge=1, le=300)]


@dataclass
class Load:
    destination: str
    pallets: list[int] = field(default_factory=list)
    seal: str | None = None


def _port(code: str) -> dict[str, Any]:
    port = PORTS.get(code.strip().upper())
    if not port:
        raise ToolError(f"Unknown port. We serve {', '.join(PORTS)}.")
    return port


def _check_digit(serial: str) -> int:
    values = (LETTER_VALUE[c] if c.isalpha() else int(c) for c in serial)
    return sum(value << place for place, value in enumerate(values)) % 11 % 10


@tool
def packing_list(parcels: list[Parcel]) -> list[str]:
    """Format the lines of a packing list."""
    lines = []
    for number, parcel in enumerate(parcels, 1):
        line = f"{number}. {parcel.get('description', 'General cargo')}, {parcel['weight_kg']:g} kg"
        if parcel.get("fragile"):
            line += f" - handle {parcel['description'].lower()} with care"
        lines.append(line)
    return lines


@tool
def cartons_per_pallet(carton: Carton, count: Annotated[int, Field(ge=1, le=10_000)]) -> dict[str, int]:
    """Work out how many Euro pallets (120 x 80 cm) a number of identical cartons needs."""
    per_layer = max(
        (120 // carton.length_cm) * (80 // carton.width_cm),
        (120 // carton.width_cm) * (80 // carton.length_cm),
    )
    per_pallet = per_layer * max(1, 180 // carton.height_cm)
    return {"per_pallet": per_pallet, "pallets": math.ceil(count / per_pallet)}


@tool
def sailing_days(origin: str, destination: str) -> int:
    """Typical days at sea between two ports, given as UN/LOCODEs like NLRTM."""
    start, end = _port(origin), _port(destination)
    if start is end:
        raise ToolError("Origin and destination are the same port.")
    if start["region"] == end["region"]:
        return 4
    first, second = sorted((start["region"], end["region"]))
    return LANE_DAYS[first, second]


@tool
def import_duty(hs_code: str, customs_value: float) -> dict:
    """Estimate import duty for a tariff code (six digits, as in 6109.10)."""
    digits = hs_code.replace(".", "")
    if not re.fullmatch(r"[0-9]{6}", digits):
        return {"error": "An HS code has six digits."}
    if digits[:2] not in DUTY_BY_CHAPTER:
        return {"error": f"We do not clear goods of chapter {digits[:2]}."}
    if customs_value <= 150:
        return {"duty": 0.0, "relief": "low value"}
    return {"duty": round(customs_value * DUTY_BY_CHAPTER[digits[:2]], 2)}


@tool
def demurrage_charge(port: str, days_on_quay: int, equipment: Literal["dry", "reefer"] = "dry") -> int:
    """Demurrage in whole dollars for a container left on the quay."""
    free_days = _port(port)["free_days"]
    if not 0 <= days_on_quay <= 120:
        raise ToolError("Days on the quay must be from 0 to 120.")
    late = max(0, days_on_quay - free_days)
    charge = 75 * min(late, 7) + 150 * max(0, late - 7)
    if equipment == "reefer":
        charge *= 1.5
    return charge


@tool
def verify_container(number: str) -> dict:
    """Check an ISO 6346 container number, for example CSQU3054383."""
    number = number.replace(" ", "").upper()
    if not re.fullmatch(r"[A-Z]{3}[UJZ][0-9]{7}", number):
        return {"success": False, "message": "Expected four letters and seven digits."}
    expected = _check_digit(number[:10])
    if expected != int(number[10]):
        return {"success": False, "message": f"The check digit should be {expected}."}
    return {"success": True, "owner": number[:3]}


@tool(raises=(KeyError,))
def who_pays_freight(incoterm: str) -> str:
    """Say who pays the main carriage under an Incoterm such as FOB."""
    return INCOTERMS[incoterm.upper()]


@tool
def chargeable_weight(
    cartons: Annotated[list[Carton], Field(min_items=1)],
    gross_kg: Annotated[float, Field(ge=0.1, le=30_000)],
    mode: Literal["air", "courier", "road"] = "air",
) -> dict[str, float]:
    """The greater of gross and volumetric weight."""
    divisor = {"air": 6000, "courier": 5000, "road": 3000}[mode]
    volumes = [c.length_cm * c.width_cm * c.height_cm for c in cartons]
    volumetric = sum(volumes) / divisor
    return {"kg": round(max(gross_kg, volumetric), 1), "largest_share": max(volumes) / sum(volumes)}


class Dock:
    """The loading dock: trailers are opened, loaded, sealed and sent."""

    def __init__(self) -> None:
        self._numbers = itertools.count(4101)
        self._loads: dict[str, Load] = {}

    def _load(self, load_ref: str) -> Load:
        if load_ref not in self._loads:
            raise ToolError("No such load.")
        return self._loads[load_ref]

    @tool
    def open_load(self, port: str) -> dict[str, str]:
        """Start loading a trailer bound for a port (UN/LOCODE)."""
        name = _port(port)["name"]
        load_ref = f"LD{next(self._numbers)}"
        self._loads[load_ref] = Load(name)
        return {"load_ref": load_ref, "destination": name}

    @tool
    def stow_pallet(self, load_ref: str, weight_kg: Annotated[int, Field(ge=1, le=1500)]) -> int:
        """Put a pallet on a trailer. Returns the number of pallets aboard."""
        load = self._load(load_ref)
        if load.seal:
            raise ToolError("The trailer is sealed.")
        if len(load.pallets) == 33:
            raise ToolError("The trailer is full.")
        load.pallets.append(weight_kg)
        return len(load.pallets)

    @tool
    def seal_load(self, load_ref: str) -> str:
        """Seal a trailer and return the number of the seal."""
        load = self._load(load_ref)
        load.seal = load.seal or f"sl-{next(self._numbers)}"
        return load.seal

    @tool
    def consignment_note(self, load_ref: str) -> str:
        """Write the driver's consignment note."""
        load = self._load(load_ref)
        if not load.pallets:
            raise ToolError("Nothing has been loaded yet.")
        cargo = f"{len(load.pallets)} pallets, {sum(load.pallets)} kg"
        return f"To {load.destination}: {cargo}, seal {load.seal.upper()}"


dock = Dock()
TOOLS = [dock.open_load, dock.stow_pallet, dock.seal_load, dock.consignment_note]
