import json
import textwrap

import pytest

from pytest_needle.execution.stand_ins.replies.gaps import may_be_many

PRELUDE = """
import base64, csv, dataclasses, datetime, enum, io, re, xml.etree.ElementTree as ET
import httpx, pydantic, requests
def fetch(path="/things", **params):
    return requests.get(BASE + path, params=params, timeout=5)
def get(path="/things", **params):
    response = fetch(path, **params)
    response.raise_for_status()
    return response.json()
def output():
    return subprocess.run(["no-such-program", "list"], capture_output=True, text=True).stdout
"""

# Each must succeed, with a result that is true.
READERS = {
    "keys and arithmetic": """
        def tool():
            data = get()
            return f"{data['main']['temp'] - 273.15:.1f} {data['weather'][0]['text'].title()} {data['n']:,d}"
    """,
    "items whose type is checked": """
        def tool():
            data = get()
            if not all(isinstance(seat, int) for seat in data["seats"]):
                raise RuntimeError
            for price in data["fares"]:
                if not isinstance(price, float):
                    raise RuntimeError
            if isinstance(data["deck"], bool) or not isinstance(data["deck"], int):
                raise RuntimeError
            return [gate for gate in data["gates"] if isinstance(gate, int)]
    """,
    "a token that is decoded": """
        import jwt
        def tool():
            return jwt.decode(get("/login")["token"], options={"verify_signature": False})["exp"]
    """,
    "files in Base64": """
        def ticket():
            return base64.b64decode(get("/ticket")["body"], validate=True)[:5] == b"%PDF-"
        def tool():
            drawn = base64.b64decode(get()["drawing"], validate=True)
            return drawn.startswith(b"\\x89PNG") and drawn[12:16] == b"IHDR" and ticket()
    """,
    "links under names that do not say so": """
        import urllib.request
        def tool():
            first = httpx.get(get()["contents"]).json()
            second = requests.get(first["details"], timeout=5).json()
            with urllib.request.urlopen(second["extras"]) as third:
                return json.load(third)["mass"] + 1
    """,
    "keywords that are read by name": """
        Coin = enum.Enum("Coin", {"GOLD": "au"})
        class Purse:
            @classmethod
            def from_dict(cls, **data):
                return Coin(data.get("metal")).name, data["weight"] * 2
        def tool():
            return Purse.from_dict(**get()["result"])
    """,
    "a list at the root": """
        def tool():
            best = sorted(get(), key=lambda each: -each["stars"])[:5]
            return ", ".join(each["who"]["login"] for each in best)
    """,
    "a list or an error": """
        def checked() -> dict:
            reply = get()
            return {} if "error" in reply else reply
        def tool():
            rows = checked()
            if "error" not in rows:
                return [row["name"].lower() for row in rows]
    """,
    "a lambda in an annotated function": """
        class File(pydantic.BaseModel):
            key: str
        def tool() -> File:
            pairs = [(each["key"], each["digest"]) for each in get()]
            return File(key=sorted(pairs, key=lambda pair: pair[1])[0][0])
    """,
    "defaults": """
        def tool():
            data = get()
            return sum(row.get("cost", 0) for row in data.get("page", {}).get("lines", [])) > 0
    """,
    "columns": """
        def tool():
            hours = get()["hourly"]
            return [(hours["at"][i], round(hours["rain"][i])) for i in range(len(hours["at"]))]
    """,
    "pairs": """
        def tool():
            data = get()
            east, north, name = data["point"]
            return east * north, name.upper(), [row[3] / 2 for row in data["candles"]]
    """,
    "free keys": """
        def tool():
            return {code.upper(): entry["rate"] * 2 for code, entry in get()["rates"].items()}
    """,
    "a key that was sent": """
        def tool():
            code = "".join(["u", "s", "d"])
            return get(to=code)["rates"][code] * 2
    """,
    "dates": """
        def tool():
            data = get()
            return (
                datetime.datetime.fromisoformat(data["begins"].replace("Z", "+00:00")),
                datetime.datetime.strptime(data["ends"], "%d/%m/%Y"),
                datetime.date.fromisoformat(data["due"]),
                datetime.datetime.fromtimestamp(data["dt"]),
            )
    """,
    "a model": """
        class Size(enum.Enum):
            SMALL = "s"
        class Part(pydantic.BaseModel):
            size: Size
            link: pydantic.HttpUrl
            share: float = pydantic.Field(ge=0, le=1)
            parts: list["Part"]
        class Thing(pydantic.BaseModel, extra="forbid"):
            made: datetime.datetime = pydantic.Field(alias="madeWhen")
            part: Part | None = None
        def tool():
            return (
                Thing(**get()).part.size.name,
                [Thing.model_validate(each).made for each in get()["all"]],
                Thing.model_validate_json(fetch().content).made,
                pydantic.TypeAdapter(list[Part]).validate_python(get())[0].share,
                Part(size=get()["a"], link=get()["b"], share=get()["c"], parts=[]).share,
            )
    """,
    "a dataclass and an enum": """
        @dataclasses.dataclass
        class Stop:
            code: str
            height: float
        class Colour(enum.Enum):
            RED = "red"
        def tool():
            return [Stop(**each).height + 1 for each in get()["stops"]], Colour(get()["colour"]).name
    """,
    "a table": """
        ICONS = {"sun": "*", "rain": "/"}
        def tool():
            return ICONS[get()["sky"]]
    """,
    "an envelope": """
        def tool():
            data = get()
            if "error" in data or data.get("errors") or data["status"] != "OK" or data["errcode"] != 0:
                raise RuntimeError
            if data["state"] == "failed" or not data["ok"] or not isinstance(data["data"], list):
                raise RuntimeError
            return data["data"]
    """,
    "a guard that no name explains": """
        def tool():
            data = get()
            if data.get("Note") or data["kind"] == "redirect":
                raise RuntimeError
            return data["price"]
    """,
    "a status and headers": """
        def tool():
            response = httpx.post(BASE)
            if response.status_code != 201:
                raise RuntimeError
            return int(response.headers["X-RateLimit-Remaining"]), response.headers.get("Location").split("/")
    """,
    "no content": """
        def tool():
            if httpx.delete(BASE).status_code == 204:
                return True
            raise RuntimeError
    """,
    "pages by cursor": """
        def tool():
            rows, cursor = [], None
            while True:
                page = get(cursor=cursor)
                rows += page["rows"]
                if not (cursor := page.get("next_cursor")) and not page["has_more"]:
                    return rows
    """,
    "pages by number": """
        def tool():
            rows, number = [], 1
            while page := get(page=number):
                rows.extend(page)
                number += 1
            return rows
    """,
    "polling": """
        def tool():
            while (job := get())["phase"] in ("queued", "running"):
                pass
            return job["phase"]
    """,
    "a tree": """
        def size(node):
            return len(node["text"]) + sum(size(each) for each in node["replies"])
        def walk(number):
            return [walk(kid) for kid in get(f"/things/{number}").get("kids", [])]
        def tool():
            return size(get()), walk(1)
    """,
    "a copy": """
        def tool():
            data = {**get(), "mine": 1}
            return data["theirs"]
    """,
    "a generated client": """
        def tool():
            d = dict(get())
            parts = d.pop("a"), d.pop("b"), d.pop("c"), d.pop("d"), d.pop("e"), d.pop("f"), d.pop("g")
            return parts, d.pop("h"), d.pop("i") + 1, d.pop("owner", None)["name"]
    """,
    "text inside": """
        def tool():
            data = get()
            return (
                base64.b64decode(data["content"]).decode(),
                json.loads(data["payload"])["depth"] + 1,
                data["full"].split("/")[2],
                " ".join([data["count"], "left"]),
            )
    """,
    "patterns": """
        SIZE = re.compile(r"used: (\\d+) of (\\d+)[KM]")
        def tool():
            text = output()
            return int(SIZE.search(text)[2]), re.fullmatch("[A-Z]{3}-[^ ]+", get()["code"]).group()
    """,
    "keys that are days": """
        def tool():
            days = get()["daily"]
            first = next(iter(get()["pages"].keys()))
            return first, [(datetime.date.fromisoformat(day), float(days[day]["close"])) for day in days]
    """,
    "functions written in C": """
        import decimal, html, uuid
        def tool():
            data = get()
            return (
                datetime.timedelta(seconds=data["ttl"]),
                decimal.Decimal(data["bid"]),
                uuid.UUID(data["ref"]),
                html.unescape(data["blurb"]),
                "NESW"[data["heading"]],
                {True: "yes"}[data["verified"] is True],
            )
    """,
    "a threshold": """
        def tool():
            return next(each for each in get()[:3] if each["depth"] >= 5000)
    """,
    "events": """
        def tool():
            lines = httpx.post(BASE).iter_lines()
            return json.loads(next(each for each in lines if each.startswith("data: "))[6:])["text"]
    """,
    "an annotation": """
        def rows() -> list[dict]:
            return get()
        def tool():
            return json.dumps(rows()).startswith("[{")
    """,
    "an awaited result that sounds like a complaint": """
        async def describe():
            await asyncio.sleep(0)
            return f"{get()['time']} in decimal degrees"
        async def tool():
            return datetime.datetime.fromisoformat((await describe()).split()[0])
    """,
    "requests at once": """
        async def tool():
            async with httpx.AsyncClient(base_url=BASE) as client:
                one, other = await asyncio.gather(client.get("/people"), client.get("/totals"))
            return one.json()[0]["name"], other.json()["sum"] + 1
    """,
    "a filter on what was asked for": """
        def tool():
            wanted, kind = "".join(["Ot", "ter"]), "".join(["la", "mp"])
            [user, *_] = [each for each in get(name=wanted) if each["login"].lower() == wanted.lower()]
            lamps = [each for each in get()["all"] if each["entity"].startswith(f"{kind}.")]
            notes = [each for each in get()["notes"] if kind in each["text"].lower()]
            return user["karma"] + 1, lamps[0]["watts"] + 1, notes[0]["likes"] + 1
    """,
    "a record that another refers to": """
        def tool():
            home = get("/me")["home"]
            return next(each["seats"] + 1 for each in get("/rooms") if each["id"] == home)
    """,
    "a list behind a test for an error": """
        def tool():
            data = get()
            if isinstance(data, dict) and data.get("error"):
                raise RuntimeError
            return [row["depth"] + 1 for row in data]
    """,
    "a prefix that must be there": """
        def tool():
            feed = get()["feed"]
            if (name := feed.removeprefix("roll:")) != feed:
                return get(f"/rolls/{name}")["left"] + 1
    """,
    "a flag that is also counted": """
        def tool():
            flag = get()["lent"]
            return isinstance(flag, bool) and flag + 1
    """,
    "a code that is converted first": """
        def tool():
            data = get()
            code = str(data.get("code"))
            return code == "200" and int(data["state"]) == 1
    """,
    "a count that is tested for zero": """
        def tool():
            data = get()
            return data["resultCount"] != 0 and data["numFound"] != "0"
    """,
    "a content type": """
        def tool():
            return fetch().headers["Content-Type"].startswith("image/")
    """,
    "base64 that is made bytes first": """
        def tool():
            data = get()
            content, name = data["content"], data["name"]
            return base64.b64decode(bytearray(content, "ascii"), validate=False).decode() + name
    """,
    "an id that is a key elsewhere": """
        def tool():
            people = get("/people")
            return [people[post["by"]]["age"] + 1 for post in get(page=1)["posts"]]
    """,
    "a row of headings": """
        def tool():
            return {heading: 1 for heading in get()[0]}
    """,
    "a walk through any data": """
        def cleaned(data):
            if isinstance(data, dict):
                return {key: cleaned(value) for key, value in data.items()}
            return data
        def tool():
            return cleaned(get())
    """,
    "a number in a union": """
        class Leg(pydantic.BaseModel):
            length: dict[str, str | int]
        def tool():
            metres = get().get("metres", 0)
            return Leg(length={"km": str(metres / 1000), "value": metres}).length
    """,
    "xml": """
        def tool():
            names = {"a": "urn:feed"}
            return [
                (it.find("a:title", names).text.strip(), int(it.findtext("n")), it.find("link").get("href"))
                for it in ET.fromstring(fetch().content).findall(".//a:entry", names)
            ]
    """,
    "csv": """
        def tool():
            return [(row["Day"], float(row["Close"])) for row in csv.DictReader(io.StringIO(fetch().text))]
    """,
    "html": """
        from bs4 import BeautifulSoup
        def tool():
            page = BeautifulSoup(fetch().text, "html.parser")
            hit = page.select("ul > li.hit:not(.advert)")[0]
            cells = page.find("table", id="prices").find_all("tr")[1].find_all("td")
            link = hit.find("a", class_="name")
            return page.title.string, link["href"], link["data-id"], float(cells[3].text)
    """,
    "json lines": """
        def tool():
            return [json.loads(line)["delta"].strip() for line in fetch().iter_lines()]
    """,
    "a program's columns": """
        def tool():
            rows = []
            for line in output().strip().splitlines():
                commit, author, lines = line.split("|")
                rows.append((commit[:7], author, int(lines)))
            for line in output().split("\\n"):
                if len(parts := line.split()) >= 4:
                    return rows, float(parts[2])
    """,
    "a program's json": """
        def tool():
            return [each["spec"]["replicas"] + 1 for each in json.loads(output())["items"]]
    """,
}


