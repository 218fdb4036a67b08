"""The project's files and folders that may fit a parameter."""

from __future__ import annotations

import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_needle.fuzz.hints.code import CodeHints
from pytest_needle.generation.catalogue import FILE_KINDS
from pytest_needle.model.credentials import Odds, odds_of
from pytest_needle.model.tool import ToolUnderTest
from pytest_needle.model.values import words_of

_MOST_ENTRIES = 3000
_MOST_IN_A_FOLDER = 200
_DEEPEST = 4
_LARGEST_FILE = 5_000_000
_MOST_FITTING = 8
_MOST_OF_A_SUFFIX = 3
_MOST_READ = 40
_READ_BYTES = 16_384

# What other programs make comes and goes, and would change the calls from one run to the next.
_MADE_FOLDER = re.compile(r"__\w+__|node_modules|site-packages|build|dist|htmlcov|.*\.(?:egg|dist)-info")
_OUR_CONTENT = re.compile(r'\{\s*"version": \d+,\s*"seed":|<\?xml[^>]*>\s*<testsuites')
_CREDENTIAL_NAME = re.compile(
    r"secret|credential|passw|token|cookie|api.?key|private|service.?account|keystore|wallet|kubeconfig"
    r"|^id_|(?:^|[-_.])(?:env|keys?|auth|oauth|creds?|netrc)(?:$|[-_.])"
    r"|\.(?:pem|p12|pfx|jks|ppk|kdbx|gpg|asc|ovpn|tfvars|tfstate)$",
    re.IGNORECASE,
)
_SETTING = re.compile(r"""(?<![\w-])([\w-]{1,60})["']?[ \t]*[:=][ \t]*["']?[^\s"',]""")
_CREDENTIAL_CONTENT = re.compile(r"PRIVATE KEY-----|://[^/:@\s]*:[^/@\s]+@")
_SAMPLE_WORDS = frozenset({"sample", "example", "fixture", "demo", "data", "testdata", "asset", "resource"})
# With no sign that they are wanted, these say little about what a tool reads.
_PROJECT_SUFFIXES = frozenset({"py", "pyi", "toml", "cfg", "ini", "lock", "typed", ""})

_OPENING = re.compile(
    r"open|load(?:_\w+)?|read_\w+|imread|\w+Reader|\w*File|exists|is_?file|getsize|stat|connect"
)
_LISTING = re.compile(r"listdir|scandir|iterdir|walk|r?glob|is_?dir")
_FOLDER_WORDS = frozenset({"dir", "directory", "folder", "root", "repo", "repository", "workspace"})
_END_WORDS = frozenset({"source", "src", "destination", "dest", "dst", "target"})
_SUFFIX = re.compile(r"\*?\.\w{1,8}")
# How much a word or suffix counts, by where it is found.
_WEIGHTS = {"name": 16, "compared": 16, "description": 8, "tool": 4, "constants": 2, "calls": 1}
_MOST_LIKELY = 3
_NEW_FILE = PurePosixPath("notes.txt")


class FileHints:
    """Picks files for the parameters of one tool."""

    def __init__(self, files: ProjectFiles, tool: ToolUnderTest, hints: CodeHints) -> None:
        self._files, self._tool, self._hints = files, tool, hints

    def paths(self, name: str, description: str, *, is_path: bool) -> tuple[list[str], list[str]]:
        """Return the likeliest paths for a parameter, and others. Both are empty if it takes no path."""
        calls = set() if self._hints.are_vague else self._hints.use(name).calls
        words = set(words_of(name))
        takes_folder = not _FOLDER_WORDS.isdisjoint(words) or any(map(_LISTING.fullmatch, calls))
        is_moved = not _END_WORDS.isdisjoint(words) and "file" in words_of(self._tool.name)
        if not (is_path or is_moved or takes_folder or any(map(_OPENING.fullmatch, calls))):
            return [], []
        files = self._files.fitting(self._wanted(name, description, calls))
        folders = list(dict.fromkeys(file.parent for file in files))
        paths = [*folders, *files] if takes_folder and "file" not in words else files
        # A tool may add a folder or a suffix of its own.
        short = [part for path in paths[:_MOST_LIKELY] for part in (*_tails(path), path.stem) if part]
        if self._tool.is_remote:  # No source tells whether it takes a file or a folder.
            short.append(".")
        is_absolute = "absolute" in f"{description} {self._description}".lower()
        if self._tool.is_remote:  # Only an absolute path means the same whatever the server's own root is.
            paths = [each for path in paths for each in (PurePosixPath(self._files.root, path), path)]
        elif is_absolute or not (calls | self._hints.names).isdisjoint(("isabs", "is_absolute")):
            paths = paths or [_NEW_FILE]
            paths = [each for path in paths for each in (path, PurePosixPath(self._files.root, path))]
        texts = list(map(str, paths))
        return [*texts[:_MOST_LIKELY], *short], texts[_MOST_LIKELY:]

    @property
    def _description(self) -> str:
        return str(self._tool.definition.get("description") or "")

    def _wanted(self, name: str, description: str, calls: Iterable[str]) -> Counter[str]:
        texts = {
            "name": [name],
            "compared": _suffixes(self._hints.constants(name, "suffix", "value", "argument", "arithmetic")),
            "description": [description],
            "tool": [self._tool.name, self._description],
            "constants": self._hints.loose_texts(),
            "calls": calls,
        }
        wanted: Counter[str] = Counter()
        for source, weight in _WEIGHTS.items():
            wanted.update(dict.fromkeys((word for text in texts[source] for word in _words(text)), weight))
        return wanted


