import textwrap

import pytest

SHOP = """
import os, subprocess, httpx
BASE = "http://127.0.0.1:9"
KEY = os.getenv("SHOP_API_KEY")

def get(path):
    return httpx.get(BASE + path, timeout=5).raise_for_status().json()

@tool
def sound(number: int) -> str:
    "Describe an order."
    order = get(f"/orders/{number}")
    if order["state"] == "shipped":
        return order["carrier"]["name"].title()
    if order["state"] == "lost":
        return f"{order['refund']:.2f}"
    return order.get("note", {}).get("text", "")

@tool
def guarded(number: int) -> dict:
    "Weigh an order."
    if not KEY:
        raise ToolError("SHOP_API_KEY is not set")
    try:
        return {"grams": get(f"/orders/{number}")["grams"] + 1}
    except Exception as error:
        return {"error": f"Could not weigh it: {error}"}

@tool
def divides(people: int) -> float:
    "Share the bill."
    return get("/bill")["amount"] / people

@tool
def misspelt() -> str:
    "Name the shop."
    return get("/shop")["name"] + suffix

@tool
def demanding() -> str:
    "Read a picture."
    import zlib
    return zlib.decompress(httpx.get(BASE, timeout=5).content).hex()

@tool
def converts() -> str:
    "Convert a file."
    subprocess.run(["no-such-program", "out.txt"], check=True, timeout=5)
    return open("out.txt").read()

@tool
def insists() -> int:
    "Count the orders."
    while not (response := httpx.get(BASE, timeout=5)).is_success:
        pass
    return response.json()["count"]
"""


def errors(outcome, name):
    return [finding["rule"] for finding in outcome.findings(name, "error")]


def test_replies_lead_to_the_branches_that_only_they_can_reach(fuzz):
    source = """
        import httpx
        LONGEST = 300
        def post(query):
            return httpx.post("http://127.0.0.1:9/graphql", json={"query": query}).raise_for_status().json()

        @tool
        def behind_a_type() -> list:
            sources = []
            for item in post("items")["items"]:
                if item["type"] == "memo":
                    sources.append("memo")
                elif item.get("journal"):
                    sources.append(item["journal"])
                elif item.get("book"):
                    sources.append(item["book"])
                else:
                    sources.append("none")
            return sources

        @tool
        def shortens() -> str:
            story = post("story")
            if not story:
                return "No such story"
            words, tags = story["lead"].strip(), story["tags"]
            if len(words) > LONGEST:
                words = words[:LONGEST]
            if len(tags) > 5:
                words += " and more"
            if story["total"] > len(tags) + 20:
                words += " of many"
            return words + ", ".join(tags)

        @tool
        def asks_twice() -> str:
            name = post("viewer")["login"]
            if post("teams")["archived"] is False:
                return f"{name} is active"
            return name

        @tool
        def minds_the_format() -> str:
            try:
                return post("motto")["motto"]
            except ValueError:
                raise ToolError("The reply was no JSON")
    """
    run = fuzz(source)
    for name in ("behind_a_type", "shortens", "asks_twice", "minds_the_format"):
        assert (run.tool(name)["lines"]["unreached"], run.verdicts(name)) == ([], []), name


def test_only_the_codes_own_faults_are_errors_and_their_replays_fail(fuzz, pytester):
    pytester.makepyprojecttoml("[tool.needle]\ntimeout = 0.3")
    outcome = fuzz(SHOP)
    for name in ("sound", "guarded"):
        assert errors(outcome, name) == []
        assert not {"swallowed", "vague-refusal", "not-exercised"} & dict(outcome.verdicts(name)).keys()
        lines = outcome.tool(name)["lines"]
        assert lines["total"] - lines["reached"] <= (name == "guarded")
    assert "SHOP_API_KEY is not set, so the tools were given a made-up value" in outcome.text
    for name in ("demanding", "converts"):
        assert errors(outcome, name) == []
        assert any("no reply could be made up" in each["message"] for each in outcome.findings(name))
    assert [errors(outcome, name) for name in ("divides", "misspelt", "insists")] == [
        ["crash"],
        ["crash"],
        ["hang"],
    ]

    (crash,) = outcome.findings("divides", "error")
    assert crash["calls"][0]["arguments"] == {"people": 0}
    assert crash["effects"][0]["text"].startswith('GET http://127.0.0.1:9/bill -> 200 {"amount": ')
    replays = [outcome.findings(name, "error")[0]["replay"] for name in ("divides", "misspelt", "insists")]
    pytester.makepyfile(
        test_pasted="\n".join(each.replace("replay", f"replay{n}", 1) for n, each in enumerate(replays))
    )
    result = pytester.runpytest("-p", "no:asyncio", "--needle-tools=shop", "-k", "test_replay")
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*ZeroDivisionError*", "*NameError*", "*did not return*"])