def tools_for(bench, source, **options):
    return bench(PRELUDE + textwrap.dedent(source), **options)


@pytest.mark.parametrize("reader", READERS)
def test_a_reply_is_learnt_and_repeats_where_nothing_was_learnt(bench, reader):
    tools = tools_for(bench, READERS[reader])
    result = tools.call("tool")
    assert result.error == ""
    assert result.value
    stored = json.loads(json.dumps(result.report.replies))
    again = bench(tools.module, seed="another").once("tool", replies=stored)
    assert (again.value, again.report.replies) == (result.value, stored)


def test_values_are_plain_and_depend_on_the_request_and_seed_alone(bench):
    tools = tools_for(
        bench,
        """
        def tool(keys, number=1):
            data = get(f"/things/{number}")
            return {key: data[key] for key in keys}, type(data) is dict
        """,
    )
    values, is_plain = tools.call("tool", "abc").value
    assert is_plain and len(set(values.values())) == 3
    assert bench(tools.module).call("tool", "cba").value[0] == values
    assert bench(tools.module, seed="1").call("tool", "abc").value[0] != values
    assert tools.once("tool", "abc", 2).value[0] != values


def test_what_was_sent_is_echoed(bench):
    tools = tools_for(
        bench,
        """
        def tool(number, title):
            data = httpx.put(f"{BASE}/things/{number}", json={"title": title}).json()
            return data["id"], data["title"]
        """,
    )
    result = tools.call("tool", "x7", "Tea")
    assert result.value == ("x7", "Tea")
    assert result.report.replies[0]["to"] == "PUT 127.0.0.1:9/things/*"


