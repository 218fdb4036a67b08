"""Bench calculations and the sample freezer of a wet lab."""

import math
import re
import statistics
import uuid
from dataclasses import dataclass
from typing import Annotated, Literal

from needle import Field, ToolError, tool

ATOMIC_MASS = {
    "H": 1.008,
    "C": 12.011,
    "N": 14.007,
    "O": 15.999,
    "Na": 22.990,
    "Mg": 24.305,
    "P": 30.974,
    "S": 32.06,
    "Cl": 35.45,
    "K": 39.098,
    "Ca": 40.078,
}
BUFFER_PKA = {"acetate": 4.76, "mes": 6.15, "phosphate": 7.20, "hepes": 7.55, "tris": 8.06}
PLATES = {24: ("ABCD", 6), 96: ("ABCDEFGH", 12), 384: ("ABCDEFGHIJKLMNOP", 24)}
COMPLEMENT = {"A": "T", "T": "A", "G": "C", "C": "G", "N": "N"}

_FORMULA_PART = re.compile(r"([A-Z][a-z]?|\(|\))([0-9]{0,3})")


@dataclass
class Sample:
    label: str
    volume_ul: int
    mass_ng: float


_freezer: dict[str, Sample] = {}


def _sample(sample_id: str) -> Sample:
    try:
        return _freezer[sample_id]
    except KeyError:
        raise ToolError(f"No sample {sample_id!r} is in the freezer.") from None


@tool
def replicate_spread(readings: Annotated[list[float], Field(min_items=1)]) -> dict[str, float]:
    """Mean and standard deviation of replicate readings.

    Args:
        readings: Absorbance of each replicate.
    """
    return {"mean": statistics.fmean(readings), "sd": statistics.stdev(readings)}


@tool
def reverse_complement(sequence: str) -> str:
    """Give the reverse complement of a DNA sequence.

    Args:
        sequence: Bases from 5' to 3', e.g. "ATGGCC".
    """
    return "".join(COMPLEMENT[base] for base in reversed(sequence.strip().upper()))


@tool
def molar_mass(formula: str) -> float:
    """Molar mass in g/mol.

    Args:
        formula: A molecular formula such as "NaCl" or "Ca(OH)2".
    """
    parts = _FORMULA_PART.findall(formula)
    if not parts or len(formula) > 60 or "".join(a + b for a, b in parts) != formula:
        raise ToolError("That is not a molecular formula.")
    if formula.count("(") != formula.count(")"):
        raise ToolError("The brackets do not balance.")
    groups = [0.0]
    for symbol, count in parts:
        if symbol == "(":
            groups.append(0.0)
        elif symbol == ")":
            inner = groups.pop()
            groups[-1] += inner * int(count or 1)
        elif symbol in ATOMIC_MASS:
            groups[-1] += ATOMIC_MASS[symbol] * int(count or 1)
        else:
            raise ToolError(f"Unknown element {symbol}.")
    return round(groups[0], 3)


@tool
def next_well(well: str, plate: Literal[24, 96, 384] = 96) -> str:
    """The well to pipette after this one, filling row by row.

    Args:
        well: The well just filled, e.g. "B7".
        plate: Number of wells on the plate.
    """
    rows, columns = PLATES[plate]
    match = re.fullmatch(r"([A-P])([0-9]{1,2})", well.upper())
    if match is None:
        raise ToolError("A well is a row letter and a column number.")
    row, column = match[1], int(match[2])
    if row not in rows or not 1 <= column <= columns:
        raise ToolError(f"{well} is not on a {plate}-well plate.")
    if column < columns:
        return f"{row}{column + 1}"
    return f"{rows[rows.index(row) + 1]}1"


@tool
def buffer_ph(buffer: str, acid_mm: float, base_mm: float) -> float:
    """Estimate the pH of a buffer with the Henderson-Hasselbalch equation.

    Args:
        buffer: Name of the buffer system.
        acid_mm: Acid form, millimolar.
        base_mm: Base form, millimolar.
    """
    pka = BUFFER_PKA.get(buffer.lower())
    if pka is None:
        raise ToolError("No pKa is on file for that buffer.")
    if acid_mm < 0.001 or base_mm < 0:
        raise ToolError("Concentrations must be positive.")
    if acid_mm + base_mm > 2000:
        raise ToolError("The estimate does not hold above 2 M.")
    return round(pka + math.log10(base_mm / acid_mm), 2)


@tool
def dilution_recipe(stock_mm: float, target_mm: float, final_ml: float) -> dict[str, float]:
    """Volumes of stock and diluent for a dilution.

    Args:
        stock_mm: Concentration of the stock.
        target_mm: Concentration wanted.
        final_ml: Volume wanted.
    """
    if not 0 < target_mm <= stock_mm:
        raise ValueError("the target must be above zero and no stronger than the stock")
    if not 0 < final_ml <= 50_000:
        raise ValueError("the final volume must be above zero and at most 50 litres")
    stock_ml = final_ml * (target_mm / stock_mm)
    return {"stock_ml": round(stock_ml, 4), "diluent_ml": round(final_ml - stock_ml, 4)}


@tool
def gc_content(sequence: Annotated[str, Field(pattern="^[ACGTacgt]+$", min_length=1)]) -> float:
    """Percentage of G and C in a DNA sequence."""
    bases = sequence.upper()
    return round(100 * (bases.count("G") + bases.count("C")) / len(bases), 1)


@tool
def blank_corrected(readings: list[float | None], blank: float = 0.0) -> dict:
    """Subtract the blank from plate readings and average them.

    Args:
        readings: One reading a well; null where the reader gave none.
        blank: Reading of the blank well.
    """
    values = [reading - blank for reading in readings if reading is not None]
    if not values:
        return {"values": [], "mean": None, "note": "NaN or missing in every well"}
    return {"values": values, "mean": sum(values) / len(values)}


@tool
def freeze_sample(
    label: str,
    volume_ul: Annotated[int, Field(ge=1, le=2000)],
    mass_ng: Annotated[float, Field(ge=0, le=1e6)],
) -> dict[str, str]:
    """Put a tube of DNA in the freezer and get its id."""
    sample_id = f"S-{uuid.uuid4().hex[:8]}"
    _freezer[sample_id] = Sample(label, volume_ul, mass_ng)
    return {"sample_id": sample_id}


@tool
def draw_aliquot(sample_id: str, volume_ul: Annotated[int, Field(ge=1)]) -> dict[str, int]:
    """Take some liquid from a frozen sample."""
    sample = _sample(sample_id)
    if volume_ul > sample.volume_ul:
        raise ToolError(f"Only {sample.volume_ul} ul is left.")
    sample.mass_ng *= 1 - volume_ul / sample.volume_ul
    sample.volume_ul -= volume_ul
    return {"left_ul": sample.volume_ul}


@tool
def sample_sheet(sample_id: str) -> str:
    """Describe a frozen sample in one line."""
    sample = _sample(sample_id)
    return f"{sample.label}: {sample.volume_ul} ul at {sample.mass_ng / sample.volume_ul:.1f} ng/ul"
