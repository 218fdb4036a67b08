"""The hooks that bring our items into pytest's collection, and carry their verdicts out."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from pytest_needle.pytest_layer import anchor
from pytest_needle.pytest_layer.items import PROBLEM, VERDICT, ToolsModule, is_fuzz_item
from pytest_needle.pytest_layer.scrubbing import scrub
from pytest_needle.run import Run
from pytest_needle.settings.reading import Settings
from pytest_needle.settings.setup_hook import Setup

_HOOKS_ROUND_ITEMS = (
    "pytest_runtest_protocol",
    "pytest_runtest_setup",
    "pytest_runtest_call",
    "pytest_pyfunc_call",
)


class Collection:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._settings = settings
        self._anchor: Path | None = None
        self._is_expected = False
        self._is_ours_alone = False
        self._forced: list[Path] = []
        self._module: ToolsModule | None = None

    @cached_property
    def run(self) -> Run:
        config, setup = self._config, Setup()
        config.hook.pytest_needle_setup(needle=setup)
        return Run(
            self._settings,
            setup,
            config.rootpath,
            config.invocation_params.dir,
            getattr(config, "cache", None),
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        config = self._config
        sys.stdout.flush()  # Or the header could be flushed while we record what a module prints.
        if not config.pluginmanager.has_plugin("dsession"):  # Under xdist the workers collect.
            self._place(anchor.choose(config, self._settings.tools))
        return (yield)

    def _place(self, file: Path) -> None:
        config, self._anchor = self._config, file
        naming = [argument for argument in config.args if anchor.path_in(config, argument) == file]
        is_covered = any(file.is_relative_to(anchor.path_in(config, a)) for a in config.args if "::" not in a)
        self._is_expected = is_covered or not any("::" in argument for argument in config.args)
        # pytest takes any Python file that is an argument for a test module.
        self._is_ours_alone = all(map(anchor.names_our_item, naming)) if naming else not is_covered
        if self._is_expected and _is_ignored(config, file):
            raise pytest.UsageError(
                f"needle: the checks of your tools hang on {file}, which --ignore leaves out. "
                "To run only them, drop --ignore and pass `-m needle`"
            )
        if self._is_expected and not is_covered:
            config.args = [*config.args, str(file)]

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, bool | None, bool | None]:
        """Go to our file even through a folder that pytest passes over, such as a virtual environment."""
        is_ignored = yield
        if self._anchor and self._anchor.is_relative_to(collection_path):
            if is_ignored:
                self._forced.append(collection_path)
            return False
        return is_ignored or any(collection_path.is_relative_to(folder) for folder in self._forced) or None

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        collectors = yield
        if file_path != self._anchor:
            return collectors
        is_conftest = file_path.name == "conftest.py"
        # A package's collector would import it again, and perhaps under another name.
        holder = parent.session if isinstance(parent, pytest.Package) and not is_conftest else parent
        node_id = Path(os.path.relpath(file_path, self._config.rootpath)).as_posix()
        self._module = ToolsModule.from_parent(holder, path=file_path, nodeid=node_id)
        self._module.get_run = lambda: self.run
        return [self._module, *([] if is_conftest or self._is_ours_alone else collectors)]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._module is None and self._is_expected and self._settings.tools and not session.testsfailed:
            if not self._config.getoption("lf", False):
                raise pytest.UsageError(
                    f"needle: the checks of your tools hang on {self._anchor}, which was not collected"
                )
        elif self._module and self._module.has_tools and session.testsfailed == self._module.failures:
            # A module that cannot be imported fails the run, but is no reason to leave the others unchecked.
            self._config.option.continue_on_collection_errors = True

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        if fixturedef.argname != "needle_subject":
            self._end_spare_worker()  # It would lack the fixture's mocks.
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if not (is_fuzz_item(item) and is_fuzz_item(nextitem)) or self._has_hooks_round_items:
            self._end_spare_worker()

    def pytest_sessionfinish(self) -> None:
        self._end_spare_worker()

    def _end_spare_worker(self) -> None:
        if "run" in vars(self):
            self.run.end_spare_worker()

    @cached_property
    def _has_hooks_round_items(self) -> bool:
        """A conftest.py may set mocks up by a hook as well as by a fixture."""
        hooks = (getattr(self._config.hook, name) for name in _HOOKS_ROUND_ITEMS)
        return any(
            each.plugin_name.endswith("conftest.py") for hook in hooks for each in hook.get_hookimpls()
        )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if PROBLEM in collector.stash:
            report.needle_error = collector.stash[PROBLEM]
        if PROBLEM in collector.stash or collector is self._module:
            scrub(report)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "call" and VERDICT in item.stash:
            report.needle = item.stash[VERDICT].dumps()  # xdist sends along whatever a report holds.
            del item.stash[VERDICT]
        if isinstance(item.parent, ToolsModule) or "needle_call" in getattr(item, "fixturenames", ()):
            scrub(report)
        return report


def _is_ignored(config: pytest.Config, file: Path) -> bool:
    folders = [anchor.path_in(config, entry) for entry in config.getoption("ignore") or ()]
    globs = [str(anchor.path_in(config, entry)) for entry in config.getoption("ignore_glob") or ()]
    inside = [path for path in (file, *file.parents) if path.is_relative_to(config.rootpath)]
    return any(map(file.is_relative_to, folders)) or any(
        fnmatch(str(p), glob) for p in inside for glob in globs
    )
