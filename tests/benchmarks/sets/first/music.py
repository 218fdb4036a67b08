"""A music library with playlists."""

import itertools
import random
import re
from typing import Annotated

from needle import Field, ToolError, tool

NOTES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]

_numbers = itertools.count(1001)
_tracks = {}
_playlists = {}


def _playlist(name):
    if name not in _playlists:
        raise ToolError(f"no playlist named {name!r}")
    return _playlists[name]


@tool
def note_frequency(note: str) -> float:
    """Give the frequency in hertz of a note such as A4 or F#3."""
    match = re.fullmatch(r"([A-G][#b]?)([0-8])", note)
    if not match:
        raise ToolError("write a note as its letter, any accidental, and its octave")
    semitones = NOTES.index(match[1]) - 9 + (int(match[2]) - 4) * 12
    return round(440 * 2 ** (semitones / 12), 2)


@tool
def import_track(title: str, seconds: Annotated[int, Field(ge=1, le=7200)]) -> dict:
    """Add a track to the library."""
    track_id = next(_numbers)
    _tracks[track_id] = {"title": title, "seconds": seconds, "ratings": []}
    return {"track_id": track_id}


@tool
def delete_track(track_id: int) -> dict:
    """Remove a track from the library."""
    if _tracks.pop(track_id, None) is None:
        return {"success": False, "reason": "no such track"}
    return {"success": True}


@tool
def create_playlist(name: Annotated[str, Field(min_length=1, max_length=60)]) -> dict:
    """Create an empty playlist."""
    if name in _playlists:
        raise FileExistsError(f"there is already a playlist named {name!r}")
    _playlists[name] = []
    return {"playlist": name}


@tool
def add_to_playlist(playlist: str, track_id: int) -> int:
    """Append a track to a playlist, and give the playlist's length."""
    entries = _playlist(playlist)
    if track_id not in _tracks:
        raise ToolError(f"no track {track_id}")
    entries.append(track_id)
    return len(entries)


@tool
def show_playlist(playlist: str) -> list[str]:
    """List the titles in a playlist."""
    return [_tracks[track_id]["title"] for track_id in _playlist(playlist)]


@tool
def shuffle_next(playlist: str) -> dict:
    """Pick a track at random from a playlist."""
    return {"track_id": random.choice(_playlist(playlist))}
