"""Flights, parcels and places."""

import asyncio
import math
import re
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Literal

from needle import Field, ToolError, tool

AIRPORTS = {
    "LHR": {"city": "London", "position": (51.47, -0.45), "lounges": ["Galleries", "Plaza"]},
    "JFK": {"city": "New York", "position": (40.64, -73.78), "lounges": ["Greenwich"]},
    "NRT": {"city": "Tokyo", "position": (35.77, 140.39), "lounges": ["Sakura"]},
    "SYD": {"city": "Sydney", "position": (-33.95, 151.18), "lounges": ["The House"]},
    "INV": {"city": "Inverness", "position": (57.54, -4.05), "lounges": []},
}
COMPASS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"]
SEAT_KINDS = {"A": "window", "B": "middle", "C": "aisle", "D": "aisle", "E": "middle", "F": "window"}
METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "ft": 0.3048, "nmi": 1852.0}


class Cabin(Enum):
    ECONOMY = "economy"
    PREMIUM = "premium"
    BUSINESS = "business"
    FIRST = "first"


BAGGAGE_KG = {Cabin.ECONOMY: 23, Cabin.BUSINESS: 64, Cabin.FIRST: 96}


@dataclass
class Parcel:
    weight_kg: Annotated[float, Field(gt=0, le=100)]
    fragile: bool = False
    declared_value: Annotated[int, Field(ge=0, le=100_000)] | None = None


@dataclass
class Leg:
    origin: str
    destination: str


class Forecast:
    def __init__(self, city, day):
        self.city = city
        self.high = 12 + (len(city) * 3 + day) % 15


def _airport(code):
    try:
        return AIRPORTS[code.upper()]
    except KeyError:
        raise ToolError(f"unknown airport {code!r}; use an IATA code") from None


def _kilometres(first, second):
    lat1, lon1, lat2, lon2 = map(math.radians, (*first, *second))
    chord = (
        math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    )
    return 12742 * math.asin(math.sqrt(min(1.0, max(0.0, chord))))


@tool
def baggage_allowance(cabin: Cabin, frequent_flyer: bool = False) -> int:
    """Give the checked baggage allowance in kilograms."""
    return BAGGAGE_KG[cabin] + (10 if frequent_flyer else 0)


@tool
def compass_point(bearing: Annotated[float, Field(ge=0, lt=360)]) -> str:
    """Name the compass point nearest to a bearing in degrees."""
    return COMPASS[round(bearing / 45)]


@tool
async def city_forecast(city: str, include_outlook: bool = False) -> dict:
    """Give today's expected high for a city, and optionally the days after."""
    await asyncio.sleep(0)
    report = {"city": city, "high": Forecast(city, 0).high}
    if include_outlook:
        report["outlook"] = [Forecast(city, day) for day in (1, 2, 3)]
    return report


@tool
def best_lounge(airport: str) -> str:
    """Recommend a lounge at an airport, given its IATA code."""
    return next(iter(_airport(airport)["lounges"]))


@tool
def seat_kind(seat: str) -> str:
    """Tell whether a seat such as 14C is by the window, in the middle or on the aisle."""
    match = re.fullmatch(r"([1-9][0-9]?)([A-K])", seat.upper())
    if not match:
        raise ToolError("a seat is a row number and a letter")
    return SEAT_KINDS.get(match[2])


@tool
def parcel_quote(parcel: Parcel, postcode: str, service: Literal["ground", "air"] = "ground") -> dict:
    """Quote for sending a parcel to a five-digit postcode."""
    if not re.fullmatch(r"[0-9]{5}", postcode):
        raise ToolError("the postcode must be five digits")
    try:
        price = 4.5 + parcel.weight_kg * (2.4 if service == "air" else 0.8)
        if parcel.fragile and service == "air":
            price += parcel.declared_value * 0.02
    except Exception as error:
        raise ToolError(f"could not price the parcel: {error}") from error
    return {"price": round(price, 2), "zone": int(postcode[0])}


@tool
def itinerary_summary(legs: Annotated[list[Leg], Field(min_items=1, max_items=6)]) -> dict:
    """Total the distance of a journey whose legs are given by IATA codes."""
    total = 0.0
    for index, leg in enumerate(legs):
        total += _kilometres(_airport(leg.origin)["position"], _airport(leg.destination)["position"])
        if index:
            assert leg.origin.upper() == legs[index - 1].destination.upper()
    return {"legs": len(legs), "kilometres": round(total)}


@tool
def flight_distance(origin: str, destination: str) -> int:
    """Give the distance in kilometres between two airports."""
    return round(_kilometres(_airport(origin)["position"], _airport(destination)["position"]))


@tool
def convert_length(value: float, from_unit: str, to_unit: str) -> float:
    """Convert a length between m, km, mi, ft and nmi.

    Raises:
        KeyError: If a unit is unknown.
    """
    return value * METRES[from_unit] / METRES[to_unit]


@tool
def parse_coordinates(text: str) -> dict:
    """Read "latitude, longitude" in decimal degrees."""
    try:
        latitude, longitude = (float(part) for part in text.split(","))
    except ValueError:
        raise ToolError("expected two numbers with a comma between them") from None
    if not (-90 <= latitude <= 90 and -180 <= longitude <= 180):
        raise ToolError("that is not a place on Earth")
    return {"latitude": latitude, "longitude": longitude}


@tool
async def flight_status(flight_number: str) -> dict:
    """Look up a flight such as BA117 on the departures board."""
    await asyncio.sleep(0.002)
    if not re.fullmatch(r"[A-Z]{2}[0-9]{1,4}", flight_number):
        raise ValueError(f"{flight_number!r} is not a flight number")
    return {"flight": flight_number, "delayed": int(flight_number[2:]) % 7 == 0, "error": None}


@tool
def passenger_age(age: int | str) -> str:
    """Give the fare class for a passenger's age."""
    try:
        years = int(age)
    except Exception as error:
        return f"Error: {error}"
    return "infant" if years < 2 else "child" if years < 12 else "adult"


@tool
def traveller_details(profile: dict) -> str:
    """Format a traveller's profile, which has a name and may have a list of meals, for a booking."""
    name = profile.get("name", "Guest")
    if not isinstance(name, str):
        raise TypeError("name must be text")
    try:
        meals = ", ".join(profile.get("meals", ()))
    except TypeError:
        raise ToolError("meals must be a list of strings") from None
    return f"{name} ({meals or 'standard meal'})"
