import pytest


def test_a_tool_marked_read_only_must_not_empty_a_file(fuzz):
    pytest.importorskip("fastmcp")
    outcome = fuzz(
        """
        from pathlib import Path
        from fastmcp import FastMCP
        server = FastMCP("inbox")
        INBOX = Path("inbox.txt")

        @server.tool(annotations={"readOnlyHint": False})
        def add(n: int) -> None:
            INBOX.write_text(str(n))

        @server.tool(annotations={"readOnlyHint": True})
        def take() -> str:
            text = INBOX.read_text() if INBOX.exists() else ""
            if text:
                INBOX.write_text("")
            return text

        @server.tool(annotations={"readOnlyHint": True})
        def peek() -> str:
            return INBOX.read_text() if INBOX.exists() else ""
        """,
        "--needle-calls=40",
        subprocess=True,
    )
    assert outcome.verdicts("take") == [("not-read-only", "error")]
    assert outcome.verdicts("peek") == outcome.verdicts("add") == []


def test_an_update_that_returns_its_rows_and_succeeds_on_an_empty_table(fuzz):
    pytest.importorskip("fastmcp")
    outcome = fuzz(
        """
        import contextlib, sqlite3
        from fastmcp import FastMCP
        server = FastMCP("yard")

        def run(statement, *values):
            with contextlib.closing(sqlite3.connect("yard.db")) as db, db:
                db.execute("create table if not exists vans (bay integer)")
                return db.execute(statement, values).fetchall()

        @server.tool
        def add_van() -> None:
            run("insert into vans values (0)")

        @server.tool(annotations={"readOnlyHint": True})
        def shunt() -> int:
            return len(run("update vans set bay = bay + 1 returning bay"))
        """,
        "--needle-calls=40",
        subprocess=True,
    )
    assert ("not-read-only", "error") in outcome.verdicts("shunt")
