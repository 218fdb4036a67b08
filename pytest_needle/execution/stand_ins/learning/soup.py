"""A Beautiful Soup that grows whatever element is looked for."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_needle.execution.stand_ins.learning.watching import plain
from pytest_needle.execution.stand_ins.patching import Function, Patcher
from pytest_needle.execution.stand_ins.replies.knowledge import Shape
from pytest_needle.execution.stand_ins.replies.pages import element
from pytest_needle.model.patterns import matching
from pytest_needle.source.ownership import UserCode

_STEP = re.compile(r"(?:\[[^\]]*\]|[^\s>+~\[])+")
_NOT_ATTRIBUTES = ("recursive", "string", "text", "limit", "_stacklevel")
# Code often picks a cell by its position.
_CELLS_IN_A_ROW = 8


class Soups:
    def __init__(self, code: UserCode, spy_for_page: Callable[[Any], Any]) -> None:
        self._code = code
        self._spy_for_page = spy_for_page
        self._shapes: dict[int, tuple[Any, Shape]] = {}
        """By the id of each tag, which is kept alive."""

    def hook(self, patcher: Patcher) -> None:
        patcher.wrap("bs4:BeautifulSoup.__init__", self._parsing)
        for method, is_repeated in (("find", False), ("find_all", True)):
            patcher.wrap(f"bs4.element:Tag.{method}", partial(self._searching, _as_selector, is_repeated))
        for method, is_repeated in (("select_one", False), ("select", True)):
            patcher.wrap(f"bs4.element:Tag.{method}", partial(self._searching, _first_selector, is_repeated))
        for method in ("get", "__getitem__"):
            patcher.wrap(f"bs4.element:Tag.{method}", self._reading)

    def _parsing(self, real: Function) -> Function:
        def parse(soup: Any, markup: Any = "", *args: Any, **kwargs: Any) -> None:
            if (spy := self._spy_for_page(markup)) is not None:
                self._shapes[id(soup)] = soup, spy._shape
                markup = plain(spy)
            real(soup, markup, *args, **kwargs)

        return parse

    def _shape_for_user(self, tag: Any) -> Shape | None:
        frame = sys._getframe(2)
        if frame.f_code.co_name == "__getattr__" and frame.f_back:  # As in `soup.title`.
            frame = frame.f_back
        is_known = id(tag) in self._shapes and self._code.owns(frame.f_code.co_filename)
        return self._shapes[id(tag)][1] if is_known else None

    def _searching(self, selector_of: Callable[..., str], is_repeated: bool, real: Function) -> Function:
        def search(tag: Any, *args: Any, **kwargs: Any) -> Any:
            found, parent = real(tag, *args, **kwargs), self._shape_for_user(tag)
            if parent is None or not (steps := _STEP.findall(selector_of(*args, **kwargs))):
                return found
            shape = parent
            for step in steps:
                shape = shape.child(step)
            shape.is_iterated = shape.is_iterated or is_repeated
            if steps[-1] in ("td", "th"):
                shape.least = _CELLS_IN_A_ROW
            if not found:
                for number in range(max(1, shape.least)):
                    markup = element(steps[0], parent.fields[steps[0]], number)
                    tag.append(sys.modules["bs4"].BeautifulSoup(markup, "html.parser"))
                found = real(tag, *args, **kwargs)
            for each in found if is_repeated else [found]:
                self._shapes[id(each)] = each, shape
            return found

        return search

    def _reading(self, real: Function) -> Function:
        def read(tag: Any, key: Any, *args: Any, **kwargs: Any) -> Any:
            if (shape := self._shape_for_user(tag)) and type(key) is str:
                shape.child(f"@{key}")
                tag.attrs.setdefault(key, key)
            return real(tag, key, *args, **kwargs)

        return read


def _first_selector(selector: str = "", *_: Any, **__: Any) -> str:
    return re.sub(r":[\w-]+(\([^)]*\))?(?![^\[]*\])", "", selector).partition(",")[0]


def _as_selector(name: Any = None, attrs: Any = None, *_: Any, **keywords: Any) -> str:
    wanted = {"class": attrs} if isinstance(attrs, str) else dict(attrs or {})
    wanted |= {key.rstrip("_"): value for key, value in keywords.items() if key not in _NOT_ATTRIBUTES}
    selector = _example(name) or "div"
    for key, value in wanted.items():
        if key == "class":
            selector += "".join(f".{word}" for word in _example(value).split())
        else:
            selector += f'[{key}="{_example(value)}"]' if _example(value) else f"[{key}]"
    return selector


def _example(matcher: Any) -> str:
    if isinstance(matcher, list | tuple) and matcher:
        return _example(matcher[0])
    if isinstance(matcher, re.Pattern):
        return matching(matcher.pattern, 0)
    return matcher if isinstance(matcher, str) else ""