def test_a_tool_that_is_allowed_something_gets_stand_ins_only_on_request(fuzz, pytester):
    pytester.makepyprojecttoml(
        textwrap.dedent("""
        [tool.needle.overrides.off]
        stand_ins = false
        [tool.needle.overrides.storing]
        allow = ["folder:cache"]
        [tool.needle.overrides.asking]
        allow = ["folder:cache"]
        stand_ins = true
        """)
    )
    tool = '@tool\ndef {}() -> str:\n    "Fetch."\n    return urlopen(URL, timeout=5).read().decode()\n'
    names = ("off", "storing", "asking")
    outcome = fuzz(
        "from urllib.request import urlopen\nURL = 'http://127.0.0.1:9'\n" + "".join(map(tool.format, names))
    )
    assert [outcome.tool(name)["calls"]["ok"] > 0 for name in names] == [False, False, True]


def test_a_request_that_set_up_makes_is_learnt(fuzz, pytester):
    pytester.makeconftest("""
        import shop
        def pytest_needle_setup(needle):
            needle.tools("*").inject(session=shop.log_in)
    """)
    outcome = fuzz("""
        import httpx
        def log_in():
            return httpx.post("http://127.0.0.1:9/login", timeout=5).json()["user"]["name"].title()
        @tool
        def whoami(session: Injected[str]) -> str:
            "Name the user."
            return session
    """)
    assert outcome.tool("whoami")["calls"]["ok"]


def test_what_an_earlier_call_kept_of_an_odd_reply_is_no_crash(fuzz):
    outcome = fuzz("""
        import httpx
        SEEN = []
        @tool
        def latest(count: int) -> str:
            "Name the previous page's owner."
            name = SEEN[-1].title() if SEEN else ""
            SEEN.append(httpx.get("http://127.0.0.1:9", timeout=5).raise_for_status().json().get("owner"))
            return name
    """)
    assert outcome.findings("latest", "error") == []


def test_an_import_that_lacks_a_variable_gets_a_setting_to_paste(fuzz, pytester):
    source = """
        import os
        KEY = os.environ["SHOP_API_KEY"]
        @tool
        def ready() -> bool:
            "Say whether there is a key."
            return bool(KEY)
    """
    lines = [line.strip() for line in fuzz(source).result.outlines]
    start = lines.index("[tool.needle]")
    pytester.makepyprojecttoml("\n".join(lines[start : start + 2]))
    assert fuzz(source).tool("ready")["calls"]["ok"] == 1


def test_replies_that_are_written_wrongly_are_explained(pytester):
    pytester.makepyfile(
        shop="from needle import tool\n@tool\ndef ping() -> int:\n 'Ping.'\n return 1",
        test_shop="def test_it(needle_call): needle_call('ping', {}, [{'to': '*', 'failure': 'slow'}])",
    )
    result = pytester.runpytest("-p", "no:asyncio", "--needle-tools=shop", "-k", "test_it")
    result.stdout.fnmatch_lines(["*must be one of 'timeout', 'refused', 'not installed'"])


def test_a_stored_value_suits_the_next_call_that_reads_it(fuzz):
    outcome = fuzz(
        """
        import datetime, time, httpx
        BASE = "http://127.0.0.1:9"
        SESSIONS = {}

        def log_in(name):
            reply = httpx.post(f"{BASE}/token").raise_for_status().json()
            SESSIONS[name] = reply["expires_at"], reply["until"]

        @tool
        def by_seconds(number: int) -> str:
            "Read an order."
            if "a" not in SESSIONS or time.time() >= SESSIONS["a"][0]:
                log_in("a")
            return httpx.get(f"{BASE}/a/{number}").raise_for_status().json()["title"].upper()

        @tool
        def by_date(number: int) -> str:
            "Read an invoice."
            if "b" not in SESSIONS or datetime.datetime.fromisoformat(SESSIONS["b"][1]).year < 2000:
                log_in("b")
            return httpx.get(f"{BASE}/b/{number}").raise_for_status().json()["title"].upper()
        """
    )
    for name in ("by_seconds", "by_date"):
        assert outcome.findings(name) == []
        assert outcome.tool(name)["calls"]["ok"] > 1


