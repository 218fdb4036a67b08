"""Summaries of numbers and of the sales table."""

import math
import operator
import random
import re
import statistics
from dataclasses import dataclass
from typing import Annotated, Literal

from needle import Field, ToolError, tool

Reading = Annotated[float, Field(ge=-1e9, le=1e9)]
SALES = [
    {"region": "north", "product": "desk", "units": 14, "rep": "Ana"},
    {"region": "north", "product": "lamp", "units": 40, "rep": "Bo"},
    {"region": "south", "product": "desk", "units": 9, "rep": None},
    {"region": "west", "product": "chair", "units": 22, "rep": "Cy"},
]
COLUMNS = ("region", "product", "units", "rep")
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}


@dataclass
class Bucket:
    label: str
    count: int


def _matching(**wanted):
    return [row for row in SALES if all(row[key] == value for key, value in wanted.items())]


@tool
def summarise(values: list[Reading]) -> dict:
    """Give the range of a series of readings."""
    return {"count": len(values), "lowest": min(values), "highest": max(values)}


@tool
def volatility(returns: Annotated[list[Reading], Field(min_items=1)]) -> float:
    """Give the sample standard deviation of daily returns."""
    return statistics.stdev(returns)


@tool
def side_of_square(area: Reading) -> float:
    """Give the side of a square plot with this area."""
    return area**0.5


@tool
def satisfaction_band(score: Annotated[int, Field(ge=0, le=100)]) -> str:
    """Put a survey score into its band."""
    if score < 50:
        return "poor"
    if score < 75:
        return "fair"
    if score > 75:
        return "good"
    return None


@tool
def pick_winners(entrants: list[str], winners: Annotated[int, Field(ge=1, le=10)] = 1) -> list[str]:
    """Draw the winners of a raffle."""
    return random.sample(entrants, winners)


@tool
def percentile(values: list[Reading], rank: float) -> float:
    """Give a percentile of at least five readings, by the nearest-rank method."""
    if len(values) < 5:
        raise ToolError("at least five readings are needed")
    if not 0 <= rank <= 100:
        raise ToolError("rank is a percentage")
    return sorted(values)[int(len(values) * rank / 100)]


@tool
def weighted_grade(marks: list[int], weights: list[int]) -> float:
    """Combine a student's marks, each from 0 to 100, by the weight of each paper."""
    if len(marks) < 2 or len(marks) != len(weights):
        raise ValueError("give two or more marks, and a weight for each")
    if not all(0 <= number <= 100 for number in marks + weights):
        raise ValueError("marks and weights run from 0 to 100")
    return sum(mark * weight for mark, weight in zip(marks, weights, strict=True)) / sum(weights)


@tool
def sales_table(order_by: str = "units") -> list[dict]:
    """List the sales, sorted by a column. Put a minus sign before its name to reverse the order."""
    column = order_by.removeprefix("-")
    if column not in COLUMNS:
        raise ToolError(f"cannot sort by {column!r}")
    return sorted(SALES, key=lambda row: row[column], reverse=order_by.startswith("-"))


@tool
def average_units(region: str, product: str) -> dict:
    """Give the average size of an order for a product in a region."""
    if not _matching(region=region):
        return {"error": f"unknown region {region!r}"}
    if not _matching(product=product):
        return {"error": f"unknown product {product!r}"}
    units = [row["units"] for row in _matching(region=region, product=product)]
    return {"orders": len(units), "average": statistics.fmean(units) if units else math.nan}


@tool
def matrix_trace(matrix: list[list[int]]) -> int:
    """Add up the diagonal of a square matrix of size 3 or more."""
    if len(matrix) < 3 or len(matrix) != len(matrix[0]):
        raise ToolError("the matrix must be square, and at least 3 by 3")
    return sum(row[index] for index, row in enumerate(matrix))


@tool
def median_reading(values: list[Reading]) -> float | None:
    """Give the median, or null when there are no readings."""
    try:
        return statistics.median(values)
    except statistics.StatisticsError:
        return None


@tool
def sum_of_squares(values: list[float]) -> float:
    """Add up the squares of some residuals."""
    return float(sum(value**2 for value in values))


@tool
def percent_change(before: float, after: float) -> float:
    """Give the change from one figure to another, in percent."""
    if before == 0:
        raise ZeroDivisionError("a change from zero has no percentage")
    return (after - before) / abs(before) * 100


@tool
def roll_dice(count: Annotated[int, Field(ge=1, le=20)] = 1, sides: Literal[4, 6, 8, 20] = 6) -> dict:
    """Roll some dice."""
    rolls = [random.randint(1, sides) for _ in range(count)]
    return {"rolls": rolls, "total": sum(rolls)}


@tool
def tally(labels: list[str]) -> list[Bucket]:
    """Count how often each label occurs."""
    return [Bucket(label, labels.count(label)) for label in dict.fromkeys(labels)]


@tool
def decibels(power_ratio: float) -> float:
    """Express a power ratio in decibels.

    Parameters
    ----------
    power_ratio : float
        Measured power over reference power.

    Raises
    ------
    ValueError
        If the ratio is not positive.
    """
    return 10 * math.log10(power_ratio)


@tool
def count_sales(where: str) -> int:
    """Count the sales that meet a condition, such as `units > 10` or `region = north`."""
    match = re.fullmatch(r"\s*(\w+)\s*([<>]=?|=)\s*(\w{1,20})\s*", where)
    if not match or match[1] not in ("region", "product", "units"):
        raise ToolError("write the condition as column, comparison, value")
    column, comparison, text = match.groups()
    value = int(text) if text.isdecimal() else text
    return sum(COMPARISONS[comparison](row[column], value) for row in SALES)
