"""Planning tools for a club observatory."""

import math
import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Annotated, Literal, TypedDict

from needle import Field, ToolError, tool

Latitude = Annotated[float, Field(ge=-90, le=90, description="Degrees north of the equator")]


@dataclass(frozen=True)
class Target:
    name: str
    declination: float
    magnitude: float
    size_arcmin: tuple[float, ...]


@dataclass
class Night:
    observer: str
    frames: dict[str, list[int]] = field(default_factory=dict)


class Optics(TypedDict):
    aperture_mm: Annotated[int, Field(ge=20, le=2000)]
    focal_length_mm: Annotated[int, Field(ge=100, le=20_000)]


CATALOGUE = {
    "M1": Target("Crab Nebula", 22.01, 8.4, (6, 4)),
    "M13": Target("Hercules Cluster", 36.46, 5.8, (20,)),
    "M31": Target("Andromeda Galaxy", 41.27, 3.4, (190, 60)),
    "M42": Target("Orion Nebula", -5.39, 4.0, (65, 60)),
    "M51": Target("Whirlpool Galaxy", 47.2, 8.4, (11, 7)),
    "M104": Target("Sombrero Galaxy", -11.62, 8.0, (9, 4)),
}
PHASES = ["new", "waxing crescent", "first quarter", "waxing gibbous"]
PHASES += ["full", "waning gibbous", "last quarter", "waning crescent"]
SYNODIC_DAYS = 29.530588
KNOWN_NEW_MOON = date(2000, 1, 6)

_nights: list[Night] = []


def _target(designation: str) -> Target:
    key = designation.upper().replace(" ", "")
    if key not in CATALOGUE:
        raise ToolError(f"{designation} is not in the club's catalogue.")
    return CATALOGUE[key]


def _night(night: int) -> Night:
    if not 1 <= night <= len(_nights):
        raise ToolError("No night has that number.")
    return _nights[night - 1]


@tool
def moon_phase(day: date) -> str:
    """The phase of the Moon on a day."""
    age = (day - KNOWN_NEW_MOON).days % SYNODIC_DAYS
    return PHASES[round(age / SYNODIC_DAYS * 8)]


@tool
def brightness_ratio(magnitude_a: float, magnitude_b: float) -> float:
    """How many times brighter the first object is than the second."""
    return 10 ** (0.4 * (magnitude_b - magnitude_a))


@tool
def hours_above_horizon(designation: str, latitude: Latitude) -> float:
    """Hours a day that a catalogue object, such as M42, is up."""
    declination = _target(designation).declination
    if abs(latitude - declination) >= 90:
        raise ToolError("The object never rises there.")
    cos_hour_angle = -math.tan(math.radians(latitude)) * math.tan(math.radians(declination))
    return round(2 * math.degrees(math.acos(cos_hour_angle)) / 15, 2)


@tool
def mosaic_panels(designation: str, optics: Optics, sensor_mm: float = 23.5) -> int:
    """How many square frames it takes to cover a catalogue object."""
    target = _target(designation)
    if not 2 <= sensor_mm <= 60:
        raise ToolError("Sensors are from 2 to 60 mm wide.")
    view = 3438 * sensor_mm / optics["focal_length_mm"]
    if max(target.size_arcmin) <= view:
        return 1
    major, minor = target.size_arcmin
    return math.ceil(major / view) * math.ceil(minor / view)


@tool
def parse_declination(text: str) -> float:
    """Convert a declination like "+41d16m09s" or "-05d23m" to degrees."""
    match = re.fullmatch(r"([+-]?)([0-9]{1,2})d(?:([0-5][0-9])m)?(?:([0-5][0-9])s)?", text.strip())
    if match is None:
        raise ToolError("Write degrees, minutes and seconds with d, m and s.")
    sign, degrees, minutes, seconds = match.groups()
    value = int(degrees) + int(minutes) / 60 + int(seconds or 0) / 3600
    if value > 90:
        raise ToolError("A declination is at most 90 degrees.")
    return -value if sign == "-" else value


@tool
def angular_separation(ra_a: float, dec_a: Latitude, ra_b: float, dec_b: Latitude) -> float:
    """Degrees between two points on the sky, all coordinates in degrees."""
    a, b, gap = math.radians(dec_a), math.radians(dec_b), math.radians(ra_a % 360 - ra_b % 360)
    cosine = math.sin(a) * math.sin(b) + math.cos(a) * math.cos(b) * math.cos(gap)
    return math.degrees(math.acos(max(-1.0, min(1.0, cosine))))


@tool
def eyepiece_view(optics: Optics, eyepiece_mm: Annotated[float, Field(ge=2, le=60)]) -> dict[str, float]:
    """Magnification, exit pupil and faintest star for a telescope and an eyepiece."""
    power = optics["focal_length_mm"] / eyepiece_mm
    return {
        "magnification": power,
        "exit_pupil_mm": optics["aperture_mm"] / power,
        "limiting_magnitude": 2.7 + 5 * math.log10(optics["aperture_mm"]),
    }


@tool
def from_julian_date(julian_date: float) -> dict:
    """The UTC calendar time of a Julian date."""
    try:
        moment = datetime(2000, 1, 1, 12) + timedelta(days=julian_date - 2_451_545)
    except OverflowError:
        return {"error": "That falls outside the years 1 to 9999."}
    return {"utc": moment.isoformat(timespec="seconds")}


@tool
def begin_night(observer: str) -> int:
    """Open the log for a night's imaging and return the night's number."""
    _nights.append(Night(observer))
    return len(_nights)


@tool
def log_exposure(
    night: int, band: Literal["L", "R", "G", "B", "Ha"], seconds: Annotated[int, Field(ge=1, le=1800)]
) -> int:
    """Log a frame and return how many the night has in that band."""
    frames = _night(night).frames.setdefault(band, [])
    frames.append(seconds)
    return len(frames)


@tool
def discard_last_exposure(night: int, band: Literal["L", "R", "G", "B", "Ha"]) -> bool:
    """Drop the latest frame in a band. False if there was none."""
    frames = _night(night).frames.get(band)
    if not frames:
        return False
    frames.pop()
    return True


@tool
def night_report(night: int) -> dict:
    """Summarise a night's frames by band."""
    log = _night(night)
    bands = {band: {"total_s": sum(times), "longest_s": max(times)} for band, times in log.frames.items()}
    return {"observer": log.observer, "bands": bands}
