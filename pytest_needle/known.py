"""What a project remembers of earlier runs: the findings that it has accepted."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_needle.records import Finding, ToolUnderTest
from pytest_needle.storage import NewerFormat, StorageError, file_name, read_versioned, write_versioned

VERSION = 1
_OF_TOOLS = (".schema.json", ".fuzz.json", ".sequences.json")
Entry = dict[str, Any]
# A fault may be found by either search, whichever found it on the day that it was accepted.
_ALIKE = {"fuzz": ("fuzz", "sequences"), "sequences": ("fuzz", "sequences")}


def identity(finding: Finding) -> str:
    """The same for a finding wherever its lines have moved."""
    return f"{finding.check} {finding.rule} {finding.fingerprint or finding.path or finding.message}"


def can_be_accepted(finding: Finding) -> bool:
    return finding.check != "snapshot" and finding.rule != "not-exercised"


class Known:
    """One file for each tool and item, so that items can write side by side."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = set(os.listdir(folder)) if folder.is_dir() else set()

    def _path(self, owner: str, item: str) -> Path:
        return self._folder / f"{file_name(owner)}.{item}.json"

    def read(self, owner: str, item: str) -> list[Entry]:
        """Raises StorageError for a damaged file."""
        if not self._names or (path := self._path(owner, item)).name not in self._names:
            return []
        try:
            entries = read_versioned(path, VERSION).get("findings")
        except FileNotFoundError:
            return []
        if not isinstance(entries, list) or not all(map(_is_entry, entries)):
            raise StorageError(f'{path} is damaged: "findings" is not a list of findings')
        return entries

    def identities(self, owner: str, item: str) -> set[str]:
        return {entry["identity"] for each in _ALIKE.get(item, (item,)) for entry in self.read(owner, each)}

    def sweep(self, target: str, tools: Sequence[ToolUnderTest], *, deletes: bool) -> list[str]:
        """Name the target's tools that have known findings but are gone, or delete their files."""
        present = {file_name(tool.id) for tool in tools} if self._names else set()
        gone = set()
        for name in sorted(self._names):
            if name.rsplit(".", 2)[0] not in present and name.endswith(_OF_TOOLS):
                with suppress(FileNotFoundError):
                    owner = str(read_versioned(self._folder / name, VERSION).get("tool"))
                    if owner.startswith(f"{target}."):
                        gone.add(f"{owner}: the tool is gone")
                        if deletes:
                            (self._folder / name).unlink()
        return [] if deletes else sorted(gone)

    def accept(self, owner: str, item: str, findings: Sequence[Finding]) -> None:
        path = self._path(owner, item)
        try:
            self.read(owner, item)
        except NewerFormat:
            raise
        except StorageError:
            pass  # Accepting again is how a damaged file is mended.
        if findings:
            entries = [
                {"identity": identity(f), "message": f.message, "calls": list(f.calls)}
                for f in sorted(findings, key=identity)
            ]
            write_versioned(path, VERSION, {"tool": owner, "findings": entries})
            self._names.add(path.name)
        elif path.name in self._names:
            path.unlink(missing_ok=True)


def _is_entry(entry: object) -> bool:
    kinds = {"identity": str, "message": str, "calls": list}
    return isinstance(entry, dict) and all(isinstance(entry.get(key), kind) for key, kind in kinds.items())
