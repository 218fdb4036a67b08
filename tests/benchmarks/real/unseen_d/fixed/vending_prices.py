"""Manage the prices in vending machines."""

import os
import re

import httpx

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/vending"
MAX_REPLY_BYTES = 40_000


def _call(method: str, path: str, **options) -> dict:
    try:
        response = httpx.request(method, BASE_URL + path, timeout=10, **options)
        response.raise_for_status()
    except httpx.HTTPError as error:
        raise ToolError(f"The request to the vending service failed: {error}") from error
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The vending service's reply is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The vending service did not answer in JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The vending service's reply is not an object.")
    return reply


def _rows(reply: dict, key: str) -> list[dict]:
    rows = reply.get(key)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ToolError(f"The service's reply has no list of {key}.")
    return rows


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _between(value: int, low: int, high: int, what: str) -> int:
    if not low <= value <= high:
        raise ToolError(f"{what} must be from {low} to {high}.")
    return value


def _submit(path: str, fields: dict) -> dict:
    token = os.environ.get("VENDING_TOKEN")
    if not token:
        raise ToolError("VENDING_TOKEN is not set.")
    body = dict(fields)
    body["token"] = token
    return _call("POST", path, json=body)


@tool
def set_price(machine_id: str, slot: int, pence: int) -> str:
    """Set the price, from 5 to 2,000 pence, of a machine's slot (1 to 80)."""
    change = {"slot": _between(slot, 1, 80, "slot"), "pence": _between(pence, 5, 2000, "pence")}
    reply = _submit(f"/machines/{_checked(machine_id, 'machine_id')}/prices", change)
    if reply.get("accepted") is not True:
        raise ToolError(f"The machine did not accept this change: {change}")
    return f"Slot {slot} now costs {pence}p."


@tool
def list_machines() -> list[dict]:
    """List the id and name of every machine."""
    return [
        {"id": row.get("id"), "name": row.get("name")} for row in _rows(_call("GET", "/machines"), "machines")
    ]
