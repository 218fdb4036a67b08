def test_what_is_garbled_in_requests_and_answers(found):
    source = """
    import json
    from enum import Enum
    from urllib.parse import quote, urlencode
    from urllib.request import urlopen

    class Tide(Enum):
        HIGH = "high"
        LOW = "low"

    def _get(path, **query):
        with urlopen(f"http://127.0.0.1:9/{path}?{urlencode(query)}", timeout=5) as reply:
            return json.load(reply)["height"]

    async def _height():
        return 3

    @tool
    def no_prefix(port: int):
        return _get("ports/{port}")

    @tool
    def none_sent(port: int | None = None):
        return _get("tides", port=port)

    @tool
    def member_sent(tide: Tide):
        return _get("tides", tide=tide)

    @tool
    def list_sent(ports: list[str]):
        return _get("tides", ports=ports)

    @tool
    def encoded_twice(name: str):
        return _get("tides", name=quote(name))

    @tool
    def not_awaited():
        return f"height: {_height()}"

    @tool
    def sound(name: str, ports: list[str], tide: Tide = Tide.LOW, day: int | None = None):
        query = {"name": name, "ports": ",".join(ports), "tide": tide.value}
        return _get("tides", **query, **({} if day is None else {"day": day}))

    @tool
    def repeat(text: str = Field(examples=["{text} <x object at 0x1>"])):
        return text
    """
    said = {name: " ".join(each["message"] for each in own) for name, own in found("garbled", source).items()}
    expected = {
        "no_prefix": "sends `{port}`",
        "none_sent": "sends `port=None`",
        "member_sent": "sends `Tide.",
        "list_sent": "sends `ports=['",
        "encoded_twice": "%20",
        "not_awaited": "<coroutine object _height>",
    }
    assert said.keys() == expected.keys()
    assert {name: said[name] for name, text in expected.items() if text not in said[name]} == {}