class ProjectFiles:
    """Paths are relative. Hidden files, links, credentials and our own output are left out."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._is_harmless: dict[PurePosixPath, bool] = {}

    def fitting(self, wanted: Mapping[str, int]) -> list[PurePosixPath]:
        """Return the files that best fit some words, each with its weight. A word may be a suffix."""
        suffixes = Counter(wanted)
        for word, weight in wanted.items():
            suffixes.update(dict.fromkeys(FILE_KINDS.get(word, ()), weight))

        def rank(path: PurePosixPath) -> tuple[int, int, bool, bool]:
            words = set(words_of(str(path.with_suffix(""))))
            suffix = _suffix(path)
            by_suffix = max(suffixes[spelling] for spelling in (suffix, *words_of(suffix)[:1]))
            by_name = sum(wanted.get(word, 0) for word in words)
            return -by_suffix, -by_name, suffix in _PROJECT_SUFFIXES, _SAMPLE_WORDS.isdisjoint(words)

        found: list[PurePosixPath] = []
        taken: Counter[str] = Counter()
        refused = 0
        for path in sorted(self._files, key=rank):
            if len(found) == _MOST_FITTING or refused == _MOST_READ:
                break
            if taken[_suffix(path)] == _MOST_OF_A_SUFFIX:
                continue
            if path not in self._is_harmless:
                self._is_harmless[path] = _is_harmless(self.root / path)
            if self._is_harmless[path]:
                found.append(path)
                taken[_suffix(path)] += 1
            else:
                refused += 1
        return found

    @cached_property
    def _files(self) -> list[PurePosixPath]:
        """The shallowest come first, in the order of their names."""
        files, pending, seen = [], deque([PurePosixPath()]), 0
        while pending and seen < _MOST_ENTRIES:
            folder = pending.popleft()
            for entry in _entries(self.root / folder):
                seen += 1
                if entry.is_file(follow_symlinks=False):
                    files.append(folder / entry.name)
                elif entry.is_dir(follow_symlinks=False) and len(folder.parts) < _DEEPEST:
                    pending.append(folder / entry.name)
        return files


def _tails(path: PurePosixPath) -> list[str]:
    """Spell a path from each folder on its way, the innermost first."""
    return ["/".join(path.parts[-length:]) for length in range(1, len(path.parts))]


def _suffixes(constants: Iterable[object]) -> list[str]:
    return [text for text in constants if type(text) is str and _SUFFIX.fullmatch(text)]


def _words(text: str) -> Iterator[str]:
    yield from words_of(text)
    yield from re.findall(r"[a-z]+\d\w*", text.lower())  # As `mp3`.


def _suffix(path: PurePosixPath) -> str:
    return path.suffix.removeprefix(".").lower()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return []
    if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
        return []
    return [entry for entry in entries if _may_be_shown(entry.name)][:_MOST_IN_A_FOLDER]


def _may_be_shown(name: str) -> bool:
    if name.startswith(".") or not name.isprintable():
        return False
    return not (_MADE_FOLDER.fullmatch(name) or _CREDENTIAL_NAME.search(name))


def _is_harmless(path: Path) -> bool:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            return False
        with path.open("rb") as file:
            text = file.read(_READ_BYTES).decode(errors="replace")
    except OSError:
        return False
    if _OUR_CONTENT.match(text) or _CREDENTIAL_CONTENT.search(text):
        return False
    return all(odds_of(name) < Odds.LIKELY for name in _SETTING.findall(text))
