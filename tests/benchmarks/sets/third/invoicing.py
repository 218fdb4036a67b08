"""Quotes and invoices for a freelancer."""

import uuid
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from typing import Literal, Optional

import pydantic
from pydantic import BaseModel, field_validator, model_validator

from needle import Field, ToolError, tool

VAT = {"GB": 20, "DE": 19, "FR": 20, "IE": 23, "NL": 21}


class Terms(str, Enum):
    ON_RECEIPT = "on_receipt"
    NET_14 = "net_14"
    NET_30 = "net_30"
    END_OF_MONTH = "end_of_month"


class Line(BaseModel):
    description: str
    quantity: int = pydantic.Field(1, ge=1, le=1000)
    unit_price: float = pydantic.Field(ge=0, le=100_000)


class Discount(BaseModel):
    kind: Literal["percent", "fixed"]
    value: float = pydantic.Field(ge=0, le=100_000)
    cap: Optional[float] = pydantic.Field(None, ge=0, le=100_000)


class Client(BaseModel):
    name: str
    country: str = pydantic.Field(description="Two-letter country code")
    business: bool = False
    vat_number: Optional[str] = None

    @field_validator("country")
    @classmethod
    def _served(cls, value):
        if value.upper() not in VAT:
            raise ValueError(f"we only invoice clients in {', '.join(VAT)}")
        return value.upper()


class Period(BaseModel):
    start: date
    end: date

    @model_validator(mode="after")
    def _ordered(self):
        if self.end < self.start:
            raise ValueError("the period ends before it starts")
        return self


class Totals(BaseModel):
    net: float
    vat: float
    gross: float


INVOICES: dict[str, dict] = {}


def _pence(lines):
    return sum(round(line.unit_price * 100) * line.quantity for line in lines)


def _invoice(invoice_id):
    try:
        return INVOICES[invoice_id]
    except KeyError:
        raise ToolError(f"Unknown invoice {invoice_id}") from None


@tool
def quote_totals(client: Client, lines: list[Line]) -> Totals:
    """Work out the net, VAT and gross amounts of a quote."""
    net = _pence(lines)
    vat = net * VAT[client.country] // 100
    return Totals(net=net / 100, vat=vat / 100, gross=(net + vat) / 100)


@tool
def billable_days(period: Period) -> int:
    """Count the weekdays in a period, both ends included."""
    weeks, rest = divmod((period.end - period.start).days + 1, 7)
    return weeks * 5 + sum((period.start.weekday() + n) % 7 < 5 for n in range(rest))


@tool
def round_to_pence(amount: str = Field(description="An amount of money, as text", max_length=20)) -> str:
    """Round an amount to whole pence."""
    return str(Decimal(amount).quantize(Decimal("0.01")))


@tool
def apply_discount(lines: list[Line], discount: Discount) -> dict:
    """Apply a discount to the lines of a quote."""
    if not lines:
        raise ToolError("There is nothing to discount.")
    net = _pence(lines) / 100
    if discount.kind == "percent":
        if discount.value > 100:
            raise ToolError("A discount cannot be more than 100%.")
        saving = net * discount.value / 100
    else:
        saving = discount.value
    if discount.cap is not None:
        saving = min(saving, discount.cap)
    total = round(net - saving, 2)
    assert total >= 0, "negative total"
    return {"total": total, "saving": round(saving, 2)}


@tool
def vat_wording(client: Client) -> str:
    """Write the VAT line for the foot of an invoice."""
    if not client.name.strip():
        raise ToolError("The client needs a name.")
    if client.country == "GB" or not client.business:
        return f"VAT charged at {VAT[client.country]}%."
    return f"Reverse charge: {client.name}, VAT no. {client.vat_number.replace(' ', '')}."


@tool
def payment_due(issued: date, terms: Terms) -> str:
    """Give the date on which an invoice falls due."""
    if not 2000 <= issued.year < 2100:
        raise ToolError("Check the year of the issue date.")
    if terms is Terms.END_OF_MONTH:
        due = date(issued.year, issued.month + 1, 1) - timedelta(days=1)
    elif terms is Terms.ON_RECEIPT:
        due = issued
    else:
        due = issued + timedelta(days=int(terms.value.removeprefix("net_")))
    return due.isoformat()


class Instalment(BaseModel):
    number: int
    pence: int


@tool
def instalment_plan(
    total_pence: int = Field(le=10**9), parts: int = 3, deposit_percent: int = 0
) -> list[Instalment]:
    """Split a total into instalments, after an optional deposit."""
    if total_pence < 1000:
        raise ToolError("Totals under ten pounds are paid at once.")
    if not 2 <= parts <= 12:
        raise ToolError("Choose between 2 and 12 instalments.")
    if not 0 <= deposit_percent <= 50:
        raise ToolError("A deposit is at most half.")
    deposit = total_pence * deposit_percent / 100
    plan = [Instalment(number=0, pence=deposit)] if deposit else []
    each, odd = divmod(total_pence - int(deposit), parts)
    return plan + [Instalment(number=n + 1, pence=each + (n < odd)) for n in range(parts)]


@tool
def raise_invoice(client: Client, lines: list[Line] = Field(min_items=1)) -> dict:
    """Issue an invoice."""
    invoice_id = f"inv_{uuid.uuid4().hex[:12]}"
    INVOICES[invoice_id] = {"client": client, "pence": _pence(lines), "payments": []}
    return {"invoice": {"id": invoice_id, "total": _pence(lines) / 100}}


@tool
def record_payment(
    invoice_id: str, pence: int = Field(ge=1, le=10**9), paid_on: Optional[date] = None
) -> dict:
    """Record money received against an invoice."""
    invoice = _invoice(invoice_id)
    invoice["payments"].append({"pence": pence, "on": paid_on})
    return {"outstanding": (invoice["pence"] - sum(p["pence"] for p in invoice["payments"])) / 100}


@tool
def invoice_statement(invoice_id: str) -> list[str]:
    """List the payments on an invoice, oldest first."""
    payments = sorted(_invoice(invoice_id)["payments"], key=lambda payment: payment["on"])
    return [f"{payment['on'] or 'undated'}: {payment['pence'] / 100:.2f}" for payment in payments]


@tool
def forget_client(name: str) -> dict:
    """Erase every invoice of a client, on their request."""
    erased = 0
    for invoice_id, invoice in INVOICES.items():
        if invoice["client"].name.casefold() == name.casefold():
            del INVOICES[invoice_id]
            erased += 1
    return {"erased": erased}


@tool
def check_line_json(text: str) -> dict:
    """Check whether some JSON text is a valid invoice line."""
    try:
        line = Line.model_validate_json(text)
    except pydantic.ValidationError as error:
        return {"valid": False, "problems": [problem["type"] for problem in error.errors()]}
    return {"valid": True, "quantity": line.quantity}
