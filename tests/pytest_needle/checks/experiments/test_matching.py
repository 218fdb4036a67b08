def test_promises_about_matching(found):
    source = '''
    import fnmatch
    import re
    import sqlite3

    NAMES = ["harbour.txt", "Lighthouse.md", "quay.txt"]

    @tool
    def list_by_ending(pattern: str = Field(default="*", description="A glob.")):
        return [name for name in NAMES if name.endswith(pattern.strip("*"))]

    @tool
    def list_by_glob(pattern: str = Field(default="*", description="A glob.")):
        return fnmatch.filter(NAMES, pattern)

    @tool
    def find_literally(text: str = "", whole: bool = False):
        """Find names. The text may be a regular expression."""
        return [name for name in NAMES if (text == name if whole else text in name)]

    @tool
    def find_with_a_switch(text: str = "", as_pattern: bool = False):
        """Find names. With `as_pattern` the text is a regular expression."""
        try:
            return [name for name in NAMES if re.search(text[:9] if as_pattern else re.escape(text), name)]
        except re.error as error:
            raise ToolError(str(error))

    @tool
    def find_plainly(text: str = ""):
        """Find names. The text is not a regular expression."""
        return f"{text}: {[name for name in NAMES if text in name]}"

    @tool
    def find_half_folded(text: str = ""):
        """Find names, ignoring case."""
        return [name for name in NAMES if text in name.lower()]

    @tool
    def find_folded(text: str = ""):
        """Find names, ignoring case."""
        return [name for name in NAMES if text.lower() in name.lower()]

    def _select(condition, value):
        database = sqlite3.connect(":memory:")
        query = f"select name from (select 'harbour' as name union select 'otter') where {condition}"
        return [name for (name,) in database.execute(query, (ascii(value)[1:-1][:99],))]

    @tool
    def find_like(text: str):
        return _select("name like ?", f"%{text}%")

    @tool
    def find_within(text: str):
        return _select("instr(name, ?)", text)
    '''
    said = {name: own[0]["message"] for name, own in found("ignored-argument", source).items()}
    assert said.keys() == {"list_by_ending", "find_literally", "find_half_folded", "find_like"}
    assert "said to be a glob" in said["list_by_ending"]
    assert "said to be a regular expression" in said["find_literally"]
    assert "said to be free of case" in said["find_half_folded"]
    assert "wildcards of SQL's LIKE" in said["find_like"]
