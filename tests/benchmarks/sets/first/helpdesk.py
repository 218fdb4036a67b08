"""Support tickets."""

import uuid
from typing import Annotated, Literal

from needle import Field, ToolError, tool

AGENTS = {"amara": "Amara Obi", "jonas": "Jonas Lind", "mei": "Mei Tanaka"}
PRIORITIES = ["low", "normal", "high", "urgent"]

_tickets = {}
_queue = []


def _ticket(ticket_id):
    if ticket_id not in _tickets:
        raise ToolError(f"no ticket {ticket_id!r}")
    return _tickets[ticket_id]


@tool
def open_ticket(
    subject: Annotated[str, Field(min_length=1)], priority: Literal["low", "normal"] = "normal"
) -> dict:
    """Open a support ticket."""
    ticket = {
        "id": str(uuid.uuid4()),
        "subject": subject,
        "priority": priority,
        "status": "open",
        "comments": [],
    }
    _tickets[ticket["id"]] = ticket
    _queue.append(ticket["id"])
    return {"id": ticket["id"], "status": "open"}


@tool
def assign_ticket(ticket_id: str, agent: str) -> dict:
    """Give a ticket to an agent, by their user name."""
    ticket = _ticket(ticket_id)
    if agent not in AGENTS:
        raise ToolError(f"no agent {agent!r}; the agents are {', '.join(AGENTS)}")
    ticket["agent"] = agent
    return {"id": ticket_id, "agent": AGENTS[agent]}


@tool
def comment_on_ticket(ticket_id: str, body: str) -> int:
    """Add a comment to a ticket, and give the number of comments on it."""
    comments = _ticket(ticket_id)["comments"]
    comments.append(body)
    return len(comments)


@tool
def latest_comment(ticket_id: str) -> str:
    """Read the most recent comment on a ticket."""
    return _ticket(ticket_id)["comments"][-1]


@tool
def escalate_ticket(ticket_id: str) -> str:
    """Raise a ticket's priority by one step."""
    ticket = _ticket(ticket_id)
    ticket["priority"] = PRIORITIES[PRIORITIES.index(ticket["priority"]) + 1]
    return ticket["priority"]


@tool
def resolve_ticket(ticket_id: str) -> dict:
    """Mark a ticket as resolved and take it off the queue."""
    ticket = _ticket(ticket_id)
    _queue.remove(ticket_id)
    ticket["status"] = "resolved"
    return {"id": ticket_id, "status": "resolved"}


@tool
def list_queue(limit: Annotated[int, Field(ge=1, le=50)] = 10) -> list[dict]:
    """List the tickets that are waiting, oldest first."""
    return [{"id": key, "subject": _tickets[key]["subject"]} for key in _queue[:limit]]


@tool
def merge_tickets(duplicate_id: str, into_id: str) -> dict:
    """Fold a duplicate ticket into another, keeping its comments."""
    duplicate = _ticket(duplicate_id)
    _ticket(into_id)
    del _tickets[duplicate_id]
    if duplicate_id in _queue:
        _queue.remove(duplicate_id)
    _tickets[into_id]["comments"].extend(duplicate["comments"])
    return {"id": into_id, "merged": duplicate_id}


@tool
def archive_resolved() -> int:
    """Drop the resolved tickets, and give how many there were."""
    dropped = 0
    for ticket_id, ticket in _tickets.items():
        if ticket["status"] == "resolved":
            del _tickets[ticket_id]
            dropped += 1
    return dropped


@tool
def customer_company(email: str) -> str:
    """Guess a customer's company from their e-mail address."""
    user, at, domain = email.strip().rpartition("@")
    if not (user and at and domain):
        raise ValueError("that is not an e-mail address")
    return domain.split(".")[-2].title()
