import secrets
from datetime import date

from needle import Field, ToolError, tool

PLANS = {"basic": {"cents": 500, "seats": 1}, "team": {"cents": 4000, "seats": 10}, "trial": {"cents": 0}}
carts: dict[str, list[str] | None] = {}


@tool
def page_count(rows: int, per_page: int = 20) -> int:
    """Count the pages that a listing fills."""
    return -(-rows // per_page)


@tool
def next_bill(plan: str, last_bill: str) -> str:
    """Say when a plan is billed next, and for how many seats."""
    if plan not in PLANS:
        raise ToolError("there is no such plan")
    try:
        last = date.fromisoformat(last_bill)
    except ValueError:
        raise ToolError("give the date as YYYY-MM-DD") from None
    due = date(last.year, last.month + 1, 1)
    return f"{due}: {PLANS[plan]['seats']} seats"


@tool
def top_sellers(count: int = Field(default=0, ge=1, le=20)) -> list[str]:
    """List the products that sell best."""
    return ["tea", "cups"][:count]


@tool
def open_cart() -> dict[str, str]:
    """Start a shopping cart."""
    cart_id = secrets.token_hex(8)
    carts[cart_id] = []
    return {"id": cart_id}


@tool
def check_out(cart_id: str) -> int:
    """Order what is in a cart, and return the number of items."""
    if cart_id not in carts:
        raise ToolError("there is no such cart")
    items, carts[cart_id] = carts[cart_id], None
    return len(items)
