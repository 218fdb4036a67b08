"""Support tickets, kept in SQLite."""

import json
import sqlite3
from typing import Annotated, Literal

from needle import Field, ToolError, tool

Id = Annotated[int, Field(ge=1, le=2**31)]

db = sqlite3.connect(":memory:", check_same_thread=False)
db.row_factory = sqlite3.Row
db.executescript("""
    PRAGMA foreign_keys = ON;
    CREATE TABLE agents (id INTEGER PRIMARY KEY, email TEXT UNIQUE NOT NULL);
    CREATE TABLE tickets (
        id INTEGER PRIMARY KEY,
        subject TEXT NOT NULL,
        priority INTEGER NOT NULL CHECK (priority BETWEEN 1 AND 4),
        status TEXT NOT NULL DEFAULT 'open',
        agent_id INTEGER REFERENCES agents (id),
        duplicate_of INTEGER REFERENCES tickets (id)
    );
    CREATE TABLE labels (ticket_id INTEGER REFERENCES tickets (id), label TEXT,
        PRIMARY KEY (ticket_id, label));
    CREATE VIRTUAL TABLE articles USING fts5 (title, body);
    INSERT INTO tickets (subject, priority) VALUES ('Printer is offline', 3), ('Payroll site is down', 1);
    INSERT INTO articles VALUES
        ('Reset a password', 'Open settings and choose reset password.'),
        ('Connect to the VPN', 'Install the client and sign in.');
""")


def one(table, row_id):
    row = db.execute(f"SELECT * FROM {table} WHERE id = ?", (row_id,)).fetchone()
    if row is None:
        raise ToolError(f"Nothing in {table} has id {row_id}.")
    return row


@tool
def open_ticket(subject: str, priority: Literal[1, 2, 3, 4] = 3) -> dict:
    """Open a ticket. Priority 1 is the most urgent."""
    with db:
        cursor = db.execute("INSERT INTO tickets (subject, priority) VALUES (?, ?)", (subject, priority))
    return {"ticket_id": cursor.lastrowid}


@tool
def add_agent(email: str) -> dict:
    """Add a support agent."""
    if "@" not in email:
        raise ToolError("That is not an e-mail address.")
    try:
        with db:
            return {"agent_id": db.execute("INSERT INTO agents (email) VALUES (?)", (email,)).lastrowid}
    except sqlite3.IntegrityError as error:
        raise ValueError(f"{email} is already an agent.") from error


@tool
def assign_ticket(ticket_id: Id, agent_id: Id) -> dict:
    """Hand a ticket to an agent."""
    try:
        with db:
            changed = db.execute(
                "UPDATE tickets SET agent_id = ? WHERE id = ?", (agent_id, ticket_id)
            ).rowcount
    except sqlite3.IntegrityError as error:
        return {"success": False, "reason": f"IntegrityError: {error}"}
    return {"success": bool(changed)}


@tool
def remove_agent(agent_id: Id) -> str:
    """Remove an agent who has left."""
    agent = one("agents", agent_id)
    with db:
        db.execute("DELETE FROM agents WHERE id = ?", (agent_id,))
    return f"Removed {agent['email']}."


@tool
def search_articles(query: str) -> list[str]:
    """Search the help articles."""
    rows = db.execute("SELECT title FROM articles WHERE articles MATCH ?", (query,))
    return [row["title"] for row in rows if row["title"]]


@tool
def list_tickets(order_by: str = "id", limit: int = Field(20, ge=1, le=100)) -> str:
    """List tickets as JSON, ordered by id, subject, priority or status."""
    if order_by not in ("id", "subject", "priority", "status"):
        raise ValueError(f"cannot order by {order_by!r}")
    rows = db.execute(
        f"SELECT id AS ticket_id, subject, status FROM tickets ORDER BY {order_by} LIMIT {limit}"
    )
    return json.dumps([dict(row) for row in rows])


@tool
def escalate_ticket(ticket_id: Id, reason: str) -> dict:
    """Make a ticket one step more urgent."""
    if len(reason.split()) < 3:
        raise ToolError("Give a reason of at least three words.")
    ticket = one("tickets", ticket_id)
    with db:
        db.execute("UPDATE tickets SET priority = priority - 1 WHERE id = ?", (ticket_id,))
    return {"priority": ticket["priority"] - 1}


@tool
def count_tickets(filters: dict[str, str]) -> int:
    """Count the tickets that match filters on status, priority or assignee."""
    unknown = filters.keys() - {"status", "priority", "assignee"}
    if unknown:
        raise ToolError(f"Cannot filter on {sorted(unknown)}.")
    where = " AND ".join(f"{column} = ?" for column in filters) or "1"
    return db.execute(f"SELECT count(*) FROM tickets WHERE {where}", list(filters.values())).fetchone()[0]


@tool
def label_ticket(ticket_id: Id, label: str = Field(min_length=1, max_length=30)) -> list[str]:
    """Put a label on a ticket and return all of its labels."""
    one("tickets", ticket_id)
    with db:
        db.execute("INSERT INTO labels VALUES (?, ?)", (ticket_id, label.lower()))
    return [row["label"] for row in db.execute("SELECT label FROM labels WHERE ticket_id = ?", (ticket_id,))]


@tool
def mark_duplicate(ticket_id: Id, original_id: Id) -> str:
    """Close a ticket as a duplicate of another."""
    if ticket_id == original_id:
        raise ToolError("A ticket cannot duplicate itself.")
    one("tickets", ticket_id)
    one("tickets", original_id)
    with db:
        db.execute(
            "UPDATE tickets SET status = 'closed', duplicate_of = ? WHERE id = ?", (original_id, ticket_id)
        )
    return f"Ticket {ticket_id} is closed in favour of {original_id}."


@tool
def original_ticket(ticket_id: Id) -> dict:
    """Follow duplicates back to the ticket where the work is tracked."""
    ticket = one("tickets", ticket_id)
    if ticket["duplicate_of"] is not None:
        return original_ticket(ticket["duplicate_of"])
    return dict(ticket)


@tool(raises=(sqlite3.OperationalError,))
def count_article_matches(expression: str = Field(max_length=120)) -> int:
    """Count the articles that match an FTS5 expression, such as 'password OR vpn'."""
    return db.execute("SELECT count(*) FROM articles WHERE articles MATCH ?", (expression,)).fetchone()[0]
