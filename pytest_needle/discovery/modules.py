"""Finding modules on disk, without importing them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import decode_source, find_spec
from pathlib import Path

from pytest_needle.source.ownership import is_installed

_NEVER_SCANNED = re.compile(r"__main__|conftest|tests?|test_.*|.*_test|migrations|alembic")
_NOT_SOURCE = ("__pycache__", "node_modules", "site-packages", "dist-packages")
# Where a packaging tool leaves copies of a project's packages.
_BUILD_FOLDERS = ("build", "dist")
_COPIES = re.compile(r"(?:build|dist)/(?:lib\b|bdist\b|temp\b|.*-\d).*")
_USUAL_NAME = re.compile(r"[\w-]+|[^.]+\.py")
_IMPORT = re.compile(rb"^(?:from|import)[ \t]+(\.+|\w+(?:, *\w+)*)", re.MULTILINE)


@dataclass(frozen=True)
class Module:
    """A module or a package. One with no name is a plain folder of modules, such as `src`."""

    name: str
    file: Path | None
    """None for a namespace package."""
    folders: tuple[Path, ...] = ()
    """Where its submodules are."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.folders or ((self.file,) if self.file else ())

    @property
    def text(self) -> str:
        with suppress(OSError, SyntaxError, ValueError):
            return decode_source(self.file.read_bytes()) if self.file else ""
        return ""

    @property
    def is_test(self) -> bool:
        """True also for migrations and `__main__`. A file such as `run_tests.py` may well hold a tool."""
        stem = self.name.rpartition(".")[2]
        return bool(_NEVER_SCANNED.fullmatch(stem) or (self.folders and stem.endswith("_tests")))

    @property
    def is_plain_folder(self) -> bool:
        """Whether its code expects it on `sys.path`, as that of `src` or of a folder of scripts does."""
        if not self.name or len(self.folders) != 1:
            return not self.name
        (folder,) = self.folders
        is_src = folder.name == "src"
        is_subpackage = folder.name.isidentifier() and os.path.exists(folder.parent / "__init__.py")
        if (self.file and not is_src) or is_subpackage or is_installed(folder):
            return False
        names = imports_of(folder.glob("*.py")) | (imports_of(folder.glob("*/*.py")) - {"."})
        is_project = os.path.exists(folder / "pyproject.toml") and any(folder.glob("*/__init__.py"))
        if not (is_project or (is_src and not self.file) or any(map(self.offers, names))):
            return False
        # Under a second name its modules would load twice, and without the tests' mocks.
        around = [*folder.parent.glob("*.py"), *([] if is_src else folder.parent.glob("test*/*.py"))]
        first = self.name.partition(".")[0]
        is_named = first in names | imports_of(around) and not self.offers(first)
        return not is_named and not any(name.startswith(".") for name in names)

    def offers(self, name: str) -> bool:
        """Whether `import name`, in this folder, means a module of this folder."""
        if not (name.isidentifier() and (child := self.child(name))):
            return False
        known = importable(name)
        if known is None or (child.file and not known.file and known.folders):
            return True
        is_library = not known.paths or is_installed(known.paths[0])
        return not is_library and known.paths[0].parent not in self.folders[0].resolve().parents

    def child(self, name: str) -> Module | None:
        return in_folders(self.folders, name, f"{self.name}.{name}".lstrip("."))

    def descend(self, names: Iterable[str]) -> Module | None:
        module: Module | None = self
        for name in names:
            module = module and module.child(name)
        return module

    def package_of(self, name: str) -> Module:
        """Return the package in this top-level one that holds a module.

        That is this one, unless it is a namespace that distributions share, as `google` is.
        """
        package = self
        for part in name.split(".")[1:] if any(map(is_installed, self.folders)) else ():
            has_modules = any(any(folder.glob("*.py")) for folder in package.folders)
            if has_modules or not (child := package.child(part)):
                break
            package = child
        return package

    def child_names(self) -> list[str]:
        return sorted(
            {
                entry.name.removesuffix(".py")
                for folder in self.folders
                if os.access(folder, os.R_OK | os.X_OK)
                for entry in os.scandir(folder)
                if entry.name.endswith(".py") or (entry.is_dir() and not _is_environment(Path(entry)))
                if not entry.name.startswith(".")
            }
            - {"__init__"}
        )

    def children(self) -> Iterator[Module]:
        for child in filter(None, map(self.child, self.child_names())):
            place = child.paths[0]
            if place.name not in _NOT_SOURCE and not _COPIES.fullmatch(f"{place.parent.name}/{place.name}"):
                yield child

    def scanned_children(self) -> list[Module]:
        """Leave out tests, what no import can name, what looks like a copy, and what lies beside `src`."""
        if not self.name and (src := self.child("src")) and src.is_plain_folder:
            return [src]
        return [
            each
            for each in self.children()
            if not each.is_test and _USUAL_NAME.fullmatch(each.paths[0].name)
            if self.name or each.name not in _BUILD_FOLDERS
        ]

    def walk(
        self, ancestors: frozenset[Path] = frozenset(), *, is_thorough: bool = False
    ) -> Iterator[Module]:
        """Yield this module and those below it that are scanned, or else all of them, parents first."""
        real = {folder.resolve() for folder in self.folders}
        if real & ancestors:  # A link to a folder above.
            return
        module = replace(self, name="") if self.is_plain_folder else self
        yield module
        for child in module.children() if is_thorough else module.scanned_children():
            yield from child.walk(ancestors | real, is_thorough=is_thorough)


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))


def imports_of(files: Iterable[Path]) -> set[str]:
    """Return how each import at the top level of some files begins: with a name, or with dots."""
    names: set[str] = set()
    for file in files:
        with suppress(OSError):
            names.update(b" ".join(_IMPORT.findall(file.read_bytes())).decode().replace(",", " ").split())
    return names


def in_folders(folders: Iterable[Path], stem: str, name: str) -> Module | None:
    """Find `stem` as Python would: a package, else a module, else the portions of a namespace package."""
    portions = []
    for folder in folders:
        place = folder / stem
        if os.path.isfile(place / "__init__.py"):
            return Module(name, place / "__init__.py", (place,))
        if os.path.isfile(file := folder / f"{stem}.py"):
            return Module(name, file)
        if os.path.isdir(place):
            portions.append(place)
    return Module(name, None, tuple(portions)) if portions else None


def importable(name: str) -> Module | None:
    """Find the top-level module that `import name` would give."""
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    file = Path(spec.origin).resolve() if spec.has_location and spec.origin else None
    folders = (Path(folder).resolve() for folder in spec.submodule_search_locations or ())
    return Module(name, file, tuple(dict.fromkeys(folder for folder in folders if folder.is_dir())))
