"""What an exception in a study says about a made-up value."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from traceback import walk_tb
from typing import Any

from pytest_needle.execution.stand_ins.learning.copies import (
    is_a_copy,
    mend_copy,
    supply_arguments,
    supply_named,
)
from pytest_needle.execution.stand_ins.learning.spies import NumberSpy, Spy, TextSpy
from pytest_needle.execution.stand_ins.learning.watching import KINDS, Notes, Watched, plain
from pytest_needle.execution.stand_ins.replies.forms import raising_frame
from pytest_needle.execution.stand_ins.replies.knowledge import LIKELY, USED
from pytest_needle.execution.stand_ins.replies.making import OWN_LINK, UNREAD_KEYS, kind_at
from pytest_needle.execution.stand_ins.replies.names import LINKS_HOST, guess, snake_case
from pytest_needle.model.data import get
from pytest_needle.model.errors import problems_in
from pytest_needle.model.patterns import STATED_PATTERN
from pytest_needle.source.sdks import package_of

# What an exception that quotes a made-up text says about it. A group holds the style.
_COMPLAINTS = {
    r"does not match format '(.*)'": "",
    r"(?i)isoformat|iso ?8601|date|string format": "date-time",
    r"(?i)invalid literal for int|convert string to float|decimal": "digits",
    r"(?i)\burl\b|scheme|protocol": "uri",
    r"(?i)time ?zone": "zone",
    r"(?i)version": "version",
    r"(?i)address": "ipv4",
}
# What it says that a regular expression can put right, in which the group takes the place of the dots.
_CONSTRAINTS = {r"at least (\d{1,3}) characters": r"\w{...}", STATED_PATTERN: "..."}
# These do not quote the text, so the one that was read last is suspected.
_UNQUOTED_COMPLAINTS = {
    r"missing an 'http": "uri",
    r"ConversionSyntax": "digits",
    r"Not enough segments": "jwt",
    r"UUID string": "uuid",
    r"Incorrect padding|Invalid base64": "base64",
}
_DATE_LIBRARIES = ("dateutil", "pendulum", "arrow", "iso8601", "isodate")
_LOCAL_TIME = "%Y-%m-%dT%H:%M:%S"
_ENCODED_NAME = re.compile(r"(?i)^content$|^data$|64")
_CHOICES = re.compile(r"(?i)(?:expected|one of)[^'\n]*[\[({]('[^']+'(?:, '[^']+')+)[\])}]")
# Others, such as an IndexError, may come of a plain text that was cut from a made-up one.
_OWN_FAULTS = (TypeError, AttributeError, KeyError, ZeroDivisionError, OverflowError)
_PLAIN_DATA = re.compile(r"\b(dict|list|int|float|bool)\b")
_MISSING = re.compile(r"(?i)missing|required|not be .?None")
_LOST_TRACK = re.compile(r"NoneType|\bstr\b|string")


def mend(notes: Notes, exception: BaseException) -> bool:
    """Mend what an exception says is wrong with a made-up value. Return whether it concerns one."""
    if any(each(notes, exception) for each in (mend_copy, _supply_refused, supply_arguments, _satisfy_sdk)):
        return True
    read = notes.spies.copy()
    spies = [*_texts_without_spies(notes), *read]
    notes.spies = read
    messages = [
        f"{each['msg']} {each['input']}" for each in problems_in(exception) if type(each["input"]) is str
    ]
    mended = [_mend_value(spies, exception, each) for each in messages or [text_of(exception)]]
    return any(mended) or supply_named(notes, exception)


def _supply_refused(notes: Notes, exception: BaseException) -> bool:
    """An SDK may read even a field that it requires with `get`, and then name it in an error."""
    words = {snake_case(word) for word in re.findall(r"\w+", text_of(exception))}
    if problems := problems_in(exception):
        words = {snake_case(str(each["loc"][-1])) for each in problems if each["loc"]}
    elif not _MISSING.search(text_of(exception)):
        return False
    named = [
        (key, shape) for key in notes.refused if snake_case(key) in words for shape in notes.refused[key]
    ]
    for key, shape in named:
        shape.child(key).is_required, shape.child(key).is_left_out = True, False
    return bool(named)


def _texts_without_spies(notes: Notes) -> list[Any]:
    """A model is given plain data, so the texts deep in it have no spies yet."""
    known = {id(spy._shape) for spy in notes.spies}
    queue = [(spy._source, spy._shape, spy._place) for spy in notes.spies if not spy._place.path]
    texts = []
    for source, shape, place in queue:
        kind = kind_at(shape, place)
        if kind == "string" and id(shape) not in known and not source.maker.is_absent(shape, place):
            texts.append(source.spy(shape, place))
        elif kind == "list" and shape.item:
            queue.append((source, shape.item, place.at_index(0)))
        elif kind == "object":
            queue += [(source, field, place.at_key(key)) for key, field in shape.fields.items()]
    return [text for text in texts if type(text) is TextSpy]


def _mend_value(spies: Sequence[Any], exception: BaseException, message: str) -> bool:
    if "offset-naive" in message and _drop_offsets(spies):
        return True
    if NumberSpy.__name__ in message:
        for spy in [each for each in spies if type(each) is NumberSpy and not each._shape.certainty][-1:]:
            spy._shape.settle("string", LIKELY)
    unknown = [spy for spy in spies if type(spy) is TextSpy and spy._kind == "string"]
    unknown = [spy for spy in unknown if not spy._shape.style and not spy._shape.constants]
    if unknown and TextSpy.__name__ in message and type(exception) is TypeError:
        unknown[-1]._shape.settle("number", LIKELY)
    if isinstance(exception, binascii.Error):  # It was made bytes first, where no spy follows.
        unknown = [spy for spy in unknown if _ENCODED_NAME.search(spy._place.name)] or unknown
    for pattern, style in _UNQUOTED_COMPLAINTS.items():
        if unknown and re.search(pattern, message):
            unknown[-1]._shape.style = style
            return True
    quoted = [spy for spy in spies if type(spy) is TextSpy and _is_quoted(spy, message)]
    if not quoted and (text := _taken_for_a_date(exception)) is not None:
        quoted, message = [text], "not a date"
    if LINKS_HOST in message and not quoted:
        for link in [each for each in spies if each._kind == "string" and LINKS_HOST in str(each)]:
            link._shape.style = OWN_LINK
        return True
    if quoted and (choices := _CHOICES.search(message)) and not quoted[-1]._shape.constants:
        quoted[-1]._shape.compare(min(re.findall(r"'([^']+)'", choices[1])))  # A set has no steady order.
        return True
    for pattern, wanted in _CONSTRAINTS.items():
        if quoted and (complaint := re.search(pattern, message)):
            quoted[-1]._shape.pattern = wanted.replace("...", complaint[1])
            return True
    for pattern, style in _COMPLAINTS.items():
        if quoted and (complaint := re.search(pattern, message)):
            shape = quoted[-1]._shape
            is_second_try = shape.style == style == "date-time"
            shape.style = "date" if is_second_try or shape.style == "date" else style or complaint[1]
            shape.settle("string", USED)
            break
    return bool(quoted) or Spy.__name__ in message


def _taken_for_a_date(exception: BaseException) -> Any:
    """A library of dates may quote only a part of the text that it was given."""
    for frame, _ in walk_tb(exception.__traceback__):
        if package_of(frame.f_globals.get("__name__")) in _DATE_LIBRARIES:
            callers = frame.f_back.f_locals.values() if frame.f_back else ()
            texts = [each for each in (*frame.f_locals.values(), *callers) if type(each) is TextSpy]
            texts = [each for each in texts if each._kind == "string" and not each._shape.style]
            return texts[0] if texts else None
    return None


def _drop_offsets(spies: Iterable[Watched]) -> bool:
    """The code compares a made-up time with a local one. If local times fail too, that is its own fault."""
    times = [
        spy._shape
        for spy in spies
        if spy._kind == "string" and (spy._shape.style or guess(spy._place.name).style) == "date-time"
    ]
    for shape in times:
        shape.style = _LOCAL_TIME
    return bool(times)


def _satisfy_sdk(notes: Notes, exception: BaseException) -> bool:
    """An SDK that raises has missed a value that it compared with, or taken a field for an error."""
    if (raiser := raising_frame(exception)) is None:
        return False
    words = re.findall(r"\w+", text_of(exception))  # As in "expected a list object".
    words = [*map("_".join, pairwise(words)), *words]
    wanted = [(shape, word) for shape, keys in notes.looked_up for word in words if word in keys][:1]
    for frame, _ in walk_tb(exception.__traceback__):
        wanted += notes.compared.get(frame, ())
    wanted = [(shape, value) for shape, value in wanted if not shape.constants]
    for shape, value in wanted:
        shape.settle(KINDS[type(value)], LIKELY)
        shape.compare(value)
    signs = [] if wanted else [shape for shape in notes.probed.get(raiser, ()) if not shape.constants]
    for shape in signs:
        shape.is_trouble = True
    return bool(wanted or signs)


def rejects_own_object(notes: Notes, exception: BaseException) -> bool:
    """Whether a model has refused an object that the code has made, whatever made-up values that holds."""
    given = (each["input"] for each in problems_in(exception) if each["type"].endswith("_type"))
    return any(
        notes.code.owns_class(type(each)) or (hasattr(type(each), "model_fields") and not notes.sdks)
        for each in given
    )


def lacks_own_keys(notes: Notes, exception: BaseException, data: dict[str, Any]) -> bool:
    """Whether a model misses a field of a dict whose keys the code has chosen, and no reply."""
    if notes.sdks or notes.refused:
        return False
    # An object that no model describes may have been passed on whole, as plain data.
    shapes = [spy._shape for spy in notes.spies if spy._kind == "object"]
    loose = [
        {*each.fields} for each in shapes if not any(field.is_required for field in each.fields.values())
    ]
    for problem in (each for each in problems_in(exception) if each["type"] == "missing"):
        holder: Any = data
        for step in problem["loc"][:-1]:
            holder = get(holder, (step,)) if type(holder) in (dict, list) else None
        if type(holder) is not dict or is_a_copy(holder, notes):
            continue
        if not any(holder.keys() <= keys for keys in (UNREAD_KEYS, *loose)):
            return True
    return False


def is_own_fault(notes: Notes, exception: BaseException, is_spied_on: bool) -> bool:
    """For an exception that concerns no made-up value."""
    if isinstance(exception, NameError | ImportError):
        return True
    if notes.sdks and not _is_beyond_sdk(notes, exception):
        return False
    if is_spied_on and type(exception) is AttributeError and type(exception.obj) is str:
        # No other JSON would have the attribute either. But a library may make an object of a proper text.
        is_of_json = any(hasattr(kind, exception.name or "") for kind in KINDS)
        fields = (spy._shape for spy in notes.spies if spy._place.name and not spy._place.is_item)
        return not is_of_json and all(shape.is_read_by_user for shape in fields)
    return is_spied_on and type(exception) in _OWN_FAULTS and not _LOST_TRACK.search(text_of(exception))


def _is_beyond_sdk(notes: Notes, exception: BaseException) -> bool:
    """An SDK may trip over a reply that is wrong for it, or pass on plain data in place of its objects."""
    frames = [frame for frame, _ in walk_tb(exception.__traceback__)]
    is_in_users_code = all(notes.code.owns(frame.f_code.co_filename) for frame in frames[-1:])
    return is_in_users_code and type(exception) is not KeyError and not _PLAIN_DATA.search(text_of(exception))


def text_of(exception: BaseException) -> str:
    try:
        return str(exception)
    except Exception:
        return ""


def _is_quoted(spy: Any, message: str) -> bool:
    if spy._kind != "string":
        return False
    return any(len(text) > len("1234") and text in message for text in (str.__str__(spy), str(plain(spy))))
