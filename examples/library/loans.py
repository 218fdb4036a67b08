"""Lending books. The three tools of the desk share its state."""

import uuid
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from needle import Field, ToolError, tool

from .catalogue import get_book

FINE_CENTS_A_DAY = 20
HIGHEST_FINE_CENTS = 1000


@dataclass
class Loan:
    id: str
    code: str
    member: str
    due: date
    is_renewed: bool = False


class Desk:
    def __init__(self) -> None:
        self._loans: dict[str, Loan] = {}

    @tool
    def borrow(
        self, code: str, member: Annotated[str, Field(min_length=1)], weeks: int = Field(3, ge=1, le=8)
    ) -> Loan:
        """Lend a book to a member.

        Args:
            code: The book's catalogue code.
            member: The member's name.
            weeks: How long the loan runs.
        """
        book = get_book(code)
        if any(loan.code == book.code for loan in self._loans.values()):
            raise ToolError(f"{book.title} is out on loan")
        loan = Loan(uuid.uuid4().hex, book.code, member, date.today() + timedelta(weeks=weeks))
        self._loans[loan.id] = loan
        return loan

    @tool
    def renew(self, loan_id: str) -> Loan:
        """Extend a loan by two weeks, once."""
        loan = self._loan(loan_id)
        if loan.is_renewed:
            raise ToolError("a loan can be renewed only once")
        loan.due += timedelta(weeks=2)
        loan.is_renewed = True
        return loan

    @tool
    def give_back(self, loan_id: str, on: date | None = None) -> dict[str, int]:
        """End a loan, today or on a given day, and work out the fine."""
        loan = self._loans.pop(self._loan(loan_id).id)
        days_late = max(((on or date.today()) - loan.due).days, 0)
        return {"days_late": days_late, "fine_cents": min(days_late * FINE_CENTS_A_DAY, HIGHEST_FINE_CENTS)}

    def _loan(self, loan_id: str) -> Loan:
        if loan_id not in self._loans:
            raise ToolError(f"there is no open loan {loan_id!r}")
        return self._loans[loan_id]
