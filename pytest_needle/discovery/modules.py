"""Finding modules on disk, without importing them."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

_NEVER_SCANNED = re.compile(
    r"__main__|__pycache__|conftest|tests?|test_.*|.*_test|migrations|alembic|node_modules"
)
# What a packaging tool leaves at the top of a project: copies of its packages.
_COPIES = ("build", "dist")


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
    def is_scanned(self) -> bool:
        """False for tests, migrations and `__main__`. A file such as `run_tests.py` may well hold a tool."""
        stem = self.name.rpartition(".")[2]
        return not (_NEVER_SCANNED.fullmatch(stem) or (self.folders and stem.endswith("_tests")))

    def child(self, name: str) -> Module | None:
        return in_folders(self.folders, name, f"{self.name}.{name}".lstrip("."))

    def descend(self, names: Iterable[str]) -> Module | None:
        module: Module | None = self
        for name in names:
            module = module and module.child(name)
        return module

    def child_names(self) -> list[str]:
        return sorted(
            {
                entry.name.removesuffix(".py")
                for folder in self.folders
                for entry in os.scandir(folder)
                if entry.name.endswith(".py") or (entry.is_dir() and _may_be_package(Path(entry)))
            }
            - {"__init__"}
        )

    def children(self) -> Iterator[Module]:
        names = (
            name for name in self.child_names() if "." not in name and (self.name or name not in _COPIES)
        )
        return filter(None, map(self.child, names))

    def walk(self, ancestors: frozenset[Path] = frozenset()) -> Iterator[Module]:
        """Yield this module and those below it, parents first, without tests, migrations and `__main__`."""
        real = {folder.resolve() for folder in self.folders}
        if real & ancestors:  # A link to a folder above.
            return
        yield self
        for child in self.children():
            if child.is_scanned:
                yield from child.walk(ancestors | real)


def _may_be_package(folder: Path) -> bool:
    return folder.name.isidentifier() and not (folder / "pyvenv.cfg").exists()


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


def is_installed(path: Path) -> bool:
    """Whether a file came with Python or from a package installer, and so is no part of a checkout."""
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )


def loaded_file(name: str) -> Path | None:
    """Return the file of a module that has been imported."""
    file = namespace_of(sys.modules.get(name)).get("__file__")
    return Path(file).resolve() if isinstance(file, str) else None


def namespace_of(obj: object) -> dict[str, object]:
    """Return what `vars` would, without waking a lazy module or a proxy."""
    if issubclass(type(obj), type):
        return dict(vars(obj))
    for cls in type(obj).__mro__:
        slot = vars(cls).get("__dict__")
        if type(slot).__name__ in ("getset_descriptor", "member_descriptor"):
            namespace: dict[str, object] = slot.__get__(obj)  # type: ignore[union-attr]
            return namespace
    return {}
