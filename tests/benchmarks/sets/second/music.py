"""Theory helpers and a set-list planner for a rehearsal assistant."""

import math
import re
from fractions import Fraction
from typing import Literal

from needle import Field, ToolError, tool

NOTES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]
FLATS = {"Db": "C#", "Eb": "D#", "Gb": "F#", "Ab": "G#", "Bb": "A#"}
CHORDS = {"": (0, 4, 7), "m": (0, 3, 7), "7": (0, 4, 7, 10), "m7": (0, 3, 7, 10), "dim": (0, 3, 6)}
MODES = ["ionian", "dorian", "phrygian", "lydian", "mixolydian", "aeolian", "locrian"]
STEPS = [2, 2, 1, 2, 2, 2, 1]
TUNINGS = {"guitar": [40, 45, 50, 55, 59, 64], "bass": [28, 33, 38, 43], "ukulele": [67, 60, 64, 69]}

setlist = []
player = {"position": None}


def pitch_class(name):
    name = FLATS.get(name, name)
    if name not in NOTES:
        raise ValueError(f"{name!r} is not a note name; write it like F# or Bb")
    return NOTES.index(name)


@tool
def total_running_time(durations: list[str]) -> str:
    """Add up track lengths.

    :param durations: lengths as minutes and seconds, like "3:45"
    """
    total = 0
    for duration in durations:
        minutes, _, seconds = duration.partition(":")
        total += int(minutes) * 60 + int(seconds or 0)
    return f"{total // 60}:{total % 60:02}"


@tool
def tempo_marking(bpm: int = Field(ge=20, le=300, description="Beats a minute")) -> str:
    """Name the Italian tempo marking for a speed."""
    markings = [(60, "largo"), (76, "adagio"), (108, "andante"), (168, "allegro"), (300, "presto")]
    return next(name for below, name in markings if bpm < below)


@tool
def spell_chord(symbol: str, inversion: int = 0) -> list[str]:
    """List the notes of a chord from the bass upwards.

    :param symbol: a chord symbol such as "Am" or "G7"
    :param inversion: 0 for root position, up to 3
    """
    found = re.fullmatch(r"([A-G][#b]?)(.*)", symbol)
    if not found or found[2] not in CHORDS:
        raise ToolError("I can't read that chord symbol.")
    if inversion not in range(4):
        raise ToolError("The inversion is 0, 1, 2 or 3.")
    root = pitch_class(found[1])
    tones = [NOTES[(root + interval) % 12] for interval in CHORDS[found[2]]]
    bass = tones[inversion]
    return [bass, *tones[inversion + 1 :], *tones[:inversion]]


@tool
def easiest_fret(instrument: str, note: str, octave: int = Field(ge=0, le=8)) -> dict:
    """Find the lowest fret at which a note can be played.

    :param instrument: a fretted instrument
    :param note: note name without the octave
    :param octave: scientific octave, where middle C is in 4
    """
    if instrument not in TUNINGS:
        raise ToolError("Instruments: " + ", ".join(TUNINGS))
    midi = 12 * (octave + 1) + pitch_class(note)
    strings = TUNINGS[instrument]
    if midi > max(strings) + 20:
        raise ToolError("That note is above the range of the instrument.")
    fret, course = min((midi - pitch, i) for i, pitch in enumerate(strings) if pitch <= midi)
    return {"string": len(strings) - course, "fret": fret}


@tool
def bar_is_full(time_signature: str, note_values: list[int]) -> dict:
    """Check whether some notes fill a bar exactly.

    :param time_signature: for instance "3/4" or "6/8"
    :param note_values: 1 for a whole note, 4 for a quarter, 8 for an eighth and so on
    """
    if not re.fullmatch(r"[0-9]{1,2}/[0-9]{1,2}", time_signature):
        raise ToolError("Write the time signature as two numbers with a slash.")
    if any(value not in (1, 2, 4, 8, 16, 32) for value in note_values):
        raise ToolError("Note values are 1, 2, 4, 8, 16 or 32.")
    missing = Fraction(time_signature) - sum(Fraction(1, value) for value in note_values)
    return {"full": missing == 0, "missing": str(missing)}


@tool
def transpose_notes(notes: list[str], semitones: int) -> list[str]:
    """Move notes up, or down for a negative number of semitones."""
    return [NOTES[(pitch_class(note) + semitones) % 12] for note in notes]


@tool
def nearest_note(hertz: float = Field(ge=8, le=20000)) -> dict:
    """Name the note closest to a frequency and say how many cents off it is."""
    exact = 69 + 12 * math.log2(hertz / 440)
    midi = round(exact)
    return {"note": NOTES[midi % 12], "octave": midi // 12 - 1, "cents": round(100 * (exact - midi))}


@tool
def modal_scale(tonic: str, mode: str = "ionian") -> list[str]:
    """Spell a church mode from a tonic.

    :param tonic: the first note, such as "D"
    :param mode: the name of the mode, such as "dorian"
    :raises ValueError: if the tonic or the mode is unknown
    """
    shift = MODES.index(mode.lower())
    pitch = pitch_class(tonic)
    scale = []
    for step in STEPS[shift:] + STEPS[:shift]:
        scale.append(NOTES[pitch % 12])
        pitch += step
    return scale


@tool
def queue_song(title: str = Field(min_length=1), feel: Literal["slow", "mid", "fast"] = "mid") -> int:
    """Add a song to the end of the set list and return the length of the list."""
    if len(setlist) >= 40:
        raise ToolError("Forty songs is enough for one night.")
    setlist.append({"title": title, "feel": feel})
    return len(setlist)


@tool
def cue_song(title: str) -> str:
    """Make a song of the set list the current one."""
    for position, song in enumerate(setlist):
        if song["title"] == title:
            player["position"] = position
            return f"Cued {title}"
    return "Error: that song is not on the set list"


@tool
def drop_song(title: str) -> str:
    """Take a song off the set list."""
    kept = [song for song in setlist if song["title"] != title]
    if len(kept) == len(setlist):
        return "Error: that song is not on the set list"
    setlist[:] = kept
    return f"Dropped {title}"


@tool
def current_song() -> dict:
    """Tell the band what they are playing."""
    if player["position"] is None:
        return {"playing": False}
    return {"playing": True, **setlist[player["position"]]}
