"""Sign-in sessions, API keys and polls."""

import hashlib
import math
import secrets
from dataclasses import dataclass, field
from typing import Annotated, Literal

from needle import Field, ToolError, tool

MEMBERS = {"ines": "admin", "tomasz": "editor", "wanjiru": "viewer"}


@dataclass
class Member:
    username: str
    role: str


@dataclass
class Poll:
    question: str
    votes: dict = field(default_factory=dict)
    is_open: bool = True


_sessions = {}
_polls = {}


def _poll(poll_id):
    poll = _polls.get(poll_id)
    if poll is None:
        raise KeyError(f"no poll {poll_id!r}")
    return poll


@tool
def sign_in(username: str) -> dict:
    """Start a session for a member of the team."""
    if username not in MEMBERS:
        raise PermissionError(f"{username!r} is not on the team")
    token = secrets.token_hex(12)
    _sessions[token] = Member(username, MEMBERS[username])
    return {"session": {"token": token, "expires_in": 3600}}


@tool
def sign_out(token: str) -> str:
    """End a session."""
    if token not in _sessions:
        return "Error: unknown session"
    _sessions[token] = None
    return "signed out"


@tool
def who_am_i(token: str) -> dict:
    """Tell who a session belongs to."""
    if token not in _sessions:
        return {"error": "unknown session"}
    try:
        member = _sessions[token]
        return {"username": member.username, "role": member.role}
    except Exception as error:
        return {"error": f"lookup failed: {error}"}


@tool
def fingerprint(text: str, algorithm: Literal["sha256", "sha1", "blake2b"] = "sha256") -> str:
    """Hash some text."""
    return hashlib.new(algorithm, text.encode()).hexdigest()


@tool
def new_api_key(length: int = 32) -> str:
    """Make a random API key."""
    if length not in range(16, 129):
        error = ValueError("length must be between 16 and 128")
        raise error
    return secrets.token_hex(length)[:length]


@tool
def create_poll(question: str) -> str:
    """Put a yes-or-no question to the team, and give the poll's id."""
    poll_id = secrets.token_hex(4)
    _polls[poll_id] = Poll(question)
    return poll_id


@tool
def cast_vote(poll_id: str, voter: Annotated[str, Field(min_length=1)], in_favour: bool) -> int:
    """Vote in a poll, and give the number of votes so far."""
    poll = _poll(poll_id)
    if not poll.is_open:
        raise ToolError("the poll is closed")
    poll.votes[voter] = in_favour
    return len(poll.votes)


@tool
def close_poll(poll_id: str) -> dict:
    """Close a poll and give its result."""
    poll = _poll(poll_id)
    poll.is_open = False
    if not poll.votes:
        return {"question": poll.question, "votes": 0}
    ayes = sum(poll.votes.values())
    noes = len(poll.votes) - ayes
    return {"question": poll.question, "votes": len(poll.votes), "odds": ayes / noes if noes else math.inf}
