import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_needle.storage import NewerFormat, StorageError, file_name, read_versioned, write_versioned

ANY_TEXT = st.text(st.characters(exclude_categories=()))


def test_the_bytes_are_fixed(tmp_path):
    path = tmp_path / "new" / "a.json"
    write_versioned(path, 1, {"name": "é\udc00", "schema": {"b": 1, "a": []}})
    assert path.read_bytes().decode() == (
        '{\n  "version": 1,\n  "name": "é\\udc00",\n  "schema": {\n    "a": [],\n    "b": 1\n  }\n}\n'
    )
    assert read_versioned(path, 1) == {"name": "é\udc00", "schema": {"a": [], "b": 1}}
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "a.json"
    path.write_bytes('{"name": "é",\r\n "version": 1}\r\n'.encode(encoding))
    assert read_versioned(path, 1) == {"name": "é"}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (b'{"version": 1', "is not valid JSON"),
        (b'{"version": 1, "a": "\xe9"}', "is not valid JSON"),
        (b"{\n<<<<<<< HEAD\n=======\n>>>>>>> topic\n}", "has merge conflict markers (line 2)"),
        (b"[" * 200_000, "is nested too deeply"),
        (b"[]", "is not one of needle's files"),
        (b'{"version": true}', "is not one of needle's files"),
        (b'{"version": 2}', "has format 2, and this needle reads format 1: upgrade needle-tools"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_named(tmp_path, content, reason):
    path = tmp_path / "a.json"
    path.write_bytes(content)
    with pytest.raises(StorageError, match=re.escape(f"{path} {reason}")) as caught:
        read_versioned(path, 1)
    assert isinstance(caught.value, NewerFormat) == ("format 2" in reason)


def test_a_missing_file_is_not_damage(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_versioned(tmp_path / "a.json", 1)


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "a.json").mkdir()
    with pytest.raises(StorageError, match=r"a\.json cannot be written"):
        write_versioned(tmp_path / "a.json", 1, {})
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


def test_plain_names_stay_readable():
    assert [file_name(name) for name in ("page_count", "shop.cart", "get-2")] == [
        "page_count",
        "shop.cart",
        "get-2",
    ]
    assert file_name("getUser").startswith("getUser+")


@given(ANY_TEXT | st.sampled_from(["", ".", "..", "../a", "con", "NUL.txt", "com1.a", "a.", "-a", "a" * 999]))
def test_any_text_makes_a_safe_name(text):
    name = file_name(text)
    assert re.fullmatch(r"[A-Za-z0-9_+][A-Za-z0-9_.+-]{0,79}", name)
    assert not name.endswith(".")
    assert name.lower().partition(".")[0] not in ("con", "nul", "com1")


@given(st.sets(st.text("aAß.-/ ", max_size=3), min_size=2))
def test_names_differ_even_where_case_does_not_count(texts):
    assert len({file_name(text).lower() for text in texts}) == len(texts)


def test_a_version_that_a_formatter_wrote_as_a_float_is_the_same_version(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('{"version": 1.0, "name": "a"}')
    assert read_versioned(path, 1) == {"name": "a"}