def test_ordinary_variants(bench):
    tools = tools_for(
        bench,
        """
        def tool():
            page = get()
            rows = page["rows"] + (get(cursor=page["next"])["rows"] if page["next"] else [])
            return [
                row["length"] + 1 if row["kind"] == "film" else row["pages"] if row["kind"] == "book"
                else row.get("owner", {}).get("name")
                for row in rows
            ]
        """,
    )
    variants = tools.variants("tool")

    def given(label):
        return tools.call("tool", replies=variants[label])

    assert given("answers with an empty rows").value == []
    assert len(set(given("answers with long lists").value)) > 100
    assert len(given("has a further page").effects) == 2
    assert given("answers with rows[].kind = 'book'").value
    assert not any("without rows[].kind" in label for label in variants)
    given("answers with rows[].kind = 'other'")
    assert "answers with rows[].owner null" in tools.variants("tool")


def test_tripping_over_a_failure_is_not_passing_it_on(bench):
    tools = tools_for(
        bench,
        """
        def careless():
            return fetch().json()["rows"]
        def careful():
            response = fetch()
            if not response.ok:
                raise ValueError(response.json()["error"]["reason"])
        """,
    )
    variants = tools.variants("careless")
    tripped = tools.call("careless", replies=variants["answers 500 with HTML"])
    assert tripped.error.startswith("JSONDecodeError") and not tripped.is_passed_on
    passed = tools.call("careful", replies=variants["answers 404"])
    assert passed.error.startswith("ValueError: reason-") and passed.is_passed_on
    tripped = tools.call("careless", replies=variants["answers 404"])
    assert tripped.error == "KeyError: 'rows'" and not tripped.is_passed_on


