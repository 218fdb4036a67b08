"""Environment variables: setting some for a while, and values for those that the user's code finds unset."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from hashlib import sha256
from typing import Any

from pytest_needle.model.errors import problems_in

_VALUES = {
    r"URL|URI|ENDPOINT|API_BASE|SERVER|INSTANCE": "https://{word}.example",
    r"HOST|HOSTNAME|DOMAIN": "{word}.example",
    r"EMAIL": "{word}@example.com",
    r"REGION": "us-east-1",
    r"KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASS|PAT|KEY_ID": "madeup{digest}",
    r"USER|USERNAME|ID|SID|ACCOUNT|ORG|WORKSPACE|TENANT|SUBDOMAIN|PROJECT": "{word}",
}
_ENDINGS = {re.compile(rf"(^|_)({pattern})$"): value for pattern, value in _VALUES.items()}
# A value for one of these would redirect or reconfigure a client, or is no HTTP address.
_NEVER = re.compile(
    r"PROXY|SSL|CERT|METADATA|CONTAINER|UNIVERSE|DATABASE|(^|_)(DB|REDIS|MONGO\w*|POSTGRES\w*|MYSQL|OTEL|SENTRY)_"
    r"|^(USER|USERNAME|HOST|HOSTNAME)$|^(PYTEST|PYTHON|LANGSMITH|LANGCHAIN|LOGFIRE|FASTMCP|XDG)"
)
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_DIGITS_OF_A_KEY = 26


def read_variables(value: Any) -> dict[str, str]:
    """Check the `env` setting. Raises ValueError, whose text holds none of the values."""
    if not isinstance(value, dict):
        raise ValueError('expected a table, such as { API_URL = "http://localhost" }')
    for name, text in value.items():
        if not name or "=" in name or "\0" in name:
            raise ValueError(f"{name!r} cannot be the name of a variable")
        if not isinstance(text, str) or "\0" in text:
            raise ValueError(f"expected a text in quotes for {name}")
    return value


def set_variables(variables: Mapping[str, str]) -> ExitStack:
    """In force from now until the result is closed."""
    exits = ExitStack()
    for name in variables:
        if name in os.environ:
            exits.callback(os.environ.__setitem__, name, os.environ[name])
        else:
            exits.callback(os.environ.pop, name, None)
    os.environ.update(variables)
    return exits


@cache
def made_up_value(name: str) -> str | None:
    """Return None unless the name is that of a credential or an address."""
    if _NEVER.search(name.upper()):
        return None
    for pattern, value in _ENDINGS.items():
        if pattern.search(name.upper()):
            word = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
            return value.format(word=word, digest=sha256(name.encode()).hexdigest()[:_DIGITS_OF_A_KEY])
    return None


def unset_variables(error: BaseException) -> list[str]:
    """Return those that an error names."""
    names = _VARIABLE.findall(str(error))
    if problems := problems_in(error):  # Its text quotes the input.
        names = []
        for each in problems:
            if each["type"] == "missing":  # pydantic-settings names a variable by its field.
                names.append(str(each["loc"][0]).upper())
            else:
                names += _VARIABLE.findall(each["msg"])
    return [name for name in dict.fromkeys(names) if name not in os.environ]


def how_to_set(names: list[str]) -> str:
    """Return lines to append to a message."""
    if not names:
        return ""
    values = ", ".join(f'{name} = "{_placeholder(name)}"' for name in names)
    return f"\nIf it needs a variable, give it one in pyproject.toml:\n[tool.needle]\nenv = {{ {values} }}"


def _placeholder(name: str) -> str:
    return "https://service.example" if name.endswith(("URL", "URI", "ENDPOINT")) else "made-up-for-tests"
