import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from needle.inspection import read_docstring


@pytest.mark.parametrize(
    ("text", "args"),
    [
        (
            "Args:\n    a (dict(str, int), optional): One: two.\n    b: See (this): that.",
            {"a": "One: two.", "b": "See (this): that."},
        ),
        ("Args:\n    a (:obj:`int`): One.", {"a": "One."}),
        ("Args:\n    a:\n        One\n\n        two.\n    b: Three.", {"a": "One two.", "b": "Three."}),
        (
            "Args:\n    a: One of\n        note: two\n        Returns: three",
            {"a": "One of note: two Returns: three"},
        ),
        (
            "Args:\n    a: See\n    https://example.invalid too.\n    b: Two.",
            {"a": "See https://example.invalid too.", "b": "Two."},
        ),
        ("Args:\na: One.\nb: Two.\n\nRemember: this is prose.", {"a": "One.", "b": "Two."}),
        ("Args:\n    a: One.\nOther things:\n    b: Two.", {"a": "One."}),
        ("Args:\n    None", {}),
        ("Args: a: One.", {"a": "One."}),
        (
            "Parameters:\n- a (int): One.\n- `b`: Two.\n* **c**: Three.",
            {"a": "One.", "b": "Two.", "c": "Three."},
        ),
        ("Arguments:\n    a - One.\n    *args: No.\n    **kwargs: No.", {"a": "One."}),
        ("Args:\n    notes:\n        One.\n    example: Two.", {"notes": "One.", "example": "Two."}),
        (
            "Args:\n    a: One.\n\nReturns:\n    b: No.\n\nKeyword Args:\n    c: Two.",
            {"a": "One.", "c": "Two."},
        ),
        (
            "Parameters\n----------\nx, y : int\n    Both.\n\nz\n    Bare.\nw : {1, 2}",
            {"x": "Both.", "y": "Both.", "z": "Bare.", "w": ""},
        ),
        ("Parameters\n----------\nnotes:\n    One.\n\nDetails\n-------\nb : int\n    No.", {"notes": "One."}),
        (
            ":param dict[str, int] a: One.\n:type a: dict\n:param b:\n    Two.\n:returns: No.",
            {"a": "One.", "b": "Two."},
        ),
        (":param a: A :class:`Thing`.\n\nMore prose.", {"a": "A :class:`Thing`."}),
    ],
)
def test_entries(text, args):
    assert read_docstring(f"Summary.\n\n{text}")[:2] == ("Summary.", args)


@pytest.mark.parametrize(
    "text",
    [
        "Raises:\n    KeyError: If absent.\n    pkg.Gone, OSError: Else.",
        "Raises\n------\nKeyError\n    If absent.\npkg.Gone or OSError\n    Else.",
        ":raises KeyError: If absent.\n:raises pkg.Gone, OSError: Else.",
    ],
)
def test_raises(text):
    assert read_docstring(f"Summary.\n\n{text}").raises == ("KeyError", "pkg.Gone", "OSError")


@pytest.mark.parametrize(
    ("text", "description"),
    [
        (None, ""),
        ("\n    One\n    two.\n\n      Three.\n    ", "One\ntwo.\n\n  Three."),
        ("One.\r\n\r\n    Two.\r\n\r\n    Returns:\r\n        x\r\n", "One.\n\nTwo."),
        ("One.\n\nNote: only on Mondays.\n\nExample:\n    >>> 1", "One.\n\nNote: only on Mondays."),
        ("One.\n\nReturns: a number.", "One."),
        ("Returns the total: a number.", "Returns the total: a number."),
        (":class:`Thing` maker.", ":class:`Thing` maker."),
    ],
)
def test_description(text, description):
    assert read_docstring(text).description == description


def test_a_section_on_the_first_line():
    assert read_docstring("Args:\n        a: One.\n        notes: Two.\n    ").args == {
        "a": "One.",
        "notes": "Two.",
    }


STYLES = {
    "google": ("Args:", "    {name} (int): {first}", "        {line}", "Returns:\n    Nothing."),
    "numpy": ("Parameters\n----------", "{name} : int\n    {first}", "    {line}", "Returns\n-------\nint"),
    "sphinx": ("", ":param int {name}: {first}", "    {line}", ":returns: Nothing."),
}
WORDS = st.sampled_from(
    ["size", "Args:", "Returns:", "(a)", "b:", ":param", "é", "x,", "https://a.invalid", "1"]
)
LINES = st.lists(st.lists(WORDS, min_size=1, max_size=4).map(" ".join), min_size=1, max_size=3)
NAMES = st.sampled_from(["a", "args", "returns", "notes", "example", "type", "größe", "_x"])


@given(
    st.sampled_from(list(STYLES)),
    st.dictionaries(NAMES, LINES, min_size=1),
    st.integers(0, 8),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_is_written_in_any_style_is_read_back(style, entries, indent, newline):
    title, entry, continued, ending = STYLES[style]
    lines = ["", title]
    for name, (first, *rest) in entries.items():
        lines += [entry.format(name=name, first=first), *(continued.format(line=line) for line in rest)]
    text = "Summary.\n" + textwrap.indent("\n".join([*lines, "", ending]), " " * indent)
    docstring = read_docstring(text.replace("\n", newline))
    assert docstring == ("Summary.", {name: " ".join(parts) for name, parts in entries.items()}, ())


PIECES = st.sampled_from(
    ["Args:", "Raises", "---", ":param ", ":", "\n", "\n    ", " ", "(", ")", "a", "*", "`", "\t"]
)


@given(st.lists(PIECES | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_is_read(text):
    description, args, raises = read_docstring(text)
    assert all(word in text for word in description.split())
    assert all(name in text and "\n" not in said for name, said in args.items())
    assert all(name in text for name in raises)


@pytest.mark.parametrize("piece", ["a", "a, ", "(", " ", ":a:`", "a ("])
def test_a_very_long_line_is_read(piece):
    assert (
        read_docstring(f"One.\n\nArgs:\n    b{piece * 100_000}!\n:param {piece * 100_000}").description
        == "One."
    )
