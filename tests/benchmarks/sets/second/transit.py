"""Passenger information and fare cards for a town's trams."""

import asyncio
import heapq
import logging
import random
import re
from datetime import time
from enum import StrEnum
from itertools import pairwise
from typing import Annotated, NamedTuple

from needle import Field, ToolError, tool

log = logging.getLogger(__name__)

LINES = {
    "red": ["Harbour", "Market", "Central", "University", "Hospital"],
    "blue": ["Airport", "Stadium", "Central", "Old Town"],
    "heritage": ["Quarry", "Lakeside"],
}
ZONES = {"Airport": 3, "Quarry": 3, "Lakeside": 3, "Stadium": 2, "Hospital": 2, "Harbour": 2}
STOPS = sorted({stop for stops in LINES.values() for stop in stops})
FIRST_TRAM, LAST_TRAM = 5 * 60 + 30, 23 * 60 + 30
HEADWAY = {"red": 10, "blue": 15, "heritage": 60}

CARDS = {}


class Rider(StrEnum):
    ADULT = "adult"
    CHILD = "child"
    SENIOR = "senior"


class Fare(NamedTuple):
    zones: int
    cents: int


def find_stop(name):
    for stop in STOPS:
        if stop.casefold() == name.strip().casefold():
            return stop
    raise ToolError(f"There is no stop called {name}.")


def neighbours(stop):
    for stops in LINES.values():
        for a, b in pairwise(stops):
            if stop in (a, b):
                yield b if stop == a else a


def get_card(card_number):
    if card_number not in CARDS:
        raise ToolError("That card is not known.")
    return CARDS[card_number]


@tool
async def punctuality(delays_s: list[int], percentile: Annotated[int, Field(ge=0, le=100)] = 90) -> dict:
    """The delay, in seconds, that a given percentage of trams stayed within."""
    ordered = sorted(delays_s) or [0]
    return {"trams": len(delays_s), "delay_s": ordered[len(ordered) * percentile // 100]}


@tool
async def merge_passenger_counts(boarded: list[int], alighted: list[int]) -> list[int]:
    """Passengers aboard after each stop, from the door counters."""
    aboard, loads = 0, []
    for index, count in enumerate(boarded):
        aboard = max(0, aboard + count - alighted[index])
        loads.append(aboard)
    return loads


@tool
async def plan_journey(origin: str, destination: str) -> list[str]:
    """The stops on the shortest way from one stop to another."""
    start, goal = find_stop(origin), find_stop(destination)
    came_from, queue = {start: None}, [(0, start)]
    while queue:
        hops, stop = heapq.heappop(queue)
        for other in neighbours(stop):
            if other not in came_from:
                came_from[other] = stop
                heapq.heappush(queue, (hops + 1, other))
    route = [goal]
    while route[-1] != start:
        route.append(came_from[route[-1]])
    return route[::-1]


@tool
async def next_departures(line: str, after: str, count: Annotated[int, Field(ge=1, le=6)] = 3) -> list[str]:
    """The next trams to leave the terminus of a line.

    Args:
        line: The name of the line.
        after: Time of day as HH:MM.
        count: How many departures to list.
    """
    if line not in HEADWAY:
        raise ToolError(f"The lines are {', '.join(HEADWAY)}.")
    clock = re.fullmatch(r"([01][0-9]|2[0-3]):([0-5][0-9])", after)
    if not clock:
        raise ToolError("Give the time as HH:MM.")
    now = max(FIRST_TRAM, int(clock[1]) * 60 + int(clock[2]))
    if now > LAST_TRAM:
        return []
    first = now + (FIRST_TRAM - now) % HEADWAY[line]
    minutes = [first + n * HEADWAY[line] for n in range(count)]
    return [time(*divmod(minute, 60)).strftime("%H:%M") for minute in minutes]


@tool
async def disruption_notice(line: str, closed_stops: list[str]) -> dict:
    """Draft the notice for closed stops on a line."""
    if line not in LINES:
        return {"error": "unknown line"}
    closed = {find_stop(name) for name in closed_stops}
    if not closed or not closed <= set(LINES[line]):
        return {"error": "name one or more stops of that line"}
    notice = {"line": line, "text": f"Trams do not call at {', '.join(sorted(closed))}."}
    if "Central" in closed:
        notice["replacement_bus"] = _replacement_bus(line)
    return notice


async def _replacement_bus(line):
    await asyncio.sleep(0)
    return f"Bus {line[0].upper()}1 runs every {HEADWAY[line]} minutes."


@tool
async def single_fare(origin: str, destination: str, rider: Rider = Rider.ADULT) -> Fare:
    """The price of a single ticket between two stops."""
    zones = 1 + abs(ZONES.get(find_stop(origin), 1) - ZONES.get(find_stop(destination), 1))
    cents = 160 + 60 * zones
    return Fare(zones, cents if rider is Rider.ADULT else cents // 2)


@tool
async def suggest_stops(typed: str, limit: int = 5) -> list[str]:
    """Complete the name of a stop."""
    starts = re.compile(rf"\b{re.escape(typed.strip())}", re.IGNORECASE)
    matches = [stop for stop in STOPS if starts.search(stop)]
    if not matches:
        log.warning("no stop matches %r", typed)
    return matches[: max(0, limit)]


@tool
async def trams_needed(round_trip_minutes: int, headway_minutes: int) -> str:
    """How many trams it takes to run a line at some interval."""
    if round_trip_minutes < 1 or headway_minutes < 0:
        return "Error: times must be positive"
    try:
        return f"{-(-round_trip_minutes // headway_minutes)} trams"
    except ZeroDivisionError:
        return "Error: the interval cannot be zero"


@tool
async def issue_card(rider: Rider = Rider.ADULT) -> dict:
    """Issue a fare card with the welcome credit on it."""
    number = f"6035-{random.SystemRandom().randrange(10**10):010}"
    CARDS[number] = {"rider": rider, "cents": 500, "boarded_at": None, "trips": []}
    return {"card_number": number, "cents": 500}


@tool
async def tap_in(card_number: str, stop: str) -> dict:
    """Start a trip at a stop, for example Central."""
    card = get_card(card_number)
    if card["cents"] <= 0:
        return {"success": False, "reason": "no credit"}
    card["boarded_at"] = find_stop(stop)
    return {"success": True, "stop": card["boarded_at"]}


@tool
async def tap_out(card_number: str, stop: str) -> dict:
    """End a trip and charge the card. Leaving where you boarded is free."""
    card = get_card(card_number)
    if card["boarded_at"] is None:
        return {"success": False, "reason": "no trip is open"}
    here = find_stop(stop)
    trip = {"from": card["boarded_at"], "to": here}
    if here != card["boarded_at"]:
        trip["cents"] = (await single_fare(trip["from"], here, card["rider"])).cents
        card["cents"] -= trip["cents"]
    card["trips"].append(trip)
    card["boarded_at"] = None
    return {"success": True, "cents": card["cents"]}


@tool
async def card_statement(card_number: str) -> dict:
    """The balance of a card and its latest trips."""
    card = get_card(card_number)
    trips = [f"{t['from']} to {t['to']}: {t['cents'] / 100:.2f}" for t in card["trips"][-10:]]
    return {"balance": card["cents"] / 100, "trips": trips}
