"""Which endings of a call are faults, and how grave."""

from textwrap import indent

import pytest

CRASH = [("crash", "error")]
HIDDEN = [("hidden-refusal", "warning")]
SWALLOWED = [("swallowed", "warning")]

# What the tool does when `flag` is true: the outcome of that call, and the findings.
ENDINGS = {
    "tool_error": ("raise ToolError('no')", "refused", []),
    "own_raise": ("raise ValueError('no')", "refused", HIDDEN),
    "own_raise_in_helper": ("refuse()", "refused", HIDDEN),
    "narrow_handler": ("try: {}['a']\nexcept KeyError: raise ToolError('no')", "refused", []),
    "narrow_handler_by_alias": ("try: None.x\nexcept EXPECTED: return 'Error: no'", "returned_error", []),
    "narrow_before_catch_all": (
        "try: None + 1\nexcept TypeError: raise ToolError('no')\nexcept Exception: raise",
        "refused",
        [],
    ),
    "raised_again": ("try: {}['a']\nexcept KeyError: raise", "failed", CRASH),
    "library_raise": ("json.loads('{')", "failed", CRASH),
    "interpreter_error": ("[][0]", "failed", CRASH),
    "failed_assert": ("assert not flag", "failed", CRASH),
    "raised_assertion": ("raise AssertionError", "failed", CRASH),
    "not_implemented": ("raise NotImplementedError", "failed", CRASH),
    "bare_runtime_error": ("raise RuntimeError('no')", "refused", [("vague-refusal", "warning")]),
    "bare_exception": ("raise Exception('no')", "refused", [("vague-refusal", "warning")]),
    "group_with_a_bug": ("raise ExceptionGroup('', [ToolError('no'), caught()])", "failed", CRASH),
    "deliberate_group": ("raise ExceptionGroup('no', [ValueError('a')])", "refused", HIDDEN),
    "botched_raise": ("raise NotImplemented", "failed", CRASH),
    "text_about_errors": ("return 'Error rate: 5%'", "ok", []),
    "count_of_errors": ("return 'Errors: 0'", "ok", []),
    "error_in_words": ("return 'Error reading the file'", "returned_error", []),
    "measured_sleep": (
        "t = datetime.now(); sleep(0.01); assert datetime.now() - t > timedelta(0, 0.009)",
        "ok",
        [],
    ),
    "endless_recursion": ("(f := lambda: f())()", "failed", CRASH),
    "bug_as_text": ("try: None.x\nexcept Exception as e: return f'Sorry: {e}'", "failed", CRASH),
    "bug_rewrapped": ("try: nothing\nexcept Exception as e: raise ToolError('no') from e", "failed", CRASH),
    "bug_told_later": (
        "try: None.x\nexcept Exception as e: text = str(e)\nraise ToolError(text)",
        "failed",
        CRASH,
    ),
    "bug_under_bare_except": ("try: len(1)\nexcept: return {'error': 'no'}", "failed", CRASH),
    "other_swallowed": ("try: int('a')\nexcept Exception: return 'Error: no'", "returned_error", SWALLOWED),
    "bug_with_fallback": ("try: None.x\nexcept Exception: pass", "ok", SWALLOWED),
    "bug_recovered_from": (
        "try: None.x\nexcept Exception: pass\nreturn 'Error: no'",
        "returned_error",
        SWALLOWED,
    ),
    "subclass_of_a_bug": ("try: frozen.a = 2\nexcept Exception: raise ToolError('no')", "refused", SWALLOWED),
    "refusal_in_catch_all": (
        "try: raise TypeError('no')\nexcept Exception: return 'Error: no'",
        "returned_error",
        [],
    ),
    "bug_rewrapped_on_exit": ("with Rewrapping(): None.x", "failed", CRASH),
    "own_object_in_json": (
        "try: json.dumps(datetime.now())\nexcept Exception as e: return f'Error: {e}'",
        "failed",
        CRASH,
    ),
    "narrow_handler_by_attribute": (
        "try: None.x\nexcept Rewrapping.kinds as e: return f'Error: {e}'",
        "returned_error",
        [],
    ),
    "own_validator": ("Order(count=0)", "refused", HIDDEN),
    "pydantics_own_check": ("Order(count='a')", "failed", CRASH),
    "list_of_failures": ("return 'Failed jobs: a, b'", "ok", []),
    "failure_in_words": ("return 'Failed to connect'", "returned_error", [("refused-example", "warning")]),
    "record_of_a_failure": ("return {'job': 'a', 'status': 'failed'}", "ok", []),
    "failed_status": ("return {'status': 'failed', 'reason': 'no'}", "returned_error", []),
    "nan_in_json_text": ("return json.dumps([float('nan')])", "failed", [("bad-result", "error")]),
    "nan_as_a_word": ("return json.dumps(['NaN'])", "ok", []),
    "error_key": ("return {'error': 'no'}", "returned_error", []),
    "error_in_json_text": ("return json.dumps({'error': 'no'})", "returned_error", []),
    "success_false": ("return {'success': False}", "returned_error", []),
    "error_as_a_measure": ("return {'error': 0.5, 'errors': []}", "ok", []),
    "nan": ("return {'mean': float('nan')}", "failed", [("bad-result", "error")]),
    "no_json": ("return object()", "failed", [("bad-result", "error")]),
    "printing": ("print('hello')", "ok", [("stdout", "warning")]),
    "warning": ("warnings.warn('old', DeprecationWarning)", "ok", []),
    "exit": ("raise SystemExit(3)", "failed", [("died", "error")]),
}
PREAMBLE = """
import dataclasses, json, pydantic, warnings
from datetime import datetime, timedelta
from time import sleep
EXPECTED = (AttributeError, OSError)
frozen = dataclasses.make_dataclass("Frozen", ["a"], frozen=True)(1)
class Order(pydantic.BaseModel):
    count: int
    @pydantic.field_validator("count")
    def positive(cls, count): raise ValueError("no")
class Rewrapping:
    kinds = (AttributeError,)
    def __enter__(self): ...
    def __exit__(self, kind, error, traceback): raise ToolError(str(error))
def refuse(): raise LookupError("no")
def caught():
    try: 1 / 0
    except ZeroDivisionError as error: return error
"""


