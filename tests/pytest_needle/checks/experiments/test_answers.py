def rules_by_tool(run):
    return {
        tool["name"]: {
            (each["rule"], each["severity"]) for each in tool["findings"] if each["check"] == "fuzz"
        }
        for tool in run.report["tools"]
    }


def test_answers_behind_a_service(fuzz):
    source = """
    import json
    import re
    from http.client import HTTPConnection
    from pathlib import PurePosixPath
    from urllib.request import urlopen

    def _get(path):
        with urlopen(f"http://127.0.0.1:9/{path}", timeout=5) as reply:
            return json.load(reply)

    @tool
    def list_blankly() -> str:
        return "\\n".join(each["name"] or "?" for each in _get("boats")["boats"])

    @tool
    def list_clearly() -> str:
        return "\\n".join(each["name"] or "?" for each in _get("boats")["boats"]) or "There are no boats."

    @tool
    def parsed_reply() -> str:
        return _get("weather") or "No report."

    @tool
    def text_on_failure() -> list[int]:
        try:
            return [len(_get("berths")["berths"])]
        except OSError as error:
            return f"Error: {error}"

    @tool
    def latin_body(note: str = Field(max_length=4)) -> str:
        connection = HTTPConnection("127.0.0.1", 9, timeout=5)
        connection.request("POST", "/notes", note)
        return str(connection.getresponse().status)

    @tool
    def drops_records() -> list[str]:
        names = []
        for each in _get("crews")["crews"]:
            try:
                names.append(each.get("nickname", "").upper())
            except Exception:
                pass
        return names

    @tool
    def wrong_type_in_a_loop() -> bool:
        return any(re.match(str(rule["pattern"]), PurePosixPath("a")) for rule in _get("rules")["rules"])
    """
    found = rules_by_tool(fuzz(source, "--needle-calls=40"))
    assert [name for name in found if ("blank-result", "warning") in found[name]] == ["list_blankly"]
    assert {name for name in found if ("bad-result", "warning") in found[name]} == {
        "parsed_reply",
        "text_on_failure",
    }
    assert [name for name in sorted(found) if ("crash", "error") in found[name]] == [
        "latin_body",
        "wrong_type_in_a_loop",
    ]
    assert ("fragile-reply", "warning") in found["drops_records"]


def test_one_refusal_for_all_reasons(found):
    source = """
    def _moor(berth):
        if berth < 1:
            raise LookupError("berths count from 1")
        if berth > 5:
            raise LookupError("there are only 5 berths")

    @tool
    def vaguely(berth: int):
        try:
            return _moor(berth)
        except LookupError as error:
            raise ToolError("It did not work.") from error

    @tool
    def clearly(berth: int):
        try:
            return _moor(berth)
        except LookupError as error:
            raise ToolError(f"It did not work: {error}") from error
    """
    assert found("hidden-refusal", source).keys() == {"vaguely"}


def test_sql_that_is_wrong_whatever_the_call(fuzz):
    source = """
    import sqlite3
    from contextlib import closing

    SAVED = {"broken": "selct" + " 1 frm"}

    def _run(statement, *values):
        try:
            with closing(sqlite3.connect("boats.db")) as database:
                database.execute("create table if not exists boats (name text)")
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise ToolError(f"The register failed: {error}")

    @tool
    def count_owners():
        return _run("select count(owner) from boats")

    @tool
    def count_named(names: list[bool]):
        return _run("select count(*) from boats where name = ?", names)

    @tool
    def query(sql: str = Field(pattern="^select [a-z ]{0,9}$")):
        return _run(sql)

    @tool
    def check_saved():
        return _run(SAVED["broken"][::-1])

    @tool
    def add_boat(number: int = Field(ge=0, le=9)):
        _run("insert into boats values (?)", number)
        return "Added."
    """
    found = rules_by_tool(fuzz(source, "--needle-calls=20"))
    assert [name for name in sorted(found) if ("crash", "error") in found[name]] == [
        "count_named",
        "count_owners",
    ]
    assert [name for name in found if ("lost-data", "warning") in found[name]] == ["add_boat"]
