import sys
import textwrap
import types

import pytest

from needle import Toolbox, build_schema


@pytest.fixture
def module(monkeypatch):
    """Run source as a module of its own, for what only shows at module level or in newer syntax."""

    def load(source, name="sample"):
        loaded = types.ModuleType(name)
        monkeypatch.setitem(sys.modules, name, loaded)
        exec(compile(textwrap.dedent(source), f"{name}.py", "exec", dont_inherit=True), vars(loaded))
        return loaded

    return load


class Probe:
    """A tool of one parameter, `x`, that shows what it was given."""

    def __init__(self, annotation, strict=False):
        self.received = []

        def probe(x):
            self.received.append(x)

        probe.__annotations__ = {"x": annotation}
        self.parameters = build_schema(probe)["parameters"]
        self.schema = self.parameters["properties"]["x"]
        self.box = Toolbox([probe], strict=strict)

    def convert(self, value):
        result = self.box.call("probe", {"x": value})
        assert result.ok, result
        return self.received.pop()

    def refusal(self, value):
        """Return the problems that the refusal lists."""
        result = self.box.call("probe", {"x": value})
        assert (result.ok, result.exception, self.received) == (False, None, [])
        return [line.removeprefix("- ") for line in result.content.splitlines()[1:]]


@pytest.fixture(scope="session")
def probe():
    return Probe
