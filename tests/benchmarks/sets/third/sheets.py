"""Small jobs on tables that are pasted in as CSV or JSON text."""

import csv
import io
import json
import re
import statistics
from typing import Literal

from needle import Field, ToolError, tool


def read_csv(text):
    try:
        reader = csv.DictReader(io.StringIO(text.strip(), newline=""))
        rows = list(reader)
    except csv.Error as error:
        raise ToolError(f"That is not CSV: {error}")
    if not rows:
        raise ToolError("Give a header line and at least one row.")
    return reader.fieldnames, rows


def read_json(text):
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"That is not JSON: {error}")


@tool
def sniff_delimiter(sample: str = Field(max_length=2000)) -> str:
    """Guess the delimiter of a table from its first lines."""
    return csv.Sniffer().sniff(sample).delimiter


@tool
def matching_headers(headers: list[str], pattern: str = Field(max_length=40)) -> list[str]:
    """Pick the column headers that match a regular expression."""
    wanted = re.compile(pattern, re.IGNORECASE)
    return [header for header in headers if wanted.search(header)]


@tool
def column_summary(csv_text: str, column: str) -> dict:
    """Give the mean and median of a column, ignoring cells that are not numbers.

    Args:
        csv_text: The table, with a header line.
        column: The header of the column.
    """
    headers, rows = read_csv(csv_text)
    if column not in headers:
        raise ToolError(f"The columns are {headers}.")
    cells = [(row[column] or "").strip() for row in rows]
    numbers = [float(cell) for cell in cells if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", cell)]
    return {"count": len(numbers), "mean": statistics.fmean(numbers), "median": statistics.median(numbers)}


@tool
def csv_to_markdown(csv_text: str) -> str:
    """Turn CSV with a header line into a Markdown table."""
    headers, rows = read_csv(csv_text)
    lines = [headers, ["---"] * len(headers)]
    lines += [[row[header].strip() for header in headers] for row in rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


@tool
def records_to_csv(records_json: str) -> str:
    """Turn a JSON array of objects into CSV."""
    records = read_json(records_json)
    if not (isinstance(records, list) and records and all(isinstance(r, dict) for r in records)):
        raise ToolError('Expected an array of objects, like [{"name": "Ada", "age": 36}].')
    out = io.StringIO()
    writer = csv.DictWriter(out, fieldnames=list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue()


@tool
def distinct_values(records_json: str, key: str) -> int:
    """Count the different values that a key takes in a JSON array of objects."""
    records = read_json(records_json)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ToolError("Expected an array of objects.")
    if not any(key in record for record in records):
        raise ToolError(f"No record has the key {key!r}.")
    return len({record[key] for record in records if key in record})


@tool
def value_at(document: str, path: str) -> str:
    """Look up a dotted path, such as 'rows.0.name', in a JSON document. Returns JSON text."""
    value = read_json(document)
    for step in path.split(".") if path else ():
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (KeyError, IndexError, TypeError, ValueError):
            raise LookupError(f"The document has nothing at {step!r}.") from None
    try:
        return json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        raise ToolError("That value cannot be written as JSON.") from None


@tool
def column_letters(number: int = Field(ge=1)) -> str:
    """Give a spreadsheet's letters for a column number: 1 is A, 27 is AA."""
    if number > 16384:
        raise OverflowError("A sheet has at most 16384 columns.")
    letters = ""
    while number:
        number, rest = divmod(number - 1, 26)
        letters = chr(ord("A") + rest) + letters
    return letters


@tool
def guess_cell_type(cell: str) -> Literal["empty", "integer", "number", "text"]:
    """Say how a spreadsheet would read a cell."""
    if not cell.strip():
        return "empty"
    for name, convert in (("integer", int), ("number", float)):
        try:
            convert(cell)
        except ValueError:
            continue
        return name
    return "text"


@tool
def explain_cell_error(code: Literal["#DIV/0!", "#REF!", "#NAME?", "#VALUE!"]) -> str:
    """Explain a spreadsheet error code to a Python programmer."""
    return {
        "#DIV/0!": "Like ZeroDivisionError: division by zero. The divisor is empty or 0.",
        "#REF!": "Like IndexError: list index out of range. The cell was deleted.",
        "#NAME?": "Like NameError: name 'SUMM' is not defined. Check the spelling.",
        "#VALUE!": "Like TypeError: unsupported operand type(s) for +: 'int' and 'str'.",
    }[code]


@tool
def transpose_grid(grid: list[list[str]]) -> list[list[str]]:
    """Swap the rows and columns of a grid.

    Raises
    ------
    ValueError
        If the rows differ in length.
    """
    return [list(column) for column in zip(*grid, strict=True)]
