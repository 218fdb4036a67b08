"""Faults behind a request that no reply avoids, beside their sound twins."""

SOURCE = """
    import datetime, httpx
    def get(path):
        return httpx.get("http://127.0.0.1:9" + path, timeout=5).raise_for_status().json()
    def loans():
        found = get("/loans")["loans"]
        if not isinstance(found, list):
            raise ToolError("The library sent no loans.")
        return found
    def late(read):
        now = datetime.datetime.now()
        return [each["isbn"] for each in loans() if each.get("back") and read(each["back"]) < now]
    @tool
    def unwraps_twice() -> int:
        "Count the loans."
        return len(loans().get("loans"))
    @tool
    def unwraps_once() -> int:
        "Count the loans."
        return len(loans())
    @tool
    def reads_a_list_by_attribute() -> int:
        "Count the loans."
        return loans().total
    @tool
    def promises_a_count() -> int:
        "Count the loans."
        return loans()
    @tool
    def takes_a_text_for_a_date() -> str:
        "Say when it opens."
        return f"{get('/hours')['opens']}:00".isoformat()
    @tool
    def mixes_times() -> list:
        "List what is late."
        return late(lambda text: datetime.datetime.fromisoformat(text).astimezone())
    @tool
    def wants_local_times() -> list:
        "List what is late."
        return late(lambda text: datetime.datetime.fromisoformat(text))
"""


def test_a_fault_is_not_learnt_away(fuzz):
    outcome = fuzz(SOURCE)
    exceptions = {
        tool["name"]: [each["exception"] for each in outcome.findings(tool["name"], "error")]
        for tool in outcome.report["tools"]
    }
    assert exceptions == {
        "unwraps_twice": ["AttributeError"],
        "unwraps_once": [],
        "reads_a_list_by_attribute": ["AttributeError"],
        "promises_a_count": [],
        "takes_a_text_for_a_date": ["AttributeError"],
        "mixes_times": ["TypeError"],
        "wants_local_times": [],
    }
    assert ("not-exercised", "warning") not in outcome.verdicts("wants_local_times")
    assert ("bad-result", "warning") in outcome.verdicts("promises_a_count")


def test_the_users_own_models_say_what_can_go_wrong(fuzz):
    source = """
        import dataclasses, httpx, pydantic
        def get(path):
            return httpx.get("http://127.0.0.1:9" + path, timeout=5).raise_for_status().json()
        class Bale(pydantic.BaseModel):
            strings: int | None = None
        Habit = pydantic.create_model("Habit", **{name: (int | None, None) for name in "abcdefg"})
        class Label(pydantic.BaseModel):
            field: str
        @dataclasses.dataclass
        class Field:
            acres: int
        @tool
        def forgets_null() -> int:
            return Bale.model_validate(get("/bale")).strings + 1
        @tool
        def allows_for_null() -> int:
            return (Bale.model_validate(get("/bale")).strings or 0) + 1
        @tool
        def nullable_from_habit() -> int:
            return Habit.model_validate(get("/habit")).a + 1
        @tool
        def gives_an_object_for_a_text() -> Label:
            return Label(field=Field(get("/field")["acres"]))
    """
    outcome = fuzz(source, "--needle-calls=60")
    assert outcome.verdicts("forgets_null") == [("fragile-reply", "warning")]
    assert outcome.verdicts("allows_for_null") == outcome.verdicts("nullable_from_habit") == []
    assert ("crash", "error") in outcome.verdicts("gives_an_object_for_a_text")


def test_a_model_that_misses_what_the_code_left_out(fuzz):
    outcome = fuzz("""
        import httpx, pydantic
        class Loan(pydantic.BaseModel):
            isbn: str
            days: int
        class Envelope(pydantic.BaseModel):
            loan: dict
        def get():
            return httpx.get("http://127.0.0.1:9/loan", timeout=5).raise_for_status().json()
        @tool
        def renames() -> dict:
            "Give the loan."
            loan = Loan.model_validate(get())
            return Loan(isbn=loan.isbn, length=loan.days).model_dump()
        @tool
        def spreads() -> dict:
            "Give the loan."
            return Loan(**get()).model_dump()
        @tool
        def unwraps() -> dict:
            "Give the loan."
            return Loan(**Envelope.model_validate(get()).loan).model_dump()
    """)
    errors = {name: outcome.findings(name, "error") for name in ("renames", "spreads", "unwraps")}
    assert {name: [each["exception"] for each in found] for name, found in errors.items() if found} == {
        "renames": ["ValidationError"]
    }


def test_a_kind_that_the_code_admits_must_fit_its_result(fuzz):
    outcome = fuzz("""
        import httpx
        def plan():
            found = httpx.get("http://127.0.0.1:9/maze", timeout=5).raise_for_status().json().get("plan")
            if not isinstance(found, dict | str):
                raise ToolError("It has no plan.")
            return found
        @tool
        def passes_on() -> dict:
            "Give the plan."
            return plan()
        @tool
        def wraps() -> dict:
            "Give the plan."
            return {"plan": plan()}
    """)
    assert (outcome.verdicts("passes_on"), outcome.verdicts("wraps")) == ([("fragile-reply", "warning")], [])


def test_a_query_a_guard_and_two_answers_that_may_tell_of_a_failure(fuzz):
    outcome = fuzz("""
        import httpx
        BASE = "http://127.0.0.1:9"
        def get(path, **params):
            return httpx.get(BASE + path, params=params, timeout=5).raise_for_status().json()
        @tool
        def with_params(owner: str) -> dict:
            "List an owner's vans."
            return get(f"/owners/{owner}/vans", state="open")
        @tool
        def turns_a_list_away() -> str:
            "Read the file."
            if isinstance(found := get("/file"), list):
                raise ToolError("That is a folder.")
            return found["text"]
        @tool
        def passes_the_body_on() -> dict:
            "Give the lyrics."
            return httpx.get(BASE + "/lyrics", timeout=5).json()
        @tool
        def counts_nothing() -> dict:
            "Draw pictures."
            try:
                httpx.post(BASE + "/draw", timeout=5).raise_for_status()
            except httpx.HTTPError:
                pass
            return {"returned": 0}
    """)
    assert outcome.verdicts("with_params") == [("unescaped", "error")]
    assert outcome.verdicts("turns_a_list_away") == []
    assert outcome.verdicts("passes_the_body_on") == [("hidden-failure", "warning")]
    assert set(outcome.verdicts("counts_nothing")) == {("hidden-failure", "warning")}
