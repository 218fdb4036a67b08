"""Payroll tools for the people team's assistant."""

import calendar
import csv
import io
import secrets
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from typing import Annotated, Literal, TypedDict

from needle import Field, ToolError, tool

CENT = Decimal("0.01")
PERIODS = {"weekly": 52, "fortnightly": 26, "monthly": 12}
BANDS = [(12_570, 0.0), (50_270, 0.2), (125_140, 0.4), (float("inf"), 0.45)]
STAFF = {
    "E1042": {"name": "Imke de Vries", "salary": 48_000, "started": date(2019, 4, 1), "manager": "E1007"},
    "E1007": {"name": "Tomas Okafor", "salary": 83_500, "started": date(2014, 9, 15), "manager": "E1001"},
    "E1001": {"name": "Ruth Lindqvist", "salary": 140_000, "started": date(2011, 1, 31), "manager": None},
    "E1113": {"name": "Sunil Rao", "salary": 31_200, "started": date(2024, 2, 29), "manager": "E1007"},
}
_runs: dict[str, dict] = {}


class PayrollError(Exception):
    """A request that payroll rules do not allow."""


class Payslip(TypedDict):
    gross: float
    tax: float
    net: float


def _employee(employee_id: str) -> dict:
    if employee_id not in STAFF:
        raise PayrollError(f"{employee_id} is not on the payroll")
    return STAFF[employee_id]


def _annual_tax(income: float) -> float:
    tax, floor = 0.0, 0.0
    for ceiling, rate in BANDS:
        tax += max(0.0, min(income, ceiling) - floor) * rate
        floor = ceiling
    return tax


def _run(run_id: str) -> dict:
    run = _runs.get(run_id)
    if run is None:
        raise ToolError("Unknown pay run. Start one first.")
    return run


@tool
def tax_band(annual_income: Annotated[float, Field(ge=0)]) -> dict:
    """Show the income tax band that a salary falls in."""
    ceiling, rate = next(band for band in BANDS if annual_income <= band[0])
    return {"marginal_rate": rate, "band_ends_at": ceiling, "tax": round(_annual_tax(annual_income), 2)}


@tool
def next_payday(today: date, pay_day: Annotated[int, Field(ge=1, le=28)] = 25) -> str:
    """The date of the next monthly payday."""
    if today.day <= pay_day:
        return today.replace(day=pay_day).isoformat()
    return today.replace(month=today.month + 1, day=pay_day).isoformat()


@tool
def expense_approver(employee_id: str, amount: float) -> str:
    """Name the person who must approve an expense claim.

    Args:
        employee_id: Staff number of the claimant, e.g. E1042.
        amount: Size of the claim in pounds.
    """
    employee = _employee(employee_id)
    if amount <= 0:
        raise PayrollError("a claim must be for a positive amount")
    if amount < 250:
        return "No approval is needed."
    return f"{STAFF[employee['manager']]['name']} must approve."


@tool
def service_award_date(employee_id: str, years: int) -> date:
    """The day on which an employee earns a long-service award.

    Args:
        employee_id: Staff number.
        years: Which award: 5, 10, 20 or 25 years.
    """
    started = _employee(employee_id)["started"]
    if years not in (5, 10, 20, 25):
        raise PayrollError("there is no award for that length of service")
    return started.replace(year=started.year + years)


@tool
def import_timesheet(csv_text: str) -> dict:
    """Total the hours in a timesheet export.

    Args:
        csv_text: CSV with the header "employee,hours"; a semicolon may stand for a line break,
            as in "employee,hours;E1042,7.5".
    """
    reader = csv.DictReader(io.StringIO(csv_text.replace(";", "\n"), newline=""))
    if reader.fieldnames != ["employee", "hours"]:
        return {"ok": False, "error": "The header must be employee,hours"}
    totals: dict[str, float] = {}
    for row in reader:
        if row["employee"] not in STAFF:
            return {"ok": False, "error": f"Line {reader.line_num}: unknown employee"}
        try:
            hours = float(row["hours"])
        except ValueError:
            return {"ok": False, "error": f"Line {reader.line_num}: hours must be a number"}
        if not 0 <= hours <= 24:
            return {"ok": False, "error": f"Line {reader.line_num}: hours must be from 0 to 24"}
        totals[row["employee"]] = totals.get(row["employee"], 0) + hours
    return {"ok": True, "hours": totals}


@tool
def preview_payslip(employee_id: str, frequency: Literal["weekly", "fortnightly", "monthly"]) -> Payslip:
    """Gross pay, tax and net pay for one period."""
    salary, periods = _employee(employee_id)["salary"], PERIODS[frequency]
    gross, tax = round(salary / periods, 2), round(_annual_tax(salary) / periods, 2)
    return {"gross": gross, "tax": tax, "net": round(gross - tax, 2)}


@tool
def split_bonus(pool: str, shares: Annotated[list[int], Field(max_items=200)]) -> list[str]:
    """Divide a bonus pool in proportion to shares, to the penny.

    Args:
        pool: An amount such as "2500.00".
        shares: Each person's number of shares.
    """
    try:
        amount = Decimal(pool).quantize(CENT, ROUND_HALF_UP)
    except InvalidOperation as error:
        raise ToolError("The pool must be an amount of money.") from error
    if amount.is_nan() or not 0 <= amount <= 10**9:
        raise ToolError("The pool must be from 0 to a billion.")
    if not any(shares) or min(shares) < 0:
        raise ToolError("Shares cannot be negative, and somebody must hold one.")
    pennies = int(amount * 100)
    parts = [pennies * share // sum(shares) for share in shares]
    parts[shares.index(max(shares))] += pennies - sum(parts)
    assert sum(parts) == pennies
    return [f"{part // 100}.{part % 100:02}" for part in parts]


@tool
def working_days(month: str) -> int:
    """Count the weekdays of a month.

    Args:
        month: Year and month, as in 2025-03.

    Raises:
        ValueError: The month is not written that way.
    """
    first = datetime.strptime(month, "%Y-%m")
    weekday, length = calendar.monthrange(first.year, first.month)
    return sum((weekday + offset) % 7 < 5 for offset in range(length))


@tool
def start_pay_run(label: str) -> dict:
    """Open a pay run for one-off payments."""
    run_id = secrets.token_hex(6)
    _runs[run_id] = {"label": label, "status": "draft", "lines": []}
    return {"run": {"id": run_id, "status": "draft"}}


@tool
def approve_pay_run(run_id: str) -> dict:
    """Approve a draft pay run so that it goes to the bank."""
    run = _run(run_id)
    if run["status"] != "draft":
        raise ToolError("The run is already approved.")
    run.update(status="approved", lines=tuple(run["lines"]))
    return {"status": "approved", "total": sum(amount for _, amount in run["lines"])}


@tool
def add_payment(run_id: str, employee_id: str, amount: Annotated[float, Field(gt=0, le=50_000)]) -> dict:
    """Add a one-off payment for an employee (e.g. E1042) to a pay run."""
    run = _run(run_id)
    name = _employee(employee_id)["name"]
    run["lines"].append((employee_id, amount))
    return {"paid_to": name, "lines": len(run["lines"])}