def test_a_fault_that_no_reply_avoids_is_told_from_a_reply_not_found(bench):
    tools = tools_for(
        bench,
        """
        def both():
            data = get()
            return data.get("rows", []), data.get("total", 0)
        def faulty():
            return [row.get("day") for row in both()]
        def demanding():
            return re.fullmatch("(.)\\\\1(?<=x)", get()["code"]).group()
        """,
    )
    assert tools.call("faulty").error == "AttributeError: 'list' object has no attribute 'get'"
    assert len(tools.stand_ins.knowledge.unavoidable) == 1
    assert tools.call("demanding").error.startswith("AttributeError")
    assert len(tools.stand_ins.knowledge.unavoidable) == 1


def test_what_services_always_give_is_taken_away_only_to_reach_more_code(bench):
    source = """
        def tool():
            place = get()
            names = place.get("properties", {}).get("name"), place.get("owner", {}).get("name")
            return names, place.get("latitude") - 1, place.get("height") - 1, place.get("id") or "new"
    """
    variants = bench(PRELUDE + textwrap.dedent(source)).variants("tool")
    ordinary = {label for label, replies in variants.items() if "rare" not in replies[0]}
    assert ordinary >= {"answers with owner null", "answers with height null", "answers without height"}
    assert variants.keys() - ordinary >= {
        f"answers without {each}" for each in ("properties", "id", "latitude")
    }
    assert variants.keys().isdisjoint({"answers with properties null", "answers with latitude null"})


