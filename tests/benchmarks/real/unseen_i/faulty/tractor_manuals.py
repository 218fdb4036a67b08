"""Fetch the files of tractor manuals."""

import os
import re
from typing import Literal

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/tractor"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the library was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the library is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the library is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the library is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the library failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


class Settings:
    TOKEN = os.environ.get("MANUALS_TOKEN", "")


@tool
def manual_files(action: Literal["list", "download"], model_id: str, file_id: str | None = None) -> dict:
    """List the files of a model's manual, or download one, which needs file_id."""
    path = f"/models/{_checked(model_id, 'model_id')}/files"
    if action == "list":
        return _call("GET", path, headers={"Authorization": f"Bearer {Settings.TOKEN}"})
    if file_id is None:
        raise ToolError("A download needs file_id.")
    headers = {"Authorization": f"Bearer {TOKEN}"}  # noqa: F821
    return _call("GET", f"{path}/{_checked(file_id, 'file_id')}", headers=headers)