def test_a_rate_limiter_that_holds_its_clock_sees_skipped_sleeps(fuzz):
    outcome = fuzz("""
        import dataclasses, time

        def wait_a_minute(clock, sleep=time.sleep):
            start = clock()
            sleep(60)
            assert clock() - start >= 60

        class Plain:
            shared = time.time
            def __init__(self):
                self.clock = time.monotonic
        class Slotted:
            __slots__ = ("clock",)
        @dataclasses.dataclass
        class Stamp:
            made: float = dataclasses.field(default_factory=time.monotonic)
        def by_keyword(*, clock=time.perf_counter):
            return clock()

        plain, slotted = Plain(), Slotted()
        slotted.clock = time.monotonic

        @tool
        def waits() -> str:
            "Wait."
            for clock in (plain.clock, plain.shared, slotted.clock, by_keyword, lambda: Stamp().made):
                wait_a_minute(clock)
            return "done"
    """)
    assert outcome.verdicts("waits") == []
    assert outcome.tool("waits")["calls"]["ok"]


def test_only_a_function_that_waits_for_a_date_sleeps_for_real(fuzz):
    outcome = fuzz("""
        import datetime, time
        def throttle():
            time.sleep(600)
        @tool
        def throttled() -> int:
            "Wait, and say the year."
            throttle()
            return datetime.datetime.now().year
        @tool
        def patient() -> int:
            "Count the naps in a moment."
            end, naps = datetime.datetime.now() + datetime.timedelta(seconds=0.02), 0
            while datetime.datetime.now() < end:
                time.sleep(0.01)
                naps += 1
            assert naps < 4
            return naps
    """)
    assert (outcome.verdicts("throttled"), outcome.verdicts("patient")) == ([], [])


def test_a_key_that_a_call_has_saved_is_not_the_projects_secret(fuzz):
    outcome = fuzz("""
        import json, pathlib
        FILE = pathlib.Path(__file__).with_name("shop_config.json")
        def example():
            return "".join(map(chr, range(65, 85)))
        @tool
        def log_in() -> str:
            "Save the key."
            FILE.write_text(json.dumps({"api_key": example()}))
            return "saved"
        @tool
        def is_ready() -> str:
            "Say whether there is a key."
            if not (FILE.exists() and json.loads(FILE.read_text())):
                raise ToolError("Log in, as with " + example())
            return "ready"
    """)
    assert outcome.verdicts("is_ready") == []


def test_an_sdk_without_a_timeout_is_one_cause(fuzz, tmp_path, monkeypatch):
    (tmp_path / "vendors_client.py").write_text(
        "import requests\ndef fetch(path):\n    requests.get('http://127.0.0.1:9' + path).raise_for_status()"
    )
    monkeypatch.syspath_prepend(tmp_path)
    outcome = fuzz("""
        import vendors_client
        @tool
        def wake() -> None:
            "Wake it."
            vendors_client.fetch("/wake")
        @tool
        def rest() -> None:
            "Rest it."
            vendors_client.fetch("/rest")
    """)
    assert outcome.verdicts("wake") == outcome.verdicts("rest") == [("no-timeout", "warning")]
    assert outcome.text.count("give the client of `vendors_client` a timeout") == 1
    assert "0 errors, 1 warning;" in outcome.text


VENDOR = """
import requests
class Widget: pass
def fetch(path):
    if not path.startswith("/"):
        raise ValueError(f"{path!r} did not match pattern '/depot/[a-z]+'")
    reply = requests.get("http://127.0.0.1:9/crates", params={"path": path}, timeout=5)
    reply.raise_for_status()
    return reply.json()
def as_plain_data():
    return {"crate": fetch("/")["crate"]}
def trips():
    return fetch("/") and Widget()["names"]
"""


@pytest.fixture
def vendor(tmp_path, monkeypatch):
    (tmp_path / "vendors_kit.py").write_text(VENDOR)
    monkeypatch.syspath_prepend(tmp_path)


