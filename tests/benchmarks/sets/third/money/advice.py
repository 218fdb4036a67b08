"""Calculators for a budgeting assistant."""

import math
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Annotated, TypedDict

from needle import Field, ToolError, tool

from . import _maths


class Conversion(TypedDict):
    amount: float
    currency: str


@tool
def yearly_growth(
    start: Annotated[float, Field(ge=1, le=1e9)],
    end: Annotated[float, Field(ge=-1e9, le=1e9)],
    years: Annotated[int, Field(ge=1, le=100)],
) -> dict:
    """Compound yearly growth of a net worth between two values."""
    return {"rate": (end / start) ** (1 / years) - 1}


@tool
def statement_month(day: str) -> str:
    """Name the statement that a transaction date falls in."""
    return f"{datetime.strptime(day, '%Y-%m-%d'):%B %Y}"


@tool
def mortgage_payment(principal: float, apr_percent: float, years: int) -> float:
    """Monthly payment on a repayment mortgage."""
    _maths.between("principal", principal, 1000, 5_000_000)
    _maths.between("apr_percent", apr_percent, 0, 25)
    _maths.between("years", years, 1, 40)
    return round(_maths.annuity(principal, apr_percent / 1200, years * 12), 2)


@tool
def take_home_pay(amount: float, per: str = "year") -> dict:
    """Yearly pay after income tax, from a wage per hour, week, month or year."""
    periods = {"hour": 1950, "week": 52, "month": 12, "year": 1}
    if per not in periods:
        raise ToolError(f"per must be one of {list(periods)}")
    income = _maths.between("yearly pay", amount * periods[per], 1000, 1_000_000)
    tax = _maths.tax_on(income)
    return {"tax": round(tax, 2), "net": round(income - tax, 2)}


@tool
def months_to_clear(balance: float, apr_percent: float, payment: float) -> int:
    """Months needed to pay off a credit card with a fixed monthly payment."""
    _maths.between("balance", balance, 1, 100_000)
    _maths.between("apr_percent", apr_percent, 1, 60)
    _maths.between("payment", payment, 5, 100_000)
    months = 0
    while balance > 0:
        balance += balance * apr_percent / 1200 - payment
        months += 1
    return months


@tool
def exchange_money(amount: float, source: str, target: str) -> Conversion:
    """Convert between currencies at the day's rate."""
    _maths.between("amount", amount, 0, 1e9)
    source, target = _maths.currency(source), _maths.currency(target)
    return {"amount": round(amount / _maths.RATES[source] * _maths.RATES[target], 2), "currency": target}


@tool
def split_bill(
    pence: Annotated[int, Field(ge=0, le=10**9)],
    shares: Annotated[list[Annotated[int, Field(ge=1, le=100)]], Field(min_items=1, max_items=50)],
) -> list[int]:
    """Split a bill by shares, so that not a penny is lost."""
    return _maths.apportion(pence, shares)


@tool
def format_price(amount: str, code: str = "EUR") -> str:
    """Format an amount such as '1234.5' with its currency's symbol."""
    code = _maths.currency(code)
    try:
        value = Decimal(amount.replace(",", "")).quantize(Decimal(1 if code == "JPY" else "0.01"))
    except InvalidOperation:
        return f"Error: {amount!r} is not an amount"
    if not value.is_finite():
        return "Error: the amount must be finite"
    return f"{_maths.SYMBOLS.get(code, code + ' ')}{value:,}"


@tool
def doubling_time(rate_percent: float) -> float | None:
    """Years for savings to double, or null if in practice they never will."""
    if rate_percent < 0.01:
        return None
    return round(math.log(2) / math.log1p(rate_percent / 100), 1)


@tool
def check_iban(iban: str) -> dict:
    """Check the digits of an IBAN, e.g. GB82 WEST 1234 5698 7654 32."""
    compact = iban.replace(" ", "")
    if not (compact.isascii() and compact.isalnum() and 15 <= len(compact) <= 34):
        raise TypeError("An IBAN is 15 to 34 letters and digits.")
    number = int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4]))
    return {"valid": number % 97 == 1, "country": compact[:2].upper()}