@pytest.mark.slow
def test_each_ending_gets_its_outcome_and_findings(fuzz):
    tools = [
        f"@tool\ndef {name}(flag: bool):\n    if flag:\n{indent(body, ' ' * 8)}\n    return 1\n"
        for name, (body, _, _) in ENDINGS.items()
    ]
    run = fuzz(PREAMBLE + "\n".join(tools), "-W", "error", "-k", "not sequences")
    outcomes = {
        name: [
            kind
            for kind, count in run.tool(name)["calls"].items()
            if count > (kind == "ok") and kind != "total"
        ]
        for name in ENDINGS
    }
    assert outcomes == {name: [kind] for name, (_, kind, _) in ENDINGS.items()}
    assert {name: run.verdicts(name) for name in ENDINGS} == {name: row[2] for name, row in ENDINGS.items()}
    assert run.findings("bug_rewrapped")[0]["exception"] == "NameError"


@pytest.mark.parametrize(
    ("decorator", "docstring", "settings", "verdicts"),
    [
        ("@tool", "", "", CRASH),
        ("@tool(raises=(ValueError,))", "", "", []),
        ("@tool", "Read.\n\n    Raises:\n        ValueError: If it is no number.", "", HIDDEN),
        ("@tool", "Read.\n\n    Raises:\n        :class:`ValueError`: If it is no number.", "", HIDDEN),
        ("@tool", "Read.\n\n    Raises: ValueError if it is no number.", "", HIDDEN),
        ("Bad = ValueError\n@tool", "Read.\n\n    Raises:\n        Bad: If it is no number.", "", HIDDEN),
        ("@tool", "Read.\n\n    Raises:\n        Exception: If anything is wrong.", "", CRASH),
        ("@tool", "", '[tool.needle.overrides."re*"]\nraises = ["ValueError"]', HIDDEN),
    ],
)
def test_a_declared_exception_is_a_refusal(pytester, fuzz, decorator, docstring, settings, verdicts):
    pytester.makepyprojecttoml(settings)
    run = fuzz(
        f'{decorator}\ndef read(text: str):\n    """{docstring}"""\n    return int(text)', "--needle-calls=60"
    )
    assert run.verdicts("read") == verdicts


def test_a_raise_in_another_package_is_no_refusal(pytester, fuzz):
    pytester.makepyfile(library="def check(flag):\n    if flag: raise ValueError('no')")
    run = fuzz("import library\n@tool\ndef use(flag: bool): library.check(flag)")
    [finding] = run.findings("use")
    assert (finding["rule"], finding["location"]) == ("crash", "shop.py:4")
    assert "library.py" not in finding["traceback"]


