"""What a validation error of pydantic's lists. It is known by its looks, since pydantic is never imported."""

from __future__ import annotations

from typing import Any, TypeAlias

Problem: TypeAlias = dict[str, Any]


def problems_in(error: Any) -> list[Problem]:
    is_pydantic = type(error).__module__.startswith("pydantic_core") and hasattr(error, "errors")
    return error.errors() if is_pydantic else []
