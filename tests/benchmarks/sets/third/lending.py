"""The desk of a small lending library."""

import secrets
import uuid
from datetime import date, timedelta

from needle import Field, ToolError, tool


class DeskError(Exception):
    pass


class NotFound(DeskError):
    def __init__(self, kind, key):
        super().__init__(f"There is no {kind} {key!r}.")


class LendingDesk:
    def __init__(self):
        self.books = {
            "B-100": {"title": "Middlemarch", "author": "Eliot, George", "holds": []},
            "B-101": {"title": "Things Fall Apart", "author": "Achebe, Chinua", "holds": []},
            "B-102": {"title": "The Odyssey", "author": "Homer", "holds": []},
        }
        self.members = {}
        self.loans = {}

    def _get(self, table, kind, key):
        if key not in table:
            raise NotFound(kind, key)
        return table[key]

    def _open_loan(self, book_id):
        return next((x for x in self.loans.values() if x["book"] == book_id and x["due"]), None)

    @tool
    def search_catalogue(self, words: str = "") -> list[dict]:
        """Find books by title or author. With no words, list them all."""
        return [
            {"book_id": key, "title": book["title"], "on_shelf": self._open_loan(key) is None}
            for key, book in self.books.items()
            if words.casefold() in f"{book['title']} {book['author']}".casefold()
        ]

    @tool
    def enrol_member(self, name: str) -> dict:
        """Give a reader a library card."""
        if not name.strip():
            raise DeskError("A member needs a name.")
        member_id = f"M-{secrets.token_hex(6)}"
        self.members[member_id] = {"name": name.strip()}
        return {"member_id": member_id}

    @tool
    def cancel_membership(self, member_id: str) -> dict:
        """Close a card. Every book must be back first."""
        self._get(self.members, "member", member_id)
        if any(loan["member"] == member_id and loan["due"] for loan in self.loans.values()):
            raise DeskError("This member still has books out.")
        return {"cancelled": self.members.pop(member_id)["name"]}

    @tool
    def lend_book(self, member_id: str, book_id: str, weeks: int = Field(3, ge=1, le=8)) -> dict:
        """Lend a book to a member."""
        self._get(self.members, "member", member_id)
        self._get(self.books, "book", book_id)
        if self._open_loan(book_id):
            raise DeskError("That book is out. Place a hold instead.")
        loan_id = str(uuid.uuid4())
        due = date.today() + timedelta(weeks=weeks)
        self.loans[loan_id] = {"member": member_id, "book": book_id, "due": due, "renewals": 0}
        assert self._open_loan(book_id) is self.loans[loan_id]
        return {"loan_id": loan_id, "due": due.isoformat()}

    @tool
    def take_back(self, loan_id: str) -> dict:
        """Check a book back in."""
        loan = self._get(self.loans, "loan", loan_id)
        if loan["due"] is None:
            return {"returned": True, "note": "It was already back."}
        late = max(0, (date.today() - loan["due"]).days)
        loan["due"] = None
        return {"returned": True, "days_late": late}

    @tool
    def renew_loan(self, loan_id: str) -> dict:
        """Extend a loan by two weeks, at most twice."""
        loan = self._get(self.loans, "loan", loan_id)
        if loan["renewals"] >= 2:
            raise DeskError("This loan cannot be renewed again.")
        loan["due"] += timedelta(weeks=2)
        loan["renewals"] += 1
        return {"due": loan["due"].isoformat()}

    @tool
    def place_hold(self, member_id: str, book_id: str) -> dict:
        """Put a member in the queue for a book."""
        self._get(self.members, "member", member_id)
        queue = self._get(self.books, "book", book_id)["holds"]
        if member_id not in queue:
            queue.append(member_id)
        return {"book_id": book_id, "position": queue.index(member_id) + 1}

    @tool
    def hold_queue(self, book_id: str) -> list[str]:
        """Name those who are waiting for a book, in order."""
        book = self._get(self.books, "book", book_id)
        return [self.members[member_id]["name"] for member_id in book["holds"]]

    @tool
    def drop_hold(self, member_id: str, book_id: str) -> dict:
        """Take a member out of the queue for a book."""
        self._get(self.members, "member", member_id)
        queue = self._get(self.books, "book", book_id)["holds"]
        if not queue:
            raise ToolError("Nobody is waiting for that book.")
        queue.remove(member_id)
        return {"waiting": len(queue)}

    @tool
    def member_summary(self, member_id: str) -> str:
        """Say what a member has out and when the next book is due."""
        member = self._get(self.members, "member", member_id)
        loans = [loan for loan in self.loans.values() if loan["member"] == member_id]
        if not loans:
            return f"{member['name']} has not borrowed anything yet."
        dates = [loan["due"] for loan in loans if loan["due"]]
        return f"{member['name']} has {len(dates)} out; the next is due on {min(dates):%d %B}."

    @tool
    def cite_book(self, book_id: str, style: str = "mla") -> str:
        """Write a short citation in MLA or APA style."""
        book = self._get(self.books, "book", book_id)
        if style.lower() == "mla":
            return f"{book['author']}. {book['title']}."
        if style.lower() != "apa":
            raise ToolError("That style is not supported.")
        surname, given = book["author"].split(", ")
        return f"{surname}, {given[0]}. {book['title']}."