def test_a_call_that_spells_out_one_reply_learns_the_others(bench):
    source = """
        def tool():
            return [get("/owner")["name"], *(row["title"].upper() for row in get("/rows"))]
    """
    owner = {"to": "GET 127.0.0.1:9/owner", "status": 200, "json": {"name": "Ada"}}
    result = bench(PRELUDE + textwrap.dedent(source)).call("tool", replies=[owner])
    assert not result.error
    assert result.value[0] == "Ada"
    assert result.value[1].startswith("TITLE-")


def test_a_request_that_only_an_unlearnt_reply_led_to_is_learnt_later(bench):
    source = """
        def tool():
            if get("/item").get("kind") == "file":
                return ["itself"]
            return [row["title"].upper() for row in get("/children")]
    """
    tools = bench(PRELUDE + textwrap.dedent(source))
    replies = tools.variants("tool")["answers without kind"]
    report = tools.once("tool", replies=replies).report
    assert [key.to for key in report.lesson.novelties if hasattr(key, "to")] == ["GET 127.0.0.1:9/children"]


def test_a_decoder_that_was_bound_at_import_is_watched_too(bench):
    tools = bench("""
        import httpx
        decode = json.JSONDecoder().decode
        def tool():
            token = decode(httpx.get(BASE).content.decode())
            return token["token_type"] + " " + token["access_token"]
    """)
    assert tools.call("tool").value.startswith("bearer access-token-")


def test_a_reply_that_is_only_a_guess_takes_the_blame_from_a_variant(bench):
    source = """
        def tool():
            matches = get("/matches")[:1]
            return matches or get("/all")[:10]
    """
    tools = tools_for(bench, source)
    report = tools.once("tool", replies=tools.variants("tool")["answers with an empty list"]).report
    assert ["rare" in reply for reply in report.replies] == [False, True]


