"""Money: exchange, loans, invoices and expenses."""

import json
import math
import re
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Annotated, Literal, TypedDict

from needle import Field, ToolError, tool

RATES = {"USD": 1.0, "EUR": 0.92, "GBP": 0.79, "JPY": 151.3, "CHF": 0.88, "SEK": 10.6, "PLN": 3.98}
DECIMALS = {"USD": 2, "EUR": 2, "GBP": 2, "JPY": 0, "CHF": 2, "PLN": 2}
VAT = {"DE": 19, "FR": 20, "IE": 23, "LU": 17, "HU": 27}
COUPONS = {
    "WELCOME10": {"percent": 10, "minimum": 0},
    "SPRING25": {"percent": 25, "minimum": 80},
    "STAFF": {"percent": 40, "minimum": 0},
    "SHIPFREE": {"percent": None, "minimum": 30},
}
LEDGERS = ["sales", "refunds", "payroll", "travel"]
IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{10,30}")

Amount = Annotated[float, Field(ge=0, le=1_000_000)]


class BudgetError(Exception):
    """A request that the budget does not allow."""


class Quote(TypedDict):
    net: float
    fee: float
    total: float


def _currency(code):
    code = code.strip().upper()
    if code not in RATES:
        raise ToolError(f"unsupported currency {code!r}")
    return code


@tool
def vat_due(net: Amount, country: str) -> float:
    """Work out the VAT on a net price.

    Args:
        net: Price before tax.
        country: Two-letter country code.
    """
    return round(net * VAT[country.upper()] / 100, 2)


@tool
def price_in_cents(price: str) -> int:
    """Convert a price as shown on a receipt to cents."""
    whole, _, fraction = price.strip().lstrip("$").partition(".")
    return int(whole) * 100 + int(fraction[:2].ljust(2, "0"))


@tool
def runway_months(cash: Amount, monthly_burn: Annotated[int, Field(ge=0)]) -> dict:
    """Estimate how long a company's cash will last."""
    months = cash / monthly_burn if monthly_burn else math.inf
    return {"months": months, "urgent": months < 6}


@tool
def transfer_quote(amount: Amount, speed: Literal["standard", "express", "internal"] = "standard") -> Quote:
    """Quote the cost of a bank transfer."""
    if speed == "internal":
        return {"net": amount, "total": amount}
    fee = round(amount * (0.015 if speed == "express" else 0.004), 2)
    return {"net": amount, "fee": fee, "total": amount + fee}


@tool
def convert_currency(amount: Amount, source: str, target: str) -> float:
    """Convert an amount between currencies at today's rate.

    Args:
        amount: The amount in the source currency.
        source: ISO 4217 code, such as USD.
        target: ISO 4217 code, such as EUR.
    """
    source, target = _currency(source), _currency(target)
    return round(amount / RATES[source] * RATES[target], DECIMALS[target])


@tool
def apply_coupon(code: str, subtotal: Amount) -> dict:
    """Apply a coupon to an order's subtotal."""
    coupon = COUPONS.get(code.upper())
    if coupon is None:
        return {"error": "unknown coupon"}
    if subtotal < coupon["minimum"]:
        return {"error": f"this coupon needs an order of at least {coupon['minimum']}"}
    discount = round(subtotal * coupon["percent"] / 100, 2)
    return {"discount": discount, "total": subtotal - discount}


@tool
def loan_payment(principal: float, annual_percent: float, months: int, grace_months: int = 0) -> float:
    """Work out the monthly payment on a loan.

    Args:
        principal: The sum borrowed.
        annual_percent: Yearly interest, in percent.
        months: The whole term.
        grace_months: Months at the start in which nothing is paid.
    """
    if not 1000 <= principal <= 500_000:
        raise ValueError("we lend between 1,000 and 500,000")
    if not 0.5 <= annual_percent <= 30:
        raise ValueError("the rate must be between 0.5 and 30 percent")
    if not 6 <= months <= 360:
        raise ValueError("the term must be between 6 and 360 months")
    if not 0 <= grace_months <= 12:
        raise ValueError("the grace period is at most 12 months")
    rate = annual_percent / 1200
    return round(principal * rate / (1 - (1 + rate) ** -(months - grace_months)), 2)


@tool
def invoice_ledger(reference: str) -> dict:
    """Tell which ledger an invoice was booked in.

    Args:
        reference: The invoice reference, for example INV-2024-1-00042.
    """
    match = re.fullmatch(r"INV-(20\d\d)-(\d)-(\d{5})", reference)
    if not match:
        raise ToolError("not an invoice reference")
    year, ledger, serial = map(int, match.groups())
    return {"year": year, "ledger": LEDGERS[ledger], "serial": serial}


@tool
def expense_total(report: str) -> dict:
    """Add up an expense report.

    Args:
        report: JSON text with a list of lines under "items", each with a whole number of "cents".
    """
    try:
        document = json.loads(report)
    except ValueError as error:
        raise ToolError(f"the report is not JSON: {error}") from error
    if not isinstance(document, dict) or not isinstance(document.get("items"), list):
        raise ToolError('the report needs an "items" list')
    total = 0
    for line in document["items"]:
        if not isinstance(line, dict):
            raise ToolError("each item must be an object")
        if not isinstance(line["cents"], int):
            raise ToolError("cents must be a whole number")
        total += line["cents"]
    return {"lines": len(document["items"]), "cents": total}


@tool
def check_iban(iban: str) -> dict:
    """Check an IBAN's format and check digits."""
    compact = iban.replace(" ", "").upper()
    if not IBAN.fullmatch(compact):
        return {"success": False, "message": "not shaped like an IBAN"}
    digits = "".join(str(int(character, 36)) for character in compact[4:] + compact[:4])
    return {"success": True, "valid": int(digits) % 97 == 1}


@tool
def round_to_cents(amount: str) -> str:
    """Round a decimal amount to two places."""
    try:
        value = Decimal(amount).quantize(Decimal("0.01"))
    except InvalidOperation:
        return f"Error: {amount!r} is not an amount"
    return str(value) if value.is_finite() else "Error: the amount must be finite"


@tool
def approve_spend(amount: float, remaining_budget: float) -> dict:
    """Approve a purchase against what is left of a budget."""
    if amount <= 0:
        raise BudgetError("the amount must be positive")
    if amount > remaining_budget:
        raise BudgetError(f"only {remaining_budget} is left")
    return {"approved": True, "left": remaining_budget - amount}


@tool
def line_total(unit_price: float, quantity: int) -> float:
    """Multiply a unit price by a quantity. Negative values are credits."""
    return unit_price * quantity


@tool
def split_bill(cents: Annotated[int, Field(ge=0)], people: Annotated[int, Field(ge=1, le=50)]) -> list[int]:
    """Split a bill so that the shares differ by a cent at most."""
    share, extra = divmod(cents, people)
    shares = [share + (index < extra) for index in range(people)]
    assert sum(shares) == cents
    return shares


@tool
def card_is_current(expiry: str, today: date) -> bool:
    """Tell whether a card is still in date.

    Args:
        expiry: As printed on the card, MM/YY.
        today: The day of the payment.
    """
    month, slash, year = expiry.partition("/")
    if not (slash and len(month) == len(year) == 2 and (month + year).isdecimal()):
        return False
    return date(2000 + int(year), int(month), 1) >= today.replace(day=1)
