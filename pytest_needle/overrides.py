"""Working out each tool's options, and catching overrides that would silently do nothing."""

from __future__ import annotations

import builtins
import difflib
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

from needle.inspection import nearest, walk
from pytest_needle.options import ToolOptions, matches
from pytest_needle.records import ToolUnderTest
from pytest_needle.settings import SettingsError, did_you_mean

Overrides = Sequence[tuple[str, ToolOptions]]


def options_of(
    tools: Sequence[ToolUnderTest], defaults: ToolOptions, overrides: Overrides, *, are_all_tools: bool
) -> dict[ToolUnderTest, ToolOptions]:
    """Raises SettingsError. `are_all_tools` says that the overrides were written for just these tools."""
    options = dict.fromkeys(tools, _with_classes(defaults))
    problems: list[str] = []
    for glob, override in overrides:
        override = _with_classes(override)
        matched = [tool for tool in tools if matches(glob, tool)]
        options.update({tool: options[tool].merged(override) for tool in matched})
        problems += _misses(glob, override, matched, tools, are_all_tools)
    if problems:
        raise SettingsError("\n".join(problems))
    return options


def _misses(
    glob: str,
    override: ToolOptions,
    matched: list[ToolUnderTest],
    tools: Sequence[ToolUnderTest],
    are_all_tools: bool,
) -> Iterator[str]:
    """A run on part of a project meets overrides for the rest, so there only a near miss is a mistake."""
    if not matched:
        names = [tool.name for tool in tools]
        is_near = difflib.get_close_matches(glob, names, cutoff=0.88)
        if tools and glob != "*" and (are_all_tools or is_near):
            yield f"the settings for {glob!r} match no tool; {did_you_mean(glob, names)}"
        return
    declared = {
        name
        for tool in (matched if override.values else ())
        if isinstance(tool.parameters, dict)
        for _, node in walk(tool.parameters)
        if isinstance(node.get("properties"), dict)
        for name in node["properties"]
    }
    for name in override.values.keys() - declared:
        if are_all_tools or "*" not in glob or difflib.get_close_matches(name, declared, cutoff=0.88):
            hint = did_you_mean(name, declared)
            yield f"`values` for {glob!r} names {name!r}, which is no parameter there; {hint}"


def _with_classes(options: ToolOptions) -> ToolOptions:
    if not options.raises:
        return options
    return replace(
        options, raises=tuple(kind for name in options.raises for kind in _classes_named(str(name)))
    )


def _classes_named(name: str) -> list[type[BaseException]]:
    loaded: list[type[BaseException]] = [BaseException]
    for kind in loaded:  # The list grows while it is read.
        loaded += type.__subclasses__(kind)
    try:
        found = [pkgutil.resolve_name(name)] if "." in name or ":" in name else [getattr(builtins, name)]
    except (ImportError, AttributeError, ValueError):
        found = [kind for kind in loaded if kind.__name__ == name]
    if found and all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in found):
        return found
    close = nearest(name.rpartition(".")[2], {kind.__name__ for kind in loaded})
    hint = f"did you mean {close!r}?" if close else 'write it with its module, as in "json.JSONDecodeError"'
    raise SettingsError(f"`raises` names {name!r}, which is no exception class; {hint}")
