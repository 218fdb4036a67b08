"""Telling a credential from an ordinary value, by its name and its look."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from urllib.parse import unquote


class Odds(IntEnum):
    """How strongly a name says that its value is a secret."""

    NONE = 0
    POSSIBLE = 1
    """As `key`: only a value that looks random is one."""
    LIKELY = 2
    """As `token`: any value but plain words is one."""
    SEVERAL = 3
    """As `passwords`: the same, but each value of a table under it is certain."""
    CERTAIN = 4


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_PURPOSE = _any_of(
    "api access secret private admin auth master signing encryption licen[cs]e service bot bearer refresh"
)
_PASSWORD = _any_of("secret password passwd passphrase")
_OTHER = _any_of("token pass pw pwd pat auth authorization bearer credential webhook dsn jwt")
# Names are matched in lower case, with an underscore before each word. The first pattern that fits decides.
_ODDS = {
    rf"_{_any_of('file path dir sock type mode method name header prefix provider field label pattern')}s?$"
    rf"|_{_any_of('max min num page next continuation sort primary foreign partition public idempotency')}"
    r"_(?:key|token)s?$|^_(?:old)?pwd$": Odds.NONE,
    rf"(?:{_PASSWORD}|{_PURPOSE}_?(?:key|token)|_db_(?:pass|pw|pwd))(?:_\d+)?$": Odds.CERTAIN,
    rf"(?:{_PASSWORD}|{_PURPOSE}_?(?:key|token))s$": Odds.SEVERAL,
    rf"(?:token|_{_OTHER}|connection_?string)s?(?:_\d+)?$": Odds.LIKELY,
    rf"{_PASSWORD}|credential|(?:key|token|_{_OTHER}|_cookie|_salt)s?(?:_|$)": Odds.POSSIBLE,
}
_NAME_PARTS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")

_WELL_KNOWN_FORM = re.compile(
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox.-|hf_|AKIA|AIza|eyJ)[\w.+/=-]{12,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----\s*(?P<body>[^-]{32,})-----END.*",
    re.DOTALL,
)
_ORIGIN = re.compile(r"\w[\w+.-]*://[^/?]*")
_EMBEDDED = re.compile(
    r"://[^/:@\s]*:(?P<password>[^/\s]+)@|://(?P<user>[^/:@\s]{16,})@"
    r"|(?P<name>password|pwd|secret|token|key|sig)=(?![:@$%?]|\w+\.(?P=name))(?P<value>[^&;\s]+)",  # Not SQL.
    re.IGNORECASE,
)
_MAY_HOLD_ONE = re.compile(rf"[=@]|^(?:Bearer|Basic) |^(?:{_WELL_KNOWN_FORM.pattern})", re.DOTALL)
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token|Bot) +(?=\S+$)", re.IGNORECASE)
_NO_VALUE = re.compile(
    r"true|false|none|null|yes|no|on|off|enabled|disabled|default|required|(.)\1*"
    r"|.*(?:\{\w*\}|%\(\w+\)s|<\$[^<>]+>).*|%s|<[^<>]*>|\$\{.*\}|\{\{.*\}\}"
    r"|(?-i:\$[A-Z_]+|[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD))",
    re.IGNORECASE | re.DOTALL,
)
_WORD = r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})"
_HUMP = r"(?:(?<=[A-Za-z][a-z]{2})|(?<=^[a-z]{2}))(?=[A-Z][a-z]{2})"
_WORDS = re.compile(rf"[\W_]*{_WORD}(?:(?:[\W_]+|{_HUMP}){_WORD})*[\W_]*")
# A sentence, a pattern or an e-mail address, which a name such as `token` may well hold.
_NO_TOKEN = re.compile(r"[\s\\\[\]]|@[\w-]+\.[a-z]+$")
_RUN = re.compile(r"[A-Za-z0-9]{6,}")
_SHORTEST_RANDOM = 12
_SHORTEST_PATH = 12
_LONGEST_NAME = 24
_LONGEST = 8192


@lru_cache(maxsize=4096)
def odds_of(name: str) -> Odds:
    words = "".join(f"_{word.lower()}" for word in _NAME_PARTS.findall(name))
    return next((odds for pattern, odds in _ODDS.items() if re.search(pattern, words)), Odds.NONE)


def odds_of_each(odds: Odds) -> Odds:
    """The odds of each value in a table of names, given those of the table."""
    return Odds.CERTAIN if odds is Odds.SEVERAL else min(odds, Odds.LIKELY)


def could_be_a_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and is_wordy(text.rstrip("0123456789"))


def is_wordy(text: str) -> bool:
    """Whether a text is made of plain words, as names and sentences are."""
    return _WORDS.fullmatch(text) is not None


def _looks_random(text: str) -> bool:
    if len(text) < _SHORTEST_RANDOM or " " in text:
        return False
    runs = [text] if text.isalpha() else [r for r in _RUN.findall(text) if not (r.isalpha() and r.islower())]
    return any(not run.isdigit() and not is_wordy(run) for run in runs)


def secrets_in(value: str, odds: Odds) -> Iterator[str]:
    """Yield the parts of a value that are secret: all of it, or a password inside it, or nothing."""
    if len(value) <= _LONGEST and (odds or _MAY_HOLD_ONE.search(value)):
        if (bare := _SCHEME.sub("", value.strip())) != value.strip():
            odds = max(odds, Odds.POSSIBLE)
        parts = dict.fromkeys(_candidates(bare, odds))
        yield from (part for part in parts if part and not _NO_VALUE.fullmatch(part))


def _candidates(value: str, odds: Odds) -> Iterator[str]:
    if (form := _WELL_KNOWN_FORM.fullmatch(value)) and (odds or not is_wordy(value)):
        yield (form["body"] or value).strip()
        return
    for match in _EMBEDDED.finditer(value):
        part = match["password"] or match["user"] or match["value"]
        name = (match["name"] or "password").lower().replace("pwd", "password")
        if _fits(part, max(odds_of(name), odds, Odds.POSSIBLE)):
            yield from (part, unquote(part))
    if not odds:
        return
    if origin := _ORIGIN.match(value):
        path = value[origin.end() :]
        if len(path) >= _SHORTEST_PATH and not is_wordy(path) and _fits(path, odds):
            yield path
    elif _fits(value, odds) and not (os.path.isabs(value) and os.path.exists(value)):
        yield value


def _fits(value: str, odds: Odds) -> bool:
    if odds is Odds.POSSIBLE:
        return _looks_random(value)
    if odds is Odds.CERTAIN:
        return not (is_wordy(value) and _is_sentence(value))
    return not (is_wordy(value) or _NO_TOKEN.search(value))


def _is_sentence(words: str) -> bool:
    """A prompt or a message about a password, as opposed to a passphrase."""
    return " " in words and (words[0].isupper() or any(map(odds_of, words.split())))
