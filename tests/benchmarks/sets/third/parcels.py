# Courier tools. Problems go back to the model as {"error": ...}.

import contextlib
import itertools
import math
import re
import time
import uuid
from urllib.parse import parse_qs, urlsplit

from needle import Field, tool

ZONES = {"domestic": [3.2, 4.9, 8.5, 14.0], "europe": [7.5, 11.0, 19.0, 32.0], "world": [12.0, 21.0, 38.0]}
WEIGHT_STEPS = [1, 2, 10, 30]
DEPOTS = {
    "north": (0, 9),
    "south": (1, -8),
    "east": (7, 0),
    "west": (-6, 1),
    "docks": (9, -5),
    "airport": (-4, 7),
}
STAGES = ["booked", "collected", "out for delivery", "delivered"]

SHIPMENTS = {}
VANS = {}
_slot_cache = {}


@tool
def volumetric_weight(dimensions: str = Field(description="In cm, like 30x20x10", max_length=30)):
    """Work out the weight that a box is charged at."""
    length, width, height = (int(side) for side in dimensions.lower().split("x"))
    return {"kg": round(length * width * height / 5000, 2)}


@tool
def postage_price(zone: str, kg: float):
    """Price a parcel to a zone."""
    if zone not in ZONES:
        return {"error": "unknown zone", "zones": list(ZONES)}
    if kg <= 0 or kg > 30:
        return {"error": "we carry parcels up to 30 kg"}
    band = sum(kg > step for step in WEIGHT_STEPS)
    return {"price": ZONES[zone][band]}


@tool
def tracking_from_link(url: str):
    """Pull the tracking number out of a link from one of our e-mails. The link is not opened."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return {"error": "not a link"}
    if parts.scheme not in ("http", "https") or not parts.netloc:
        return {"error": "not a link"}
    if not parts.path.startswith("/track"):
        return {"error": "not a tracking link"}
    return {"tracking": parse_qs(parts.query).get("id")[0]}


@tool
def book_parcel(postcode: str, kg: float = Field(gt=0, le=30)):
    """Book a collection to a UK postcode, such as LS1 4AP."""
    if not re.fullmatch(r"[A-Z]{1,2}[0-9][A-Z0-9]? ?[0-9][A-Z]{2}", postcode.upper()):
        return {"error": "that is not a UK postcode"}
    tracking = "PX" + uuid.uuid4().hex[:10].upper()
    SHIPMENTS[tracking] = {"postcode": postcode.upper(), "kg": kg, "stage": 0}
    return {"tracking": tracking, "status": STAGES[0]}


@tool
def scan_parcel(tracking: str):
    """Move a parcel on to its next stage."""
    if tracking not in SHIPMENTS:
        return {"error": "unknown tracking number"}
    shipment = SHIPMENTS[tracking]
    status = STAGES[shipment["stage"] + 1]
    shipment["stage"] += 1
    return {"tracking": tracking, "status": status}


@tool
def cancel_parcel(tracking: str):
    """Cancel a booking. Cancelling twice does no harm."""
    with contextlib.suppress(KeyError):
        del SHIPMENTS[tracking]
        return {"cancelled": True}
    return {"cancelled": False}


@tool
def load_van(tracking_numbers: list[str] = Field(min_items=1)):
    """Put parcels on a new van."""
    missing = [number for number in tracking_numbers if number not in SHIPMENTS]
    if missing:
        return {"error": "unknown tracking numbers", "which": missing}
    van_id = uuid.uuid4().hex[:8]
    VANS[van_id] = list(dict.fromkeys(tracking_numbers))
    return {"van_id": van_id, "parcels": len(VANS[van_id])}


@tool
def van_manifest(van_id: str):
    """List the postcodes on a van, and its load."""
    if van_id not in VANS:
        return {"error": "unknown van"}
    try:
        parcels = [SHIPMENTS.get(number) for number in VANS[van_id]]
        return {"postcodes": sorted(p.get("postcode") for p in parcels), "kg": sum(p["kg"] for p in parcels)}
    except Exception as e:
        return {"error": f"could not build the manifest: {e}"}


@tool
def shortest_round(depots: list[str] = Field(max_items=7)):
    """Find the shortest round trip from the hub through some depots."""
    if any(depot not in DEPOTS for depot in depots):
        return {"error": "unknown depot", "depots": list(DEPOTS)}

    def length(order):
        points = [(0, 0), *(DEPOTS[depot] for depot in order), (0, 0)]
        return sum(itertools.starmap(math.dist, itertools.pairwise(points)))

    best = min(itertools.permutations(depots), key=length)
    return {"order": best, "km": round(length(best), 1)}


@tool
def collection_slots(depot: str):
    """List today's remaining collection hours at a depot. Answers are cached for a second."""
    try:
        if depot not in DEPOTS:
            raise ValueError(f"no depot is called {depot!r}")
        expires, hours = _slot_cache.get(depot, (-math.inf, None))
        if time.monotonic() >= expires:
            hours = [hour for hour in range(8, 19) if hour > time.gmtime().tm_hour]
            _slot_cache[depot] = time.monotonic() + 1, hours
        return {"depot": depot, "hours": list(hours)}
    except Exception as e:
        return {"error": str(e)}
