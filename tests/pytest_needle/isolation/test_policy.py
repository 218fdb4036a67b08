from pathlib import Path

import pytest

from pytest_needle.isolation import Policy


@pytest.mark.parametrize(
    "entry", ["git", "api.example.com", "hosts:a", "folder:", "program: ", "https://example.com"]
)
def test_an_entry_needs_a_kind_and_a_name(entry):
    with pytest.raises(
        ValueError, match=f'allow entry {entry!r} must give a kind and a name, as in "host:api'
    ):
        Policy(Path(), allow=(entry,))


@pytest.mark.parametrize("name", ["https://example.com", "a/b", "*", "a:port", "a:99999", "::1", "me@a"])
def test_a_host_is_one_name_and_perhaps_a_port(name):
    with pytest.raises(ValueError, match="must name one host, with or without a port"):
        Policy(Path(), allow=(f"host:{name}",))


def test_entries_are_read_by_kind():
    policy = Policy(Path(), allow=("host:[::1]:80", "folder:C:/out", "host:a"))
    assert (policy.allowed("host"), policy.allowed("folder")) == (["[::1]:80", "a"], ["C:/out"])


def test_memory_must_be_positive():
    with pytest.raises(ValueError, match="memory must be a positive number of megabytes, not 0"):
        Policy(Path(), memory=0)