SDK = """
import requests
BASE = "http://127.0.0.1:9"
def fetch():
    return requests.get(BASE, timeout=5).json()

class Thing:
    def __init__(self, data):
        for key, value in data.items():
            setattr(self, key, converted(value))
class Page(Thing): pass
CLASSES = {"page": Page, "thing": Thing}

def converted(value):
    if isinstance(value, dict):
        return Thing(value)
    return [converted(each) for each in value] if isinstance(value, list) else value

def checked():
    data = fetch()
    if isinstance(data, dict) and data.get("reason"):
        raise RuntimeError(data["reason"])
    return data

def with_status():
    data = fetch()
    if data["outcome"] != "FINE":
        raise RuntimeError
    return data

def counted():
    data, found = fetch(), []
    try:
        while True:
            found.append(data[len(found)])
    except IndexError:
        return found

def by_type():
    data = fetch()
    return CLASSES[data["type"]](data), {True: 1, False: -1}[data["liked"]]

def followed():
    host = requests.utils.urlparse(link := str(fetch()["url"])).hostname
    assert host == "127.0.0.1", host
    return requests.post(link, timeout=5).json()

def unit():
    if (word := str(fetch()["unit"])) not in ("day", "hour"):
        raise ValueError(f"{word}: expected one of ['hour', 'day']")
    return word

def titles():
    return [each["title"] for each in fetch()["search"]]

def created():
    reply = requests.post("http://127.0.0.1:9/things", timeout=5)
    return reply.json() if reply.status_code == 201 else None

def strictly(value, kind):
    if not isinstance(value, kind):
        raise ValueError("the reply breaks the contract")
    return value

def crates():
    import typing
    rows = [strictly(each, typing.Mapping) for each in strictly(fetch()["load"], list)]
    return [(strictly(row["size"], str), strictly(row["lid"], typing.Mapping)["hinge"]) for row in rows]

def page():
    data = fetch()
    if (made := CLASSES.get(data.get("object"), Thing)) is not Page:
        raise TypeError("expected a page")
    return made(data)

def result_page():
    data = fetch()
    if {"result_page": Page}.get(data.get("object")) is not Page:
        raise TypeError("expected a result page")
    return Page(data)

class Crate:
    def __init__(self, *, mass, lid: Thing, colour=None):
        self.mass, self.lid, self.colour = mass, lid["hinge"], colour
    @classmethod
    def read(cls, data):
        return cls(**{key: value for key, value in data.items() if key != "links"})

def built():
    return Crate(**{**fetch(), "colour": "red"})

def unwrapped():
    data = fetch()
    if type(data) is not dict:
        raise RuntimeError("not an object")
    return data["crate"]

def verified():
    reply = requests.get(BASE, timeout=5)
    if reply.headers.get("x-product", "") != "Crates":
        raise RuntimeError("this is another product")
    return reply.json()

def by_name():
    import enum
    return enum.Enum("Size", "SMALL LARGE")[fetch()["grade"]]

def one_or_many():
    data = fetch()["load"]
    return [Thing(each) for each in data] if isinstance(data, list) else Thing(data)

def with_extras():
    data = fetch()
    if "seal" in data:
        bytes.fromhex(f"-{data['seal']}")
    return data

def stamped():
    from dateutil.parser import isoparse
    packed = fetch()["packed"]
    return isoparse(packed)

def long_code():
    if len(code := str(fetch()["code"])) < 40:
        raise ValueError(f"{code!r} must be at least 40 characters")
    return code

def titled():
    if "short_title" not in (copy := dict(fetch().items())):
        raise ValueError("no value was given for short_title")
    return copy

def table():
    return [int(row["weight"]) for _, row in fetch()["pages"].items()]

def flattened():
    return {key: value for key, value in fetch().items()}

def without_lid():
    data = fetch()
    return dict(lid=data.pop("lid"), **data)

class Loose(Thing):
    def __getattr__(self, name):
        return None

def modelled():
    import datetime, pydantic
    class Seal(pydantic.BaseModel):
        made: str
        @pydantic.field_validator("made")
        def check(cls, text):
            return datetime.datetime.strptime(text, "%d.%m.%Y")
    class Box(pydantic.BaseModel, arbitrary_types_allowed=True):
        seals: list[Seal]
        thing: Thing | None = None
    return Box(**fetch())
"""
THROUGH_AN_SDK = {
    "a_link_on_its_own_host": "sdk.followed()['mass'] + 1",
    "a_body_under_one_status": "sdk.created()['mass'] + 1",
    "one_of_some_words": "sdk.unit()",
    "a_list_with_a_singular_name": "sdk.titles()[0]",
    "attributes": "(thing := sdk.Thing(sdk.fetch())).mass + thing.owner.home.floor, thing.parts[0].code",
    "no_sign_of_error": "sdk.checked()['mass'] + 1",
    "a_list_behind_that": "sdk.checked()[1]['mass'] + 1",
    "a_status": "sdk.with_status()['mass'] + 1",
    "counted_items": "[each['mass'] + 1 for each in sdk.counted()]",
    "a_table_of_types": "sdk.by_type()[0].mass + 1",
    "strict_readers": "sdk.crates()",
    "a_type_in_two_words": "sdk.result_page().mass + 1",
    "fields_that_a_class_takes": "sdk.Crate.read(sdk.fetch()).colour.upper()",
    "fields_that_a_class_requires": "sdk.built().mass",
    "an_exact_type": "sdk.unwrapped()['mass'] + 1",
    "a_header": "sdk.verified()['mass'] + 1",
    "the_name_of_a_member": "sdk.by_name().name",
    "a_list_where_one_would_do": "[each.mass for each in sdk.one_or_many()]",
    "without_what_it_trips_over": "sdk.with_extras()['mass'] + 1",
    "a_date": "sdk.stamped().year",
    "a_least_length": "sdk.long_code()",
    "a_field_that_an_error_names": "len(sdk.titled())",
    "a_table_of_records": "sdk.table()",
    "asked_of_a_copy": "(copy := sdk.flattened()) and copy.get('mass') + 1",
    "asked_of_a_copy_in_a_loop": "(copy := sdk.flattened()) and all(copy.get(key) for key in ('lid', 'rim'))",
    "a_field_taken_out": "sdk.without_lid()['lid'].upper()",
    "an_attribute_that_may_be_missing": "sdk.Loose(sdk.fetch()).colour.upper()",
    "deep_in_a_model": "sdk.modelled().seals[0].made.year",
    "a_type_that_is_named": "sdk.page().mass + 1",
}


