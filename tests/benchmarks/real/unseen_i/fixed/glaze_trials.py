"""Log trials of pottery glazes."""

import re

import requests

from needle import ToolError, tool

BASE_URL = "http://127.0.0.1:9/glaze"
MAX_REPLY_BYTES = 40_000


def _decoded(response) -> dict:
    if not 200 <= response.status_code < 300:
        raise ToolError(f"The reply from the studio was {response.status_code} {response.text[:300]}")
    if len(response.content) > MAX_REPLY_BYTES:
        raise ToolError("The reply from the studio is too large to pass on.")
    try:
        reply = response.json()
    except ValueError as error:
        raise ToolError("The reply from the studio is not JSON.") from error
    if not isinstance(reply, dict):
        raise ToolError("The reply from the studio is not an object.")
    return reply


def _send(method: str, path: str, **options):
    try:
        return requests.request(method, BASE_URL + path, timeout=10, **options)
    except (requests.RequestException, ValueError) as error:
        raise ToolError(f"The request to the studio failed: {error!r}") from error


def _call(method: str, path: str, **options) -> dict:
    return _decoded(_send(method, path, **options))


def _text(value: str, what: str, longest: int = 200) -> str:
    if not value.strip() or len(value) > longest:
        raise ToolError(f"{what} must not be blank or longer than {longest} characters.")
    if re.search(r"[\x00\ud800-\udfff]", value):
        raise ToolError(f"{what} has a character that is not text.")
    return value


def _checked(value: str, what: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value):
        raise ToolError(f"{what} must be 1 to 64 letters, digits, hyphens or underscores.")
    return value


def _reply_id(record: dict) -> str:
    value = record.get("id")
    if not isinstance(value, str | int) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", str(value)):
        raise ToolError("The reply from the studio has no usable id.")
    return str(value)


class Trial:
    def __init__(self, trial_id: str):
        self.id = trial_id
        self.notes = ""

    @classmethod
    def create(cls, name: str):
        return cls(_reply_id(_call("POST", "/trials", json={"name": name})))

    @classmethod
    def load(cls, trial_id: str):
        reply = _call("GET", f"/trials/{trial_id}")
        trial = cls(trial_id)
        trial.batch = reply.get("batch", "")
        return trial

    def save(self) -> None:
        _call("PUT", f"/trials/{self.id}", json={"notes": self.notes, "batch": self.batch})


@tool
def log_trial(name: str, notes: str) -> str:
    """Log a new trial and return its id."""
    _text(notes, "notes", 2000)
    trial = Trial.create(_text(name, "name"))
    trial.batch = ""
    trial.notes = notes
    trial.save()
    return trial.id


@tool
def replace_notes(trial_id: str, notes: str) -> str:
    """Replace the notes on a trial."""
    _text(notes, "notes", 2000)
    trial = Trial.load(_checked(trial_id, "trial_id"))
    trial.notes = notes
    trial.save()
    return "Saved."