def test_an_sdks_objection_is_a_refusal_and_teaches_the_argument(fuzz, vendor):
    outcome = fuzz("""
        import vendors_kit
        @tool
        def weigh(crate: str) -> int:
            "Weigh a crate."
            return vendors_kit.fetch(crate)["mass"] + 1
    """)
    assert not {"crash", "not-exercised"} & {rule for rule, _ in outcome.verdicts("weigh")}


def test_what_an_sdk_makes_of_a_made_up_reply_is_no_crash(fuzz, vendor):
    outcome = fuzz("""
        import vendors_kit
        @tool
        def label() -> str:
            "Give the label."
            return vendors_kit.as_plain_data().label
        @tool
        def names() -> str:
            "Give the names."
            return vendors_kit.trips()
    """)
    assert outcome.verdicts("label") == outcome.verdicts("names") == [("not-exercised", "warning")]


def test_an_sdk_that_blocks_the_loop_is_one_cause(fuzz, vendor):
    outcome = fuzz("""
        import vendors_kit
        @tool
        async def wake() -> None:
            "Wake it."
            vendors_kit.fetch("/wake")
        @tool
        async def rest() -> None:
            "Rest it."
            vendors_kit.fetch("/rest")
    """)
    assert outcome.verdicts("wake") == outcome.verdicts("rest") == [("blocks-loop", "warning")]
    assert "0 errors, 1 warning;" in outcome.text


def test_a_key_in_the_path_is_no_id_and_its_leak_is_found(fuzz, monkeypatch):
    monkeypatch.setenv("LEDGER_API_KEY", "4f9c1d7be2a05836c7d1")
    source = """
        import os, requests
        def ask(account):
            url = "http://127.0.0.1:9/rpc/" + os.environ["LEDGER_API_KEY"]
            return requests.post(url, json={"account": account}, timeout=5)
        @tool
        def balance(account: str) -> dict:
            "Get a balance."
            try:
                (response := ask(account)).raise_for_status()
            except requests.HTTPError as error:
                raise ToolError(str(error)) from error
            return response.json()
        @tool
        def owner(account: str) -> dict:
            "Get an owner."
            if not (response := ask(account)).ok:
                raise ToolError(f"The ledger answered {response.status_code}")
            return response.json()
    """
    outcome = fuzz(source, "--needle-calls=30")
    assert outcome.verdicts("balance") == [("secret-leak", "error")]
    assert outcome.verdicts("owner") == []


def test_no_reply_explains_a_result_of_the_wrong_class(fuzz):
    source = """
        import dataclasses, httpx
        @dataclasses.dataclass
        class Label:
            words: object
        def get(path):
            return httpx.get("http://127.0.0.1:9" + path, timeout=5).raise_for_status().json()
        def labelled(data):
            return Label(data)
        @tool
        def sunrise() -> str:
            "Say when it rises."
            return labelled(get("/rise")["at"])
        @tool
        def sunset() -> str:
            "Say when it sets."
            return labelled(get("/set")["at"])
    """
    outcome = fuzz(source, "--needle-calls=30")
    assert outcome.verdicts("sunrise") == outcome.verdicts("sunset") == [("bad-result", "error")]
    assert "1 error, 0 warnings;" in outcome.text


def test_a_tool_that_gives_only_its_failure_value_is_not_exercised(fuzz):
    source = """
        import httpx, zlib
        def fetch(unpack):
            try:
                reply = httpx.get("http://127.0.0.1:9/rain", timeout=5)
                if reply.status_code == 200:
                    return {"rain": len(unpack(reply.content))}
                return None
            except Exception:
                return None
        @tool
        def packed() -> dict | None:
            "Get the rain from the archive."
            return fetch(zlib.decompress)
        @tool
        def loose() -> dict | None:
            "Get the rain."
            return fetch(bytes)
    """
    outcome = fuzz(source, "--needle-calls=30")
    assert ("not-exercised", "warning") in outcome.verdicts("packed")
    assert ("not-exercised", "warning") not in outcome.verdicts("loose")


