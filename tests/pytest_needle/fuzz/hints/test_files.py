import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pytest

from needle import Field
from pytest_needle.discovery import tools_in
from pytest_needle.fuzz.hints.code import CodeHints
from pytest_needle.fuzz.hints.files import ProjectFiles
from pytest_needle.fuzz.slots.tree import SchemaCache, Slots
from pytest_needle.source.ownership import UserCode

FILES = (
    "README.md app.py pyproject.toml docs/manual.pdf tests/data/cat.png books/2024.xlsx notes/plan.rst a.wav"
)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def likeliest(tmp_path):
    write(tmp_path, dict.fromkeys(FILES.split(), "x"))

    def guesses(function, tries_files=True, **fields):
        [tool] = (replace(each, **fields) for each in tools_in(function))
        hints = CodeHints(tool, UserCode([Path(__file__).parent]))
        tree = Slots(tool, tool.accepted_schema, hints, {}, SchemaCache(0, tmp_path), tries_files=tries_files)
        return [value for rank in range(12) for value in tree.root.build(rank, is_full=True).values()]

    return guesses


def by_name(pdf_path: str): ...
def by_description(file: Annotated[str, Field(description="The photo to shrink.")]): ...
def by_tool(filename: str):
    """List the sheets of an Excel workbook."""


def by_suffix(source: str):
    return source.endswith(".wav") and open(source)


def by_folder(directory: str):
    return [name for name in os.listdir(directory) if name.endswith(".png")]


@pytest.mark.parametrize(
    ("function", "path"),
    [
        (by_name, "docs/manual.pdf"),
        (by_description, "tests/data/cat.png"),
        (by_tool, "books/2024.xlsx"),
        (by_suffix, "a.wav"),
        (by_folder, "tests/data"),
    ],
)
def test_the_path_that_fits_is_tried_first(likeliest, function, path):
    assert likeliest(function)[0] == path


def in_own_folder(title: str):
    return (Path("notes") / title).with_suffix(".rst").read_text()


def in_own_root(png_path: str): ...


def absolute(path: str):
    """Read a PDF, given its absolute path."""


def no_path(greeting: str): ...


def test_a_tool_may_add_a_folder_and_a_suffix_or_want_an_absolute_path(likeliest, tmp_path):
    assert {"plan", "plan.rst"} <= set(likeliest(in_own_folder))
    assert "data/cat.png" in likeliest(in_own_root)
    assert str(tmp_path / "docs/manual.pdf") in likeliest(absolute)


def test_a_server_gets_an_absolute_path_first_and_its_own_root_too(likeliest, tmp_path):
    paths = likeliest(by_name, is_remote=True)
    assert paths[:2] == [str(tmp_path / "docs/manual.pdf"), "docs/manual.pdf"]
    assert "." in paths


def test_no_file_goes_to_other_parameters_or_to_a_tool_with_real_effects(likeliest):
    assert set(FILES.split()).isdisjoint([*likeliest(no_path), *likeliest(by_name, tries_files=False)])


def test_hidden_files_credentials_links_and_our_own_output_are_left_out(tmp_path):
    project = tmp_path / "project"
    write(tmp_path, {"outside/far.json": "{}"})
    write(
        project,
        {
            "good.json": '{"version": 2, "rows": []}',
            ".hidden.json": "{}",
            ".config/inner.json": "{}",
            "credentials.json": "{}",
            "secrets/plain.json": "{}",
            "prod.env": "A=1",
            "server.pem": "x",
            "settings.json": '{"db": {"password": "made-up"}}',
            "deploy.yaml": "url: postgres://me:made-up@db.invalid/app",
            "signing.txt": "-----BEGIN PRIVATE KEY-----",
            "__needle__/known.json": "{}",
            "out.json": '{\n  "version": 2,\n  "seed": 0}',
            "venv/pyvenv.cfg": "",
            "venv/lib.json": "{}",
            "a/b/c/d/e/deep.json": "{}",
        },
    )
    (project / "link.json").symlink_to(tmp_path / "outside/far.json")
    (project / "linked").symlink_to(tmp_path / "outside")
    os.mkfifo(project / "pipe.json")
    assert list(map(str, ProjectFiles(project).fitting({"json": 1}))) == ["good.json"]


def test_a_tool_that_needs_a_real_file_is_exercised_and_the_file_stays(pytester, fuzz):
    write(pytester.path, {"samples/q3/scan.tiff": "II*"})
    run = fuzz(
        """
        @tool
        def width(image_path: str):
            try:
                with open(image_path, "rb") as file:
                    return file.read().index(b"II*")
            except (OSError, ValueError):
                raise ToolError("no") from None
    """,
        "--needle-calls=30",
    )
    assert run.tool("width")["calls"]["ok"] > 0
    assert (pytester.path / "samples/q3/scan.tiff").read_text() == "II*"
