"""A shopping basket and its orders."""

import secrets
from typing import Annotated

from needle import Field, ToolError, tool

CATALOGUE = {
    "MUG-01": {"title": "Enamel mug", "cents": 1200, "sizes": {}},
    "TEE-02": {"title": "Logo T-shirt", "cents": 2400, "sizes": {"S": 4, "M": 0, "L": 7}},
    "CAP-03": {"title": "Canvas cap", "cents": 1800, "sizes": {"M": 2}},
}


class OutOfStock(Exception):
    """Not enough of a product is left."""


def _product(sku):
    if sku not in CATALOGUE:
        raise ToolError(f"no product {sku!r}; search the catalogue first")
    return CATALOGUE[sku]


@tool
def search_catalogue(words: str = "") -> list[dict]:
    """Find products by their title."""
    found = [(sku, item) for sku, item in CATALOGUE.items() if words.lower() in item["title"].lower()]
    return [{"sku": sku, "title": item["title"], "cents": item["cents"]} for sku, item in found]


@tool
def stock_message(sku: str, size: str) -> str:
    """Tell a customer whether a size is in stock."""
    sizes = _product(sku)["sizes"]
    if size not in sizes:
        return "Error: the product does not come in that size"
    try:
        if sizes[size] > 3:
            return "In stock"
        return "Only " + sizes[size] + " left"
    except Exception as error:
        return f"Could not check the stock: {error}"


class Basket:
    """One customer's basket and order history."""

    def __init__(self):
        self.lines = {}
        self.orders = {}

    def _order(self, order_id):
        try:
            return self.orders[order_id]
        except KeyError:
            raise ToolError(f"no order {order_id!r}") from None

    @tool
    def add_to_basket(self, sku: str, quantity: Annotated[int, Field(ge=1)] = 1) -> dict:
        """Put a product in the basket."""
        _product(sku)
        if quantity > 20:
            raise OutOfStock("we can send at most 20 at a time")
        self.lines[sku] = self.lines.get(sku, 0) + quantity
        return {"sku": sku, "quantity": self.lines[sku]}

    @tool
    def set_quantity(self, sku: str, quantity: Annotated[int, Field(ge=0, le=20)]) -> dict:
        """Change how many of a product are in the basket."""
        if sku not in self.lines:
            return {"error": "that product is not in the basket"}
        self.lines[sku] = quantity
        return {"sku": sku, "quantity": quantity}

    @tool
    def basket_summary(self) -> dict:
        """Total the basket."""
        if not self.lines:
            return {"items": 0, "cents": 0}
        items = sum(self.lines.values())
        cents = sum(CATALOGUE[sku]["cents"] * quantity for sku, quantity in self.lines.items())
        return {"items": items, "cents": cents, "average_cents": cents // items}

    @tool
    def check_out(self) -> dict:
        """Order everything in the basket."""
        if not any(self.lines.values()):
            raise ToolError("the basket is empty")
        order_id = f"ord_{secrets.token_hex(6)}"
        self.orders[order_id] = {"lines": self.lines, "shipment": {"carrier": "Posten", "days": 3}}
        self.lines = {}
        return {"order_id": order_id}

    @tool
    def cancel_order(self, order_id: str) -> str:
        """Cancel an order that has not arrived."""
        self._order(order_id)["shipment"] = None
        return "cancelled"

    @tool
    def track_order(self, order_id: str) -> str:
        """Tell where an order is."""
        shipment = self._order(order_id)["shipment"]
        return f"With {shipment['carrier']}, due in {shipment['days']} days"


basket = Basket()
