def test_what_a_definition_offers_and_says(said):
    source = '''
    import sqlite3
    from contextlib import closing
    from typing import Literal

    def _run(statement, *values):
        try:
            with closing(sqlite3.connect(":memory:")) as database:
                database.execute("create table tea (name, grams)")
                database.execute("create virtual table labels using fts5(text)")
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise ToolError(f"The stock book failed: {error}") from error

    @tool
    def dead_choice(by: Literal["name", "grams", "origin"]):
        return _run(f"select name from tea order by {by}")

    @tool
    def dead_default(leaf: str = "Green"):
        if leaf not in ("green", "black"):
            raise ToolError("leaf must be one of green, black")
        return leaf.upper()

    @tool
    def dead_listed(pot: str = Field(description="One of: clay, iron or glass.")):
        if pot not in ("clay", "iron"):
            raise ToolError(f"Unknown pot {pot}")
        return pot.upper()

    @tool
    def dead_end(minutes: int):
        """Steep for 1 to 9 minutes."""
        if not 1 <= minutes < 9:
            raise ToolError("minutes must be from 1 to 9")
        return minutes * 60

    @tool
    def on_condition(cup: Literal["small", "large"], lid: bool = False):
        """Pour 1 to 9 cups."""
        if cup == "large":
            raise ToolError("The cup large is not supported until the urn is installed")
        return [cup, lid]

    @tool
    def never_works():
        try:
            return "tea".size
        except (AttributeError, KeyError):
            raise ToolError("There is no such tea.") from None

    @tool
    def find_label(words: str):
        return _run("select text from labels where labels match ?", words)

    @tool
    def find_by_syntax(words: str):
        """Search with FTS5 syntax."""
        return _run("select text from labels where labels match ?", words)

    @tool
    def other_default(cups: int = Field(default=4, description="How many (default: 2).")):
        return cups % 7

    @tool
    def same_default(litres: float = Field(default=2.0, description="How much (default: 2).")):
        """Call find_label first."""
        return litres > 1

    @tool
    def wrong_referral():
        """Use list_teas to see what there is."""
        return 1
    '''
    assert said(source, "refused-example", "misdescribed", "crash", "unescaped", calls=60) == {
        "dead_choice": "offers `by`='origin'",
        "dead_default": "offers leaving `leaf` out",
        "dead_listed": "offers `pot`='glass'",
        "dead_end": "lets `minutes` be 9",
        "never_works": "no call gets past that",
        "find_label": "has its text read as syntax",
        "other_default": "is said to be 2, but is 4",
        "wrong_referral": "sends the model to `list_teas`",
    }


def test_an_example_that_only_our_reply_lacks(said):
    source = """
    import httpx
    @tool
    def move(state: str = Field(description="Such as 'On hold!' or 'done'.")):
        states = httpx.get("http://127.0.0.1:9/states", timeout=5).raise_for_status().json()
        if not any(each["name"] == state for each in states):
            raise ToolError(f"There is no state {state}")
        return "moved"
    """
    assert said(source, "refused-example") == {}


def test_a_special_number_a_switch_and_a_table(said):
    source = """
    import httpx
    DEPOTS = {"leeds": "LDS", "york": "YRK", "hull": "HUL"}
    def get(**params):
        return httpx.get("http://127.0.0.1:9/vans", params=params, timeout=5).raise_for_status().json()
    def picked(place, least):
        if not least <= place < 3:
            raise ToolError(f"{place} is out of range")
        return "abc"[place]
    @tool
    def refuses_the_last(place: int) -> str:
        "Pick a van, counted from 0. Use -1 for the last."
        return picked(place, 0)
    @tool
    def takes_the_last(place: int) -> str:
        "Pick a van, counted from 0. Use -1 for the last."
        return picked(place, -1)
    @tool
    def never_fresh(renew: bool = False) -> dict:
        "List the vans."
        if renew:
            raise ToolError("The vans could not be fetched.")
        return get()
    @tool
    def says_why(renew: bool = False) -> dict:
        "List the vans."
        if renew:
            raise ToolError("This plan cannot renew a list.")
        return get()
    @tool
    def guesses_a_depot(depot: str = "leeds") -> dict:
        "List the vans of a depot."
        return get(code=DEPOTS.get(depot.lower(), "LDS"))
    @tool
    def passes_a_depot_on(depot: str = "leeds") -> dict:
        "List the vans of a depot."
        return get(code=DEPOTS.get(depot.lower(), depot))
    @tool
    def refuses_in_silence(driver: str) -> dict:
        "Give a driver's van."
        if driver not in get()["drivers"]:
            raise ToolError("")
        return {}
    """
    assert said(source, "refused-example", "ignored-argument", "vague-refusal", calls=60) == {
        "refuses_the_last": "lets `place` be -1",
        "never_fresh": "offers `renew`=True",
        "guesses_a_depot": "silently taken for 'leeds'",
        "refuses_in_silence": "no text at all",
    }


def test_what_no_call_or_reply_gets_past(said):
    source = """
    import enum, json, httpx
    Depth = enum.Enum("Depth", "WELL SPRING BOREHOLE")
    def get():
        reply = httpx.get("http://127.0.0.1:9/pumps", timeout=5).raise_for_status().json()
        if not isinstance(reply, dict):
            raise ToolError("No object came.")
        return reply
    def run(command):
        if command != "start":
            raise ToolError(f"Unknown command: {command}")
        return "started"
    @tool
    def stop_pump() -> str:
        "Stop it."
        return run("stop")
    @tool
    def work_pump(verb: str) -> str:
        "Work it."
        return run(verb + "!")
    @tool
    def parses_twice() -> dict:
        "List the pumps."
        reply = get()
        try:
            return json.loads(reply)
        except TypeError as error:
            return {"error": f"It could not be read: {error}"}
    @tool
    def by_kind(kind: str = Field("WELL", description="One of: well, spring, borehole")) -> int:
        "Count the pumps."
        if kind not in Depth.__members__:
            raise ToolError("That is not a kind of source.")
        return Depth[kind].value
    @tool
    def as_python() -> str:
        "Give the pumps as JSON."
        return str({"pumps": get()["pumps"]})
    @tool
    def as_text() -> str:
        "Give the pumps."
        return str({"pumps": get()["pumps"]})
    """
    assert said(source, "crash", "refused-example", "garbled", calls=60) == {
        "stop_pump": "Unknown command: stop",
        "parses_twice": "no reply gets past that",
        "by_kind": "offers `kind`='well'",
        "as_python": "answers with `{'pumps'",
    }
