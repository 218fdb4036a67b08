"""Finding books."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Literal

from needle import Field, ToolError, tool


class Shelf(Enum):
    FICTION = "fiction"
    SCIENCE = "science"
    TRAVEL = "travel"


@dataclass(frozen=True)
class Book:
    code: str
    title: str
    author: str
    year: int
    shelf: Shelf


BOOKS = {
    book.code: book
    for book in (
        Book("F-101", "Middlemarch", "George Eliot", 1871, Shelf.FICTION),
        Book("F-102", "Frankenstein", "Mary Shelley", 1818, Shelf.FICTION),
        Book("S-201", "On the Origin of Species", "Charles Darwin", 1859, Shelf.SCIENCE),
        Book("T-301", "Travels in West Africa", "Mary Kingsley", 1897, Shelf.TRAVEL),
    )
}


@tool
def search_books(
    words: Annotated[str, Field(min_length=1, max_length=200)],
    shelf: Shelf | None = None,
    order: Literal["title", "year"] = "title",
    limit: Annotated[int, Field(ge=1, le=50)] = 10,
) -> list[Book]:
    """Find books by words in the title or the author's name.

    Args:
        words: What to look for, such as "mary".
        shelf: Look on this shelf only.
        order: What to sort the books by.
        limit: The most books to return.
    """
    wanted = words.casefold().split()
    found = [
        book
        for book in BOOKS.values()
        if shelf in (None, book.shelf) and all(w in f"{book.title} {book.author}".casefold() for w in wanted)
    ]
    return sorted(found, key=lambda book: getattr(book, order))[:limit]


@tool
def get_book(code: str) -> Book:
    """Look up one book.

    Args:
        code: The book's catalogue code, such as "F-101".
    """
    try:
        return BOOKS[code.strip().upper()]
    except KeyError:
        raise ToolError(f"no book has the code {code!r}; search_books finds codes") from None
