"""Each layout and kind of target, through the plugin."""

import pytest

TOOL = '''
from needle import Toolbox, tool

@tool
def share(parts: int) -> int:
    """Share a dozen out."""
    return 12 // parts

def build():
    return Toolbox([share])
'''


@pytest.mark.parametrize(
    ("files", "target"),
    [
        (["shop/__init__", "shop/maths"], "shop"),
        (["src/shop/__init__", "src/shop/maths"], "shop"),
        (["src/shop/maths"], "shop"),
        (["src/shop/maths"], "."),
        (["my-server/src/shop/maths"], "."),
        (["shop/maths"], "shop.maths:build"),
        (["shop/__init__", "shop/maths"], "shop/maths.py:share"),
    ],
)
def test_the_fault_is_found(pytester, run_needle, files, target):
    pytester.makepyfile(**{name: TOOL if name.endswith("maths") else "" for name in files})
    (tool,) = run_needle(f"--needle-tools={target}", "--needle-calls=50", "-W", "error").report["tools"]
    errors = [
        (each["exception"], each["location"]) for each in tool["findings"] if each["severity"] == "error"
    ]
    assert (tool["id"], errors) == ("shop.maths.share", [("ZeroDivisionError", f"{files[-1]}.py:6")])
