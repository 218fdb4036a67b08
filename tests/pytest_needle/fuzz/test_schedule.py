import pytest

from pytest_needle.fuzz import schedule

IDLE = '@tool\ndef echo_{}(text: str):\n    """Count."""\n    return len(text)\n'


@pytest.fixture
def clock(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(schedule, "monotonic", lambda: now[0])
    return now


def test_time_that_an_item_leaves_goes_to_the_later_ones(clock):
    first, second, group = object(), object(), [object()] * 4
    plan = schedule.Schedule([first, second, group], schedule.Times(None, 40), 1, print)
    assert plan.turn(first).seconds == 10
    clock[0] += 4
    assert plan.turn(second).seconds == 12
    clock[0] += 30
    assert plan.turn(group).end == 140


def test_each_process_has_the_whole_time_for_its_part(clock):
    tools = [object() for _ in range(4)]
    plan = schedule.Schedule(tools, schedule.Times(None, 40), 2, print)
    assert [plan.turn(tool).seconds for tool in tools] == [20, pytest.approx(80 / 3), 40, 40]


def test_progress_is_shown_only_once_a_run_is_long(clock):
    lines, tools = [], [object(), object()]
    turn = schedule.Schedule(tools, schedule.Times(None, None), 1, lines.append).turn(tools[1])
    for second in range(10):
        turn.show(lambda second=second: f"at {second}")
        clock[0] += 1
    assert lines == ["at 3 (2 of 2 to fuzz)", "at 8 (2 of 2 to fuzz)"]


def test_the_total_time_overrules_each_tools_own_and_says_so(fuzz):
    crash = "@tool\ndef share(parts: int): return 1 // 0\n"
    run = fuzz(crash + IDLE.format(1), "--needle-time=3600", "--needle-total-time=2")
    assert run.verdicts("share") == [("crash", "error")]
    assert "The total time cut some searches short" in run.text


def test_a_tool_whose_turn_comes_too_late_does_not_pass(pytester, fuzz):
    pytester.makepyprojecttoml("[tool.needle]\ntotal_time = 0.001")
    run = fuzz(IDLE.format(1) + IDLE.format(2))
    [finding] = run.findings("echo_2")
    assert (finding["rule"], finding["message"]) == (
        "not-exercised",
        "the total time ran out before its turn",
    )
    assert run.result.parseoutcomes()["skipped"] >= 1
    assert fuzz(IDLE.format(1) + IDLE.format(2), "--needle-strict").result.ret == 1


def test_a_total_time_that_is_no_number_is_refused(fuzz):
    assert "--needle-total-time = 'soon': expected" in fuzz(IDLE.format(1), "--needle-total-time=soon").text


def test_simple_tools_that_share_state_get_fewer_calls_and_others_all(fuzz):
    run = fuzz("""
        LAST = {}
        @tool
        def keep(text: str):
            LAST["text"] = text
        @tool
        def initial(text: str):
            LAST["initial"] = text[0]
    """)
    assert 80 <= run.tool("keep")["calls"]["total"] < 300
    assert run.tool("initial")["calls"]["total"] == 1000