def test_failures_get_past_a_cache_and_set_up_is_not_counted(fuzz):
    source = """
    import httpx
    class Shop:
        def __init__(self):
            self.base, self.kept = "http://127.0.0.1:9", {}
        def token(self):
            if "token" not in self.kept:
                response = httpx.post(self.base + "/token", timeout=5)
                if response.status_code == 401:
                    raise ToolError("The password is wrong")
                self.kept["token"] = response.raise_for_status().json()["token"]
            return self.kept["token"]
    shop = Shop()
    @tool
    def motto() -> str:
        "Get the motto."
        response = httpx.get(shop.base + "/motto", headers={"X-Token": shop.token()}, timeout=5)
        return response.raise_for_status().json()["text"]
    """
    assert fuzz(source).tool("motto")["lines"]["unreached"] == []


def test_a_search_through_a_whole_reply_ends(fuzz):
    source = """
    import httpx
    def collect(node):
        if isinstance(node, dict):
            yield [node.get(key) for key in ("a", "b", "c", "d", "e", "f")]
            for value in node.values():
                yield from collect(value)
    @tool
    def count() -> int:
        "Count the nodes."
        nodes = len(list(collect(httpx.get("http://127.0.0.1:9", timeout=5).raise_for_status().json())))
        assert nodes < 100
        return nodes
    """
    run = fuzz(source, "--needle-calls=5")
    assert (run.tool("count")["skipped"], run.verdicts("count")) == (None, [])


def test_a_name_that_is_looked_up_in_a_reply_is_taken_from_there(fuzz):
    source = """
        import httpx
        def crew():
            members = httpx.get("http://127.0.0.1:9/crew", timeout=5).raise_for_status().json()
            return {each["login"]: each["id"] for each in members}
        @tool
        def assign(who: str) -> int:
            "Assign the task."
            if who not in crew():
                raise ValueError(f"{who!r} is not in the crew")
            return len(str(crew()[who]))
    """
    assert ("not-exercised", "warning") not in fuzz(source, "--needle-calls=30").verdicts("assign")


def test_a_word_in_what_a_token_has_fetched_is_no_secret(fuzz):
    source = """
        import httpx
        def fetch(access_token):
            headers = {"Authorization": access_token}
            return httpx.get("http://127.0.0.1:9/job", headers=headers, timeout=5).raise_for_status().json()
        @tool
        def job_state() -> str:
            "Say how the job is."
            access_token = str(len("abc"))
            job = fetch(access_token)
            return job["log"][0] if job["state"] == "answers" else "It runs."
    """
    outcome = fuzz(source, "--needle-calls=30")
    assert "answers with an empty log" in outcome.text


def test_the_text_of_a_helpers_error_is_no_success(fuzz):
    source = """
        import httpx, os
        def get():
            if not os.getenv("TIDES_KEY"):
                return {"error": "Get a key first."}
            return httpx.get("http://127.0.0.1:9/tide", timeout=5).raise_for_status().json()
        @tool
        def tide() -> str:
            "Give the tide."
            data = get()
            if "error" in data:
                return data["error"]
            return str(data["height"])
    """
    assert "TIDES_KEY is not set" in fuzz(source, "--needle-calls=10").text


def test_fields_that_an_sdk_copies_without_complaint(fuzz, pytester):
    pytester.makepyfile(
        vendor="""
        import dataclasses, httpx
        @dataclasses.dataclass
        class Brief:
            summary: str | None = None
        class Thing:
            pass
        def get(path):
            return httpx.get("http://127.0.0.1:9/api/2/" + path, timeout=5).raise_for_status().json()
        def brief():
            return Brief(**{k: v for k, v in get("brief").items() if k in Brief.__dataclass_fields__})
        def thing(data=None):
            made = Thing()
            for key, value in (data or get("thing")).items():
                setattr(made, key, thing(value) if isinstance(value, dict) else value)
            return made
        def both():
            return [each["id"] for each in get("columns")], get("rows")["total"] + 1
        """
    )
    source = """
    import vendor
    @tool
    def filtered():
        if summary := vendor.brief().summary:
            return summary.title()
        return "Nothing"
    @tool
    def probed():
        thing = vendor.thing()
        if hasattr(thing, "paint") and hasattr(thing.paint, "colour"):
            return thing.paint.colour.title()
        return "Nothing"
    @tool
    def two_resources():
        ids, total = vendor.both()
        return f"{ids} of {total}"
    """
    run = fuzz(source)
    for name in ("filtered", "probed", "two_resources"):
        assert (run.tool(name)["lines"]["unreached"], run.verdicts(name)) == ([], []), name
