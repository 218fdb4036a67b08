"""Dates, shifts and meetings."""

import calendar
import re
from datetime import date, datetime, timedelta
from typing import Annotated, Literal

from needle import Field, ToolError, tool

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
QUARTERS = ["January to March", "April to June", "July to September", "October to December"]
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION = re.compile(r"(\d{1,4})\s?([smhdw])")
CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d)")
OFFICES = {"Lisbon": 0, "Berlin": 1, "Nairobi": 3, "Singapore": 8, "Denver": -7}


def _day(text):
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ToolError(f"{text!r} is not a date; use YYYY-MM-DD") from None
    if not 1900 <= day.year <= 2200:
        raise ToolError("the year must be between 1900 and 2200")
    return day


def _moment(text):
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise ToolError(f"{text!r} is not an ISO 8601 timestamp") from error


def _minutes(text):
    match = CLOCK.fullmatch(text)
    if not match:
        raise ToolError("times are written HH:MM, on a 24-hour clock")
    return int(match[1]) * 60 + int(match[2])


@tool
def week_number(day: str) -> int:
    """Give the ISO week that a day falls in.

    Args:
        day: The day to look up.
    """
    return date.fromisoformat(day).isocalendar().week


@tool
def quarter_months(quarter: int) -> str:
    """Name the months of a financial quarter."""
    return QUARTERS[quarter - 1]


@tool
def split_shift(minutes: Annotated[int, Field(ge=1, le=1440)], people: int) -> dict:
    """Share a shift evenly between the people on duty.

    Args:
        minutes: Length of the shift.
        people: How many are on duty.
    """
    each, spare = divmod(minutes, people)
    return {"minutes_each": each, "unassigned": spare}


@tool
def next_billing_date(last_billed: str) -> str:
    """Work out when a monthly subscription is next charged.

    Args:
        last_billed: Date of the latest charge, as YYYY-MM-DD.
    """
    last = _day(last_billed)
    return date(last.year, last.month + 1, min(last.day, 28)).isoformat()


@tool
def work_anniversary(hired_on: str, years: Annotated[int, Field(ge=1, le=50)] = 1) -> str:
    """Give the date of an employee's work anniversary.

    Args:
        hired_on: Their first day.
        years: Which anniversary.
    """
    hired = _day(hired_on)
    return hired.replace(year=hired.year + years).isoformat()


@tool
def meeting_length(starts_at: str, ends_at: str) -> float:
    """Give the length of a meeting in minutes.

    Args:
        starts_at: ISO 8601 timestamp.
        ends_at: ISO 8601 timestamp.
    """
    length = _moment(ends_at) - _moment(starts_at)
    if length < timedelta(0):
        raise ToolError("the meeting ends before it starts")
    return length.total_seconds() / 60


@tool
def snooze_seconds(delay: str) -> int:
    """Convert a reminder's delay to seconds.

    Args:
        delay: A number and a unit, such as "15m" or "2h".
    """
    match = DURATION.fullmatch(delay.strip().lower())
    if match is None:
        raise ToolError("write the delay as a number and a unit, such as 15m")
    amount, unit = match.groups()
    return int(amount) * SECONDS[unit]


@tool
def days_until_open(today: str, open_on: list[Weekday]) -> int:
    """Count the days until a branch next opens.

    Args:
        today: The date to count from (YYYY-MM-DD).
        open_on: The weekdays on which the branch is open.
    """
    weekday = _day(today).weekday()
    wait = 0
    while WEEKDAYS[(weekday + wait) % 7] not in open_on:
        wait += 1
    return wait


@tool
def room_utilisation(opens: str, closes: str, booked_minutes: Annotated[int, Field(ge=0, le=1440)]) -> float:
    """Give the share of a room's opening hours that is booked.

    Args:
        opens: Opening time, HH:MM.
        closes: Closing time, HH:MM.
        booked_minutes: Total length of the day's bookings.
    """
    start, end = _minutes(opens), _minutes(closes)
    if end < start:
        raise ToolError("the room closes before it opens")
    return round(booked_minutes / (end - start), 3)


@tool
def shift_date(day: str, days: int) -> str:
    """Move a date forwards or backwards by some days."""
    start = _day(day)
    try:
        return (start + timedelta(days=days)).isoformat()
    except OverflowError:
        raise ValueError("that is outside the calendar") from None


@tool
def days_in_month(year: Annotated[int, Field(ge=1, le=9999)], month: int) -> int:
    """Count the days in a month.

    Args:
        year: The year.
        month: 1 for January, up to 12.

    Raises:
        ValueError: If there is no such month.
    """
    return calendar.monthrange(year, month)[1]


@tool
def office_time(office: str, utc_time: str) -> str:
    """Convert a UTC time of day (HH:MM) to an office's standard time."""
    try:
        offset = OFFICES[office.title()]
    except KeyError:
        raise LookupError(f"no office in {office!r}; we have {', '.join(OFFICES)}") from None
    hours, minutes = divmod((_minutes(utc_time) + offset * 60) % 1440, 60)
    return f"{hours:02}:{minutes:02}"


@tool
def current_time(style: Literal["iso", "unix"] = "iso") -> str | float:
    """Tell the time now."""
    now = datetime.now().astimezone()
    return now.isoformat() if style == "iso" else now.timestamp()


@tool
def nights_between(check_in: date, check_out: date) -> int:
    """Count the nights of a stay."""
    if check_out <= check_in:
        raise ValueError("check_out must be after check_in")
    return (check_out - check_in).days
