"""Order gift hampers from a delicatessen."""

import json
import re

import httpx
from pydantic import BaseModel, Field, ValidationError, field_validator

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/deli"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the shop failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The shop's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The shop did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The shop's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _field(reply: dict, key: str, kind: type):
    if not isinstance(reply.get(key), kind):
        raise ToolError(f"The service's reply has no usable {key}.")
    return reply[key]


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _text(value: str, what: str) -> str:
    if not value.strip() or not value.isprintable() or len(value) > 200:
        raise ToolError(f"{what} must be one line of 1 to 200 printable characters.")
    return value


class Order(BaseModel):
    recipient: str = Field(min_length=1, max_length=200)
    products: list[str] = Field(min_length=1, max_length=30)

    @field_validator("products", mode="before")
    @classmethod
    def _decode(cls, value):
        # Models often send a nested value as a string of JSON.
        is_flat_list = isinstance(value, str) and value.count("[") == 1 and "{" not in value
        return json.loads(value) if is_flat_list else value


@tool
def order_hamper(order: dict) -> dict:
    """Order a hamper. The order has a recipient (a name) and products (a list of 1 to 30 product ids)."""
    try:
        parsed = Order.model_validate(order)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ToolError(f"The order is not valid at {problem['loc']}: {problem['msg']}") from error
    products = [_checked(product, "A product id") for product in parsed.products]
    reply = _call(
        "POST", "/orders", json={"recipient": _text(parsed.recipient, "recipient"), "products": products}
    )
    return {"order_id": _field(reply, "id", str)}


@tool
def list_products() -> list[dict]:
    """List the id and name of everything that can go in a hamper."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/products"), "products")
    ]