def test_a_fault_that_needs_an_absurd_input_is_a_warning(fuzz):
    run = fuzz("""
        @tool
        def square(x: float) -> float: return x * x
        @tool
        def label(text: str) -> int: return 1 // (chr(0) not in text)
        @tool
        def post(id: int = Field(ge=10**17), n: int = 1) -> int: return 1 // n
        @tool
        def big(n: int) -> int: return 1 // (n < 10**12)
    """)
    assert run.verdicts("square") == [("bad-result", "warning")]
    assert run.verdicts("post") == CRASH
    assert run.verdicts("label") == [("crash", "warning")]
    assert run.findings("big", "error")[0]["calls"][0]["arguments"] == {"n": 10**12}


def test_a_catch_all_may_check_types_that_the_schema_leaves_open(fuzz):
    run = fuzz("""
        import json
        @tool
        def total(rows: list[dict]):
            try:
                return sum(float(row.get("cents", 0)) for row in rows)
            except Exception as error:
                return {"error": str(error)}
        @tool
        def read(text: str):
            try:
                return int(json.loads(text)["n"])
            except Exception:
                return {"error": "expected an object with a number n"}
        @tool
        def names(rows: list[dict]):
            try:
                return [len(row.get("title")) for row in rows]
            except Exception as error:
                return {"error": str(error)}
    """)
    for name in ("total", "read"):
        assert SWALLOWED[0] in run.verdicts(name)
        assert run.findings(name, "error") == []
    assert ["'NoneType'" in finding["message"] for finding in run.findings("names", "error")] == [True]


def test_a_refused_example_is_a_warning(fuzz):
    run = fuzz('''
        @tool
        def weather(city: str):
            """Look up the weather.

            Args:
                city: A capital, e.g. 'Oslo' or 'Bergen'.
            """
            if city not in ("Oslo", "Lima"):
                raise ToolError("not a capital")
    ''')
    [finding] = run.findings("weather")
    assert (finding["rule"], finding["calls"][0]["arguments"]) == ("refused-example", {"city": "Bergen"})


def test_a_tool_with_no_success_is_skipped_and_its_advice_works(pytester, fuzz):
    source = """
        import hashlib
        @tool
        def unlock(word: str):
            if not hashlib.md5(word.encode()).hexdigest().startswith("c8dae1c50e"):
                raise ToolError("wrong word")
            return "open"
    """
    run = fuzz(source)
    run.result.assert_outcomes(skipped=1)
    [finding] = run.findings("unlock")
    assert (
        finding["message"] == "none of 1000 calls succeeded; the commonest answer was: ToolError: wrong word"
    )
    assert "never got past shop.py:6: if not hashlib" in run.text
    pytester.makepyprojecttoml(finding["fix"].partition("\n")[2].replace("...", "sesame"))
    fuzz(source).result.assert_outcomes(passed=1)


def test_a_bug_that_gather_hands_back_as_text_is_a_crash(fuzz):
    run = fuzz("""
        import asyncio
        async def part(n): return n.upper()
        @tool
        async def whole(n: int):
            return [f"Error: {each}" for each in await asyncio.gather(part(n), return_exceptions=True)]
    """)
    assert run.verdicts("whole") == CRASH


def test_checking_the_arguments_with_a_model_is_a_refusal(fuzz):
    pytest.importorskip("pydantic")
    run = fuzz(
        """
        from typing import Literal
        import pydantic
        class Request(pydantic.BaseModel):
            size: int = pydantic.Field(1, ge=1)
            style: Literal["short", "long"] = "short"
            tags: list[pydantic.constr(min_length=1)] = []
            note: str = ""
            subnet_mask: pydantic.constr(pattern=r"^255\\.") = "255.0.0.0"
        @tool
        def as_sent(size: int, tags: list[str]) -> int:
            return Request(size=size, tags=tags).size
        @tool
        def tidied(style: str = "short") -> str:
            return Request.model_validate({"style": style.strip().lower()}).style
        @tool
        def masked(subnet_mask: str) -> str:
            return Request(subnet_mask=subnet_mask).subnet_mask
        @tool
        def computed(size: int = Field(ge=1)) -> int:
            return Request(size=size - 1).size
        @tool
        def misnamed(count: int) -> int:
            return Request(size=count).size
        @tool
        def mistyped(note: str | None = None) -> str:
            return Request(note=note).note
        """,
        "--needle-calls=40",
    )
    for name in ("as_sent", "tidied", "masked"):
        calls = run.tool(name)["calls"]
        assert calls["ok"] and calls["refused"] and not calls["failed"], name
        assert run.verdicts(name) == HIDDEN, name
    for name in ("computed", "misnamed", "mistyped"):
        assert run.verdicts(name) == CRASH, name
