"""The languages that a tool may build round an argument, and how each is read."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, urlsplit

from pytest_needle.model.data import ABSENT, JSON_TEXT, get, places
from pytest_needle.model.effects import Effect, Program, Request, Sql

MARK = "needle"
"""It follows the special character in each probe. No fixed piece of a tool's text can pass for that."""


class Syntax(NamedTuple):
    name: str
    texts: Callable[[Effect], Iterator[str]]
    """What an effect holds in this language."""
    token: re.Pattern[str]
    """Escaped text stays within one token."""
    probes: dict[str, str]
    """Special characters to put before the mark, and what closes them after it."""
    whole: re.Pattern[str]
    """The name of a parameter that is meant to be written in this language."""
    documented: re.Pattern[str]
    """The description of one."""
    openers: str
    """After one of these a value is data, whatever the parameter is called."""
    fix: str
    is_certain: bool = True
    """Otherwise only the look of the text says that it is in this language."""


def _urls(effect: Effect) -> Iterator[str]:
    if type(effect) is Request:
        yield effect.url
        # A client puts its `params` before the fragment, and so in the middle of an argument with a `#`.
        if (bare := re.sub(r"\?[^#]*(?=#)", "", effect.url, count=1)) != effect.url:
            yield bare


def _statements(effect: Effect) -> Iterator[str]:
    if type(effect) is Sql:
        yield effect.text


def _documents(effect: Effect) -> Iterator[str]:
    if type(effect) is not Request:
        return
    texts: list[object] = [*parse_qs(effect.url.partition("?")[2]).get("query", ())]
    body = effect.body.decode(errors="replace")
    try:
        data = json.loads(body)
        texts += [
            each.get("query") for each in (data if type(data) is list else [data]) if type(each) is dict
        ]
    except ValueError:
        texts += [body] if "graphql" in repr(effect.headers) else []
    yield from (text for text in texts if type(text) is str and _GRAPHQL.match(text))


def _values(effect: Effect) -> Iterator[str]:
    """Yield each text in a request's query or body, or each word of a command."""
    if type(effect) is Program and not any(shell_lines(effect)):
        yield from (*effect.command[1:], effect.stdin.decode(errors="replace"))
    elif type(effect) is Request:
        body = effect.body.decode(errors="replace")
        yield from (value for _, value in parse_qsl(effect.url.partition("?")[2]))
        if (data := get(body, (JSON_TEXT,))) is not ABSENT:
            yield from (value for _, value in places(data) if type(value) is str)
        else:
            yield from (value for _, value in parse_qsl(body)) if re.match(r"[\w.-]+=", body) else [body]


def _expressions(effect: Effect) -> Iterator[str]:
    """A filter or a script has the probe in a string after an operator, where prose would not."""
    is_a_script = type(effect) is Program and os.path.basename(effect.command[0]) in _INTERPRETERS
    opening = _ANY_OPENING if is_a_script else _OPERAND
    return (text for text in _values(effect) if opening.search(text) and not _GRAPHQL.match(text))


def _markup(effect: Effect) -> Iterator[str]:
    return (text for text in _values(effect) if re.match(r"\s*<[\w?!].*>\s*$", text, re.DOTALL))


def shell_lines(effect: Effect) -> Iterator[str]:
    if type(effect) is not Program:
        return
    if effect.is_shell:
        yield effect.command[0]
    for program, option, line in zip(effect.command, effect.command[1:], effect.command[2:], strict=False):
        if os.path.basename(program) in _SHELLS and re.fullmatch(r"-[a-z]*c", option):
            yield line


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.DOTALL)


def _named(words: str) -> re.Pattern[str]:
    return _pattern(rf"(?:{'|'.join(words.split())})s?(?:_?(?:str|string|text|line))?$")


_GRAPHQL = _pattern(r"\s*(?:(?:query|mutation|subscription)\b[^{]*)?\{\s*\w.*\}")
_OPEN_STRING = rf"""(?:"[^"]*|'[^']*)["']?{MARK}"""
_ANY_OPENING = _pattern(_OPEN_STRING)
_OPERAND = _pattern(rf"""(?:[=~] ?|\w[:(]|": ?|\b(?:eq|like|contains) |\w\(\w+, ?){_OPEN_STRING}""")
_INTERPRETERS = ("osascript", "powershell", "pwsh", "python", "python3", "node", "Rscript", "sqlite3", "psql")
_SHELLS = ("sh", "bash", "zsh", "dash")

