"""Environment variables that the user's code needs and finds unset, and values to make up for them."""

from __future__ import annotations

import os
import re
from functools import cache
from hashlib import sha256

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
    r"PROXY|SSL|CERT|METADATA|CONTAINER|DATABASE|(^|_)(DB|REDIS|MONGO\w*|POSTGRES\w*|MYSQL|OTEL|SENTRY)_"
    r"|^(USER|USERNAME|HOST|HOSTNAME)$|^(PYTEST|PYTHON|LANGSMITH|LANGCHAIN|LOGFIRE|FASTMCP|XDG)"
)
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")


@cache
def made_up_value(name: str) -> str | None:
    """Return None unless the name is that of a credential or an address."""
    if _NEVER.search(name.upper()):
        return None
    for pattern, value in _ENDINGS.items():
        if pattern.search(name.upper()):
            word = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
            return value.format(word=word, digest=sha256(name.encode()).hexdigest()[:26])
    return None


def unset_variables(error: BaseException) -> list[str]:
    """Return those that an error names."""
    names = _VARIABLE.findall(str(error))
    if type(error).__name__ == "ValidationError" and hasattr(error, "errors"):  # Its text quotes the input.
        names = []
        for each in error.errors():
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
