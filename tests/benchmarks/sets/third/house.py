"""A simulated smart home."""

import colorsys
import enum
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from needle import Field, ToolError, tool


class Wash(enum.Enum):
    IDLE = "idle"
    RUNNING = "running"
    PAUSED = "paused"


class House:
    PROGRAMMES = {"quick": 30, "cotton": 120, "wool": 55}
    MOVES = {
        (Wash.IDLE, "start"): Wash.RUNNING,
        (Wash.RUNNING, "pause"): Wash.PAUSED,
        (Wash.RUNNING, "stop"): Wash.IDLE,
        (Wash.PAUSED, "start"): Wash.RUNNING,
        (Wash.PAUSED, "stop"): Wash.IDLE,
    }

    def __init__(self):
        self._lock = threading.Lock()
        self._temperatures = {"kitchen": 19.5, "bedroom": 17.0, "lounge": 20.5}
        self._lights = dict.fromkeys(self._temperatures, 0)
        self._washer = Wash.IDLE
        self._started = None
        self._scenes = {}
        self._passes = {}

    def _room(self, room):
        if room not in self._temperatures:
            raise ValueError(f"Unknown room {room!r}; the rooms are {', '.join(self._temperatures)}.")
        return room

    @tool
    def clock_in_zone(
        self, timezone: str = Field("UTC", pattern=r"^[A-Za-z]{1,20}(/[A-Za-z_]{1,30})?$")
    ) -> str:
        """Tell the time for a wall display, in an IANA time zone."""
        return f"{datetime.now(ZoneInfo(timezone)):%H:%M}"

    @tool
    def read_thermometers(self, rooms: list[str] = Field(max_items=10)) -> dict[str, float]:
        """Read several rooms' thermometers at once."""

        def read(room):
            time.sleep(0.001)
            return room, self._temperatures[self._room(room)]

        with ThreadPoolExecutor(max_workers=3) as pool:
            return dict(pool.map(read, rooms))

    @tool
    def set_light_colour(self, room: str, colour: str) -> dict:
        """Set a room's lamp to a CSS hex colour."""
        self._room(room)
        digits = colour.removeprefix("#")
        if len(digits) not in (3, 6) or set(digits.lower()) - set("0123456789abcdef"):
            raise ToolError("Give a hex colour such as #ffaa00.")
        red, green, blue = (int(digits[n : n + 2], 16) / 255 for n in (0, 2, 4))
        hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
        self._lights[room] = round(value * 100)
        return {"hue": round(hue * 360), "saturation": round(saturation * 100)}

    @tool
    def warm_up_time(self, room: str, target: float) -> str:
        """Estimate how long the heating needs to bring a room to a temperature in Celsius."""
        now = self._temperatures[self._room(room)]
        if not 5 <= target <= 30:
            raise ToolError("The thermostat goes from 5 to 30.")
        minutes = 0
        while now < target:
            now += 0.4 - 0.02 * (now - 8)
            minutes += 1
        return f"About {minutes} minutes."

    @tool
    def press_washer(self, button: Literal["start", "pause", "stop"]) -> dict:
        """Press a button on the washing machine."""
        with self._lock:
            following = self.MOVES.get((self._washer, button))
            if following is None:
                raise ToolError(f"Cannot {button} while the washer is {self._washer.value}.")
            self._washer = following
            self._started = time.monotonic() if following is Wash.RUNNING else None
            return {"state": following.value}

    @tool
    def washer_time_left(self, programme: Literal["quick", "cotton", "wool"] = "quick") -> str:
        """Say how long the current wash has to go."""
        if self._washer is Wash.IDLE:
            return "The washer is not on."
        elapsed = (time.monotonic() - self._started) / 60
        return f"{max(0, self.PROGRAMMES[programme] - elapsed):.0f} minutes left."

    @tool
    def save_scene(self, scene: str, levels: dict[str, int]) -> dict:
        """Save a lighting scene: a brightness from 0 to 100 for each of some rooms."""
        for room, level in levels.items():
            self._room(room)
            if level not in range(101):
                raise ValueError("Brightness goes from 0 to 100.")
        self._scenes[scene] = dict(levels)
        return {"scene": scene, "rooms": len(levels)}

    @tool
    def blend_scenes(self, first: str, second: str) -> dict:
        """Set the lights halfway between two saved scenes."""
        if first not in self._scenes or second not in self._scenes:
            raise ToolError("Both scenes must have been saved.")
        other = self._scenes[second]
        self._lights |= {room: (level + other[room]) // 2 for room, level in self._scenes[first].items()}
        return dict(self._lights)

    @tool
    def issue_guest_pass(self, guest: str, uses: int = Field(1, ge=1, le=3)) -> dict:
        """Make a door code that works a few times."""
        code = secrets.token_urlsafe(9)
        self._passes[code] = {"guest": guest, "tokens": list(range(uses))}
        return {"code": code, "issued": datetime.now(UTC).isoformat()}

    @tool
    def unlock_door(self, code: str) -> str:
        """Open the front door with a guest's code."""
        guest_pass = self._passes.get(code)
        if guest_pass is None:
            return "Error: that code is not recognised."
        left = guest_pass["tokens"].pop()
        return f"Welcome, {guest_pass['guest']}. Uses left: {left}."

    @tool
    def test_smoke_alarms(self) -> dict:
        """Run the smoke alarms' self-test and report what they logged."""
        finished = threading.Event()
        timer = threading.Timer(0.02, finished.set)
        timer.start()
        while not finished.is_set():
            time.sleep(0.005)
        timer.join()
        return {"tested": len(self._lights), "failed": 0, "errors": [], "error": None}


house = House()
