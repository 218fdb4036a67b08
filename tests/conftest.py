import json
from pathlib import Path

import pytest
from hypothesis import settings

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def corpus():
    """Read a file of published tool definitions. They are others' work, so they are not in the repository."""

    def read(name):
        if not (CORPUS / name).exists():
            pytest.skip(f"the corpus file {name} is not here")
        return json.loads((CORPUS / name).read_bytes())

    return read