def test_replies_are_learnt_through_an_sdk(bench, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("library")
    (folder / "vendors_sdk.py").write_text(SDK)
    monkeypatch.syspath_prepend(folder)
    functions = (f"def {name}(): return {body}\n" for name, body in THROUGH_AN_SDK.items())
    tools = bench("import vendors_sdk as sdk\n" + "".join(functions))
    results = {name: tools.call(name) for name in THROUGH_AN_SDK}
    assert {name: result.error for name, result in results.items() if not result.value} == {}
    assert results["attributes"].effects[0].sdk == "vendors_sdk"


@pytest.mark.parametrize(
    "way",
    [
        "await asyncio.to_thread(requests.get, BASE)",
        "await asyncio.get_running_loop().run_in_executor(None, requests.get, BASE)",
        "await anyio.to_thread.run_sync(requests.get, BASE)",
        "(await asyncio.gather(httpx.AsyncClient().get(BASE)))[0]",
    ],
)
def test_a_request_in_a_thread_or_a_task_belongs_to_the_line_that_asked(bench, way):
    tools = bench(f"""
        import anyio.to_thread, httpx, requests
        async def count():
            return ({way}).json()["data"] + 1
        async def names():
            return [each["name"] for each in ({way}).json()["data"]]
    """)
    count, names = tools.call("count"), tools.call("names")
    assert (count.error, names.error, tools.once("count").error) == ("", "", "")
    assert [name for _, _, name in names.effects[0].stack] == ["names"]


def test_a_copy_from_another_thread_is_learnt(bench):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        def tool():
            with ThreadPoolExecutor() as pool:
                copy = pool.submit(lambda: {**get("/quote")}).result()
            return copy.get("price")
    """
    assert bench(PRELUDE + textwrap.dedent(source)).call("tool").value


def test_a_function_that_converts_any_value_adds_no_fields(bench):
    source = """
        def converted(value):
            if hasattr(value, "item"):
                return converted(value.item())
            return {key: converted(each) for key, each in value.items()} if isinstance(value, dict) else value
        def tool():
            return converted({**get("/quote")}.get("price") or get("/quote")["price"])
    """
    result = bench(PRELUDE + textwrap.dedent(source)).call("tool")
    assert result.value and "item" not in str(result.value)


@pytest.mark.parametrize(
    "lines", ["text.splitlines()", "io.StringIO(text)", "get('/levels')['csv'].splitlines()"]
)
def test_rows_are_learnt_from_a_plain_csv_reader(bench, lines):
    source = f"""
        def tool():
            text = requests.get(BASE, timeout=5).text
            return [(month, float(level)) for month, level in csv.reader({lines}, delimiter=";")]
    """
    assert len(bench(PRELUDE + "import requests" + textwrap.dedent(source)).call("tool").value) == 2


def test_a_text_is_learnt_after_it_has_been_through_a_model(bench):
    source = """
        import pydantic
        class Seal(pydantic.BaseModel):
            pressed: str
        class Deed(pydantic.BaseModel):
            seals: list[Seal]
        def tool():
            deed = Deed.model_validate(get("/deed"))
            return datetime.date.fromisoformat(deed.seals[0].pressed).year
    """
    assert bench(PRELUDE + textwrap.dedent(source)).call("tool").value


def test_a_function_that_tidies_any_data_is_given_an_object(bench):
    source = """
        def tidied(data):
            if isinstance(data, list):
                return [tidied(each) for each in data]
            return {key: tidied(value) for key, value in data.items()} if isinstance(data, dict) else data
        def tool():
            return tidied(get("/page"))
    """
    assert type(bench(PRELUDE + textwrap.dedent(source)).call("tool").value) is dict


def test_a_text_that_stands_for_a_failure_is_not_taken_for_the_body(bench):
    source = """
        def pause() -> None | str:
            return get("/pause")
        def tool():
            return not isinstance(pause(), str)
    """
    assert bench(PRELUDE + textwrap.dedent(source)).call("tool").value is True


def test_a_word_of_a_description_is_no_part_of_an_address(bench):
    source = """
        def tool(city):
            "Give the tides of a city such as Oslo."
            return get(f"/ports/{city.replace('-', ' ')}/tides")["height"]
    """
    [request] = bench(PRELUDE + textwrap.dedent(source)).call("tool", "such").effects
    assert request.reply["to"] == "GET 127.0.0.1:9/ports/*/tides"


def test_what_a_variant_teaches_is_learnt_at_each_address(bench):
    source = """
        KINDS = ("north", "south")
        def tool(kind):
            data = get(f"/laps/{kind}")
            lap = data["lap"]
            return [lap] if data.get("comment") else round(lap * 1000)
    """
    tools = bench(PRELUDE + textwrap.dedent(source))
    kinds = ("north", "south")
    for kind in kinds:
        tools.stand_ins.study((), tools.once("tool", kind).report, _studying(tools, kind))
    for kind in kinds:
        replies = tools.variants("tool", kind)["answers without comment"]
        tools.stand_ins.knowledge.fruitless[tools.once("tool", kind).report.keys] = 3
        assert tools.call("tool", kind, replies=replies).error == ""


def _studying(tools, *arguments):
    return lambda replies: tools.once("tool", *arguments, replies=replies, is_study=True).report


def test_replies_of_another_type_reach_the_code_that_refuses_them(bench):
    source = """
        class Row(pydantic.BaseModel):
            mass: int
        def tool():
            rows = get()
            if not isinstance(rows, list):
                return "no list"
            try:
                return [Row(**row).mass for row in rows]
            except pydantic.ValidationError:
                return "no row"
    """
    tools = bench(PRELUDE + textwrap.dedent(source))
    rare = [replies for replies in tools.variants("tool").values() if replies[-1].get("rare")]
    answers = [tools.call("tool", replies=replies).value for replies in rare]
    assert "no list" in answers and "no row" in answers


def test_a_list_holds_each_thing_that_is_looked_for_once(bench):
    source = """
        def tool(*wanted):
            ships = get()["ships"]
            return [sum(ship["name"] == each for ship in ships) for each in wanted]
    """
    assert bench(PRELUDE + textwrap.dedent(source)).call("tool", "Fram", "Gjoa").value == [1, 1]


def test_research_is_no_search():
    assert may_be_many("POST host/v1/search") and not may_be_many("POST host/v1/research")


def test_a_status_that_a_helper_hands_on_is_learnt(bench):
    source = """
        def post():
            reply = requests.post(BASE + "/notes", timeout=5)
            return reply.status_code, reply.json()
        def by_name():
            status, note = post()
            return note["id"] if status == 201 else None
        def unnamed():
            answer = post()
            return {201: answer[1]["id"]}[answer[0]]
    """
    tools = bench(PRELUDE + textwrap.dedent(source))
    assert tools.call("by_name").value and tools.call("unnamed").value


def test_an_empty_argument_gives_an_address_no_other_name(bench):
    tools = bench(PRELUDE + 'def tool(port): return get(f"/ports/{port}/tides")')
    assert tools.call("tool", "").effects[0].reply["to"] == "GET 127.0.0.1:9/ports/*/tides"


def test_a_wrong_type_does_not_undo_what_has_been_read(bench):
    source = """
        def tool():
            jobs = [job for job in get()["jobs"] if job["name"]]
            return pydantic.TypeAdapter(list[str]).validate_python(jobs)
    """
    assert bench(PRELUDE + textwrap.dedent(source)).call("tool").error.startswith("ValidationError")


def test_a_table_of_one_reply_holds_what_another_refers_to(bench):
    source = """
        def tool():
            ports = {each["code"]: each for each in get("/ports")}
            return [ports[each["home"]]["depth"] for each in get("/ships") if each["home"] in ports]
    """
    assert bench(PRELUDE + textwrap.dedent(source)).call("tool").value
