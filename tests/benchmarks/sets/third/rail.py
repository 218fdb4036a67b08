"""Journey planning and seat booking for one railway line."""

from __future__ import annotations

import asyncio
import itertools
import random
import re
import string
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal

from needle import Field, ToolError, tool

LINE = {"Ashford": 0, "Brookley": 14, "Carden": 31, "Dunmore": 52, "Eastwick": 80}
DEPARTURES = ["06:10", "08:40", "12:15", "17:30", "21:05"]
COACHES = {"A": 24, "B": 60, "C": 60}
RAILCARDS = {"youth": 0.66, "senior": 0.66, "family": 0.75}

_bookings: dict[str, dict] = {}
_feed_requests = itertools.count(1)


async def _station(name: str) -> str:
    await asyncio.sleep(0)
    if name.title() not in LINE:
        raise LookupError(f"{name!r} is not on this line. Stations: {', '.join(LINE)}")
    return name.title()


def _booking(reference: str) -> dict:
    if (booking := _bookings.get(reference.upper())) is None:
        raise ToolError("No booking has that reference.")
    return booking


@tool
async def minutes_until(departure: datetime) -> int:
    """How many minutes are left before a departure."""
    return int((departure - datetime.now()).total_seconds() // 60)


@tool
async def next_train(
    station: str, after: Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$")]
) -> dict:
    """Find the next eastbound train from a station after a time of day."""
    name = await _station(station)
    offset = timedelta(minutes=LINE[name])
    times = [f"{datetime.strptime(start, '%H:%M') + offset:%H:%M}" for start in DEPARTURES]
    later = [time for time in times if time > after]
    return {"station": name, "departs": later[0], "more_today": len(later) - 1}


@tool
async def fare_quote(origin: str, destination: str, railcard: str | None = None) -> dict:
    """Quote a single fare, with its price per kilometre."""
    start, end = await _station(origin), await _station(destination)
    if railcard and railcard not in RAILCARDS:
        raise ToolError(f"Railcards: {', '.join(RAILCARDS)}")
    distance = abs(LINE[end] - LINE[start])
    fare = (2.5 + 0.21 * distance) * RAILCARDS.get(railcard, 1)
    return {"fare": round(fare, 2), "per_km": round(fare / distance, 2)}


@tool
async def season_ticket_end(starts: date, length: Literal["week", "month", "year"]) -> str:
    """Give the last day on which a season ticket is valid."""
    if not 2020 <= starts.year <= 2040:
        raise ToolError("Season tickets are sold for 2020 to 2040.")
    if length == "week":
        end = starts + timedelta(days=7)
    elif length == "month":
        end = starts.replace(year=starts.year + starts.month // 12, month=starts.month % 12 + 1)
    else:
        end = starts + timedelta(days=365)
    return (end - timedelta(days=1)).isoformat()


@tool
async def calling_points(origin: str, destination: str) -> list[str]:
    """List the stops between two stations, both included."""
    ends = await asyncio.gather(_station(origin), _station(destination), return_exceptions=True)
    for end in ends:
        if isinstance(end, LookupError):
            raise end
    names = list(LINE)
    first, last = map(names.index, ends)
    return names[first : last + 1] if first <= last else names[last : first + 1][::-1]


async def _read_feed(station: str) -> int:
    if next(_feed_requests) % 3 == 0:
        raise ConnectionError("the feed is busy")
    return random.randint(0, 12)


@tool
async def live_delay(station: str) -> dict:
    """Report the current delay at a station."""
    name = await _station(station)
    for attempt in range(3):
        try:
            return {"station": name, "minutes": await _read_feed(name), "at": datetime.now(UTC).isoformat()}
        except ConnectionError:
            await asyncio.sleep(0.01 * 2**attempt)
    return {"error": "The feed is not answering."}


@tool
async def book_journey(
    origin: str, destination: str, passengers: Annotated[int, Field(ge=1, le=8)] = 1
) -> dict:
    """Book a journey. Seats are reserved separately."""
    start, end = await _station(origin), await _station(destination)
    if start == end:
        raise ToolError("Choose two different stations.")
    reference = "".join(random.choices(string.ascii_uppercase, k=8))
    _bookings[reference] = {"from": start, "to": end, "passengers": passengers, "seats": []}
    return {"reference": reference, "passengers": passengers}


@tool
async def reserve_seat(reference: str, seat: str) -> dict:
    """Reserve a seat, such as B12, on a booking."""
    booking = _booking(reference)
    match = re.fullmatch(r"([A-Z])([0-9]{1,2})", seat)
    if not match or not 1 <= int(match[2]) <= COACHES.get(match[1], 0):
        raise ToolError("There is no such seat.")
    if len(booking["seats"]) >= booking["passengers"]:
        raise ToolError("Every passenger already has a seat.")
    if seat not in booking["seats"]:
        booking["seats"].append(seat)
    return {"seats": list(booking["seats"])}


@tool
async def print_tickets(reference: str) -> list[str]:
    """Write one ticket for each passenger on a booking."""
    booking = _booking(reference)
    seats = booking["seats"] or ["any seat"] * booking["passengers"]
    return [f"{booking['from']} to {booking['to']}, {seats[n]}" for n in range(booking["passengers"])]


@tool
async def change_destination(reference: str, destination: str) -> dict:
    """Move a booking to another destination, and say whether its seats still stand."""
    booking = _booking(reference)
    booking["to"] = await _station(destination)
    reply = {"to": booking["to"]}
    if booking["seats"]:
        reply["seats_kept"] = _seats_free(booking["seats"])
    return reply


async def _seats_free(seats: list[str]) -> bool:
    await asyncio.sleep(0)
    taken = [seat for booking in _bookings.values() for seat in booking["seats"]]
    return all(taken.count(seat) == 1 for seat in seats)


@tool
async def wait_for_platform(station: str, seconds: Annotated[float, Field(ge=0, le=0.05)] = 0.01) -> str:
    """Wait briefly for a platform to be announced."""
    name = await _station(station)
    try:
        await asyncio.wait_for(asyncio.Event().wait(), seconds)
    except TimeoutError:
        pass
    return f"No platform has been announced at {name} yet."
