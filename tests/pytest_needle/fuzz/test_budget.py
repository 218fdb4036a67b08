import pytest

from pytest_needle.fuzz import budget
from pytest_needle.model.options import ToolOptions


@pytest.fixture(autouse=True)
def idle_machine(monkeypatch):
    monkeypatch.setattr(budget, "processor_times", lambda: (0, 0))


@pytest.mark.parametrize(("waiting", "goes_on"), [(0, False), (500, True)])
def test_a_busy_machine_takes_no_calls_away(monkeypatch, waiting, goes_on):
    monkeypatch.setattr(budget, "monotonic", lambda: 0)
    spending = budget.Budget(ToolOptions(), timeout=3)
    spending.made = spending.calls_left()
    monkeypatch.setattr(budget, "monotonic", lambda: 20)
    monkeypatch.setattr(budget, "processor_times", lambda: (100, waiting))
    assert (spending.calls_left() > 0) is goes_on


@pytest.mark.parametrize(("seconds_studied", "goes_on"), [(0, False), (19, True)])
def test_time_spent_on_learning_is_not_taken_for_the_cost_of_a_call(monkeypatch, seconds_studied, goes_on):
    monkeypatch.setattr(budget, "monotonic", lambda: 0)
    spending = budget.Budget(ToolOptions(), timeout=3)
    spending.made = spending.calls_left()
    monkeypatch.setattr(budget, "monotonic", lambda: 20)
    spending.pay_once(seconds_studied)
    assert (spending.calls_left() > 0) is goes_on