URL = Syntax(
    "URL",
    _urls,
    _pattern(r"^[^?#]+|[^&#]+|."),
    {"#": "", "?": "", "&": "=1"},
    _named(r"url uri endpoint route link href api_?path resource_?path query_?string query_?param host"),
    _pattern(r"\b(?:url|uri|endpoint|route|api path|query (?:string|parameters?))\b"),
    "=",
    'put it through `urllib.parse.quote(value, safe="")`, or for a query pass it in `params=`',
)
SQL = Syntax(
    "SQL",
    _statements,
    _pattern(r"""'(?:[^']|'')*'?|"(?:[^"]|"")*"?|`(?:[^`]|``)*`?|\[[^\]]*\]?|--[^\n]*|/\*.*?\*/|\w+|."""),
    {"'": "", '"': "", ")": "", "]": "", "`": "", "-": ""},
    _named("sql query queries statement where clause condition predicate expression expr ddl definition"),
    _pattern(r"\b(?:sql(?:ite)?|clause|expression|statement|definitions?)\b(?! (?:table|database|column))"),
    "'\"%",
    "pass it as a parameter, with `?` in the statement; for a table or a column, check it against a list",
)
GRAPHQL = Syntax(
    "GraphQL",
    _documents,
    _pattern(r'""".*?"""|"(?:[^"\\]|\\.)*"?|#[^\n]*|\w+|.'),
    {'"': "", ")": ""},
    _named("query mutation graphql document selection field fragment"),
    _pattern(r"graphql|selection"),
    '"',
    "declare a variable in the query, and send the value in `variables`",
)
SHELL = Syntax(
    "shell",
    shell_lines,
    _pattern(r"""(?:'[^']*'?|"(?:[^"\\`$]|\\.|\$(?!\())*"?|\\.|[^\s;&|()<>`'"\\$]|\$(?!\())+|."""),
    {";": "", "$(": ")", "';": "'"},
    _named("command cmd script shell code arg argument argv option flag pipeline"),
    _pattern(r"\b(?:shell|command|arguments|options|flags)\b"),
    "",
    "give the program a list of words with no shell, or put the value through `shlex.quote`",
)
EXPRESSION = Syntax(
    "the expression's",
    _expressions,
    _pattern(r""""(?:[^"\\]|\\.|"")*"?|(?<!\w)'(?:[^'\\]|\\.|'')*'?|[\w'"]+|."""),
    {'"': "", "'": ""},
    _named("jql cql sql soql expression expr formula script code"),
    _pattern(r"\b(?:jql|cql|sql|soql|expression|syntax|script)\b"),
    "'\"",
    "escape the quote and the backslash as that language asks, or pass the value on its own",
    is_certain=False,
)
MARKUP = Syntax(
    "XML or HTML",
    _markup,
    _pattern(r"<!\[CDATA\[.*?\]\]>|<[^>]*>?|&|[^<&]+"),
    {"<": "", "&": ""},
    _named("html xml markup svg ssml body content template"),
    _pattern(r"html|xml|markup|svg|ssml|storage format"),
    "",
    "put it through `html.escape`",
    is_certain=False,
)
SYNTAXES = (URL, SQL, GRAPHQL, SHELL, EXPRESSION, MARKUP)


def is_split(syntax: Syntax, text: str, before: int, after: int) -> bool:
    """Whether two positions in a text lie in different tokens."""
    return any(before < token.end() <= after for token in syntax.token.finditer(text))


def follows_only_a_base(url: str, start: int) -> bool:
    """Whether nothing but an API's root comes before a position, such as `https://host/api/v2/`."""
    with suppress(ValueError):
        parts = urlsplit(url[:start])
        return not parts.query and re.fullmatch(r"(?:/(?:api|rest|v?\d[\w.]*))*/?", parts.path) is not None
    return False


# An unknown option may take the next word as its value, so only these are known to leave it alone.
_SWITCHES = re.compile(
    r"--(?:no-[\w-]+|[\w-]+-only|stat|oneline|porcelain|verbose|quiet|silent|force|all|recursive|cached"
    r"|staged|graph|short|name-status|numstat|follow|hard|soft|detach|dry-run|yes|rm|delete|list"
    r"|line-number|ignore-case|fixed-strings|hidden|decorate|verify|fail|upgrade|check)"
)
_SWITCH_LETTERS = {
    "git": "pdDvqraliw",
    "grep": "rRnilLcvwxEFHhIoqs",
    "rg": "nilcvwxFHSu",
    "curl": "sSLfIikv",
    **dict.fromkeys(("ls", "du", "df", "wc", "cat", "file"), "lahsc1Rb"),
    **dict.fromkeys(("rm", "cp", "mv", "mkdir", "chmod"), "rRfpv"),
}
_TAKE_NO_OPTIONS = ("echo", "printf", "test", "[", "true", "cd")
_ENDS_OF_OPTIONS = ("--", "--end-of-options")


def commands(effect: Effect) -> Iterator[Sequence[str]]:
    """Yield the words of each command that an effect runs."""
    lines = list(shell_lines(effect))
    if type(effect) is Program and not lines:
        yield effect.command
    for line in lines:
        for command in re.split(r"&&|[;|]", line):
            with suppress(ValueError):
                yield shlex.split(command)


def is_read_as_option(words: Sequence[str], index: int) -> bool:
    program, previous = os.path.basename(words[0]), words[index - 1]
    if not index or program in _TAKE_NO_OPTIONS or any(word in _ENDS_OF_OPTIONS for word in words[:index]):
        return False
    if "-c" in words[1 : index - 1] and (program in _SHELLS or program.startswith("python")):
        return False  # It is an argument of the script.
    if not previous.startswith("-") or "=" in previous or re.fullmatch(r"-\w?\d+", previous):
        return True
    return bool(_SWITCHES.fullmatch(previous)) or set(previous[1:]) <= set(_SWITCH_LETTERS.get(program, ""))
