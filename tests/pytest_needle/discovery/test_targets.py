import os
import sys

import pytest

from pytest_needle.discovery import locate
from pytest_needle.source.ownership import UserCode

TOOL = "from needle import tool\n@tool\ndef add(a: int): ...\n"
LAYOUTS = {
    "flat": {"shop/__init__.py": "", "shop/maths.py": TOOL},
    "src": {"src/shop/__init__.py": "", "src/shop/maths.py": TOOL},
    "namespace": {"shop/maths.py": "from . import other\n" + TOOL, "shop/other.py": ""},
    "namespace in src": {"src/shop/maths.py": TOOL},
    "a folder of data by the same name": {
        "shop/a.csv": "",
        "src/shop/__init__.py": "",
        "src/shop/maths.py": TOOL,
    },
}


@pytest.mark.parametrize("form", ["shop", "shop.maths", "shop.maths:add", "{folder}", "{file}", "{file}:add"])
@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_every_form_in_every_layout_gives_the_same_id(project, files, form):
    (file,) = (name for name in files if name.endswith("maths.py"))
    target = form.format(file=file, folder=f"./{os.path.dirname(file)}/")
    assert project.write(files).tools(target)["add"].id == "shop.maths.add"


@pytest.mark.parametrize("target", [".", "src", "src/"])
def test_a_plain_folder_of_packages(project, target):
    assert project.write(LAYOUTS["src"]).tools(target)["add"].id == "shop.maths.add"


def test_labels_do_not_depend_on_the_working_folder(project):
    project.write({**LAYOUTS["src"], "bin/my-tools.py": TOOL, "api/saved.json": '[{"name": "a"}]'})
    targets = ["shop", "../src/shop/maths.py", "../bin/my-tools.py", "saved.json"]
    assert [project.scan(target, cwd=project.root / "api").target for target in targets] == [
        "shop",
        "shop.maths",
        "bin/my-tools.py",
        "api/saved.json",
    ]


def test_a_package_outside_the_rootdir(project):
    project.write({"far/shop/__init__.py": TOOL, "here/pyproject.toml": ""})
    here = project.root / "here"
    scan = project.scan("../far/shop", rootdir=here, cwd=here)
    assert (scan.target, scan.tools[0].id) == ("shop", "shop.add")


def test_a_namespace_package_in_two_places(project):
    project.write({"one/acme/a.py": TOOL, "two/acme/b.py": TOOL})
    sys.path += [str(project.root / "one"), str(project.root / "two")]
    assert [tool.id for tool in project.scan("acme").tools] == ["acme.a.add", "acme.b.add"]


@pytest.mark.parametrize("target", ["acme.tools.sums", "acme.tools.sums.maths:add", "mine:TOOLS"])
@pytest.mark.parametrize("place", ["env/site-packages", "checkout"])
def test_another_distribution_in_a_namespace_is_not_the_users_code(project, place, target):
    project.write(
        {
            "env/site-packages/acme/core/__init__.py": "",
            "env/site-packages/acme/tools/other/__init__.py": "",
            f"{place}/acme/tools/sums/__init__.py": "",
            f"{place}/acme/tools/sums/maths.py": TOOL,
            "mine.py": "from acme.tools.sums.maths import add\nTOOLS = [add]",
        }
    )
    sys.path += [str(project.root / "env/site-packages"), str(project.root / "checkout")]
    owns = UserCode(project.scan(target).roots).owns
    assert owns(f"{place}/acme/tools/sums/__init__.py")
    assert not owns("env/site-packages/acme/core/__init__.py")
    assert not owns("env/site-packages/acme/tools/other/__init__.py")


def test_a_file_whose_name_another_module_has(project):
    project.write({"a/server.py": TOOL, "b/server.py": TOOL, "c/time.py": TOOL, "d/v1.2.py": TOOL})
    scans = project.scans("a/server.py", "b/server.py", "c/time.py", "d/v1.2.py")
    assert [tool.id for scan in scans for tool in scan.tools] == [
        "server.add",
        "server_.add",
        "time_.add",
        "v1_2.add",
    ]


def test_a_link_to_a_folder_above_is_not_followed(project):
    project.write(LAYOUTS["flat"])
    (project.root / "shop/again").symlink_to(project.root / "shop")
    assert list(project.tools("shop")) == ["add"]


def test_source_with_a_byte_order_mark_and_crlf(project):
    project.write({"shop/__init__.py": ""})
    (project.root / "shop/maths.py").write_bytes(TOOL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert list(project.tools("shop")) == ["add"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("shoop", "Did you mean 'shop'?"),
        ("nothing_like_it", "there is no module 'nothing_like_it': it is not installed"),
        ("shop.math", "shop has no module 'math'. Did you mean 'shop.maths'?"),
        ("shop.maths.add", "For a name inside it, write shop.maths:add."),
        ("shop.maths:ad", "shop.maths has no 'ad'. Did you mean 'add'?"),
        ("shop/math.py", "Did you mean 'maths.py'?"),
        ("missing.json", "there is no file"),
        ("shop/notes.txt", "is neither a .py file nor a .json file"),
        ("broken.json", "broken.json"),
        ("shop:", "is incomplete"),
        ("", "is incomplete"),
        ("shop..maths", "shop has no module ''"),
        ("sh\0op", "there is no module"),
        ("x" * 5000, "there is no module"),
        ("sys", "no tools found in sys"),
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_wrong_target_says_what_to_try(project, target, message):
    project.write({**LAYOUTS["flat"], "shop/notes.txt": "", "broken.json": "{"})
    assert message in project.error(target)


def test_a_distribution_name_points_to_its_package(project):
    assert "Did you mean 'hypothesis_jsonschema'?" in project.error("hypothesis-jsonschema")


def test_locate_runs_nothing(project):
    project.write({"shop/__init__.py": "1 / 0", "shop/a.py": "", "space/b.py": "", "saved.json": ""})
    places = {
        target: locate(target, rootdir=project.root, cwd=project.root)
        for target in ("shop", "shop.a:x", "space", "saved.json", "absent", "absent.json")
    }
    files = ["shop/__init__.py", "shop/a.py", "space/b.py", "saved.json"]
    assert list(places.values()) == [*(project.root / file for file in files), None, None]
    assert "shop" not in sys.modules
