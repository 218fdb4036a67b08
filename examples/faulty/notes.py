"""A wrapper round a notes service, with a fault left in. needle answers its requests, so none is sent."""

from urllib.request import Request, urlopen

from needle import tool


@tool
def delete_note(note_id: str) -> str:
    """Delete a note.

    Args:
        note_id: The note, such as "plans".
    """
    urlopen(Request(f"https://notes.example.com/notes/{note_id}", method="DELETE"), timeout=10).close()
    return "Deleted."
