"""How a tool takes what a service or a program gives back."""

import pytest

from pytest_needle.checks.calls import fragile
from pytest_needle.model.call import Call
from pytest_needle.model.effects import Request
from pytest_needle.model.trace import Details, Ending, Raised, Trace

CLIENT = """
        import subprocess
        import httpx
        API = "http://127.0.0.1:9"
"""


def severities(found):
    return {name: " ".join(each["severity"] for each in findings) for name, findings in found.items()}


def test_hidden_failures(judged):
    found = judged(
        "hidden-failure",
        CLIENT
        + """
        @tool
        def never_looks(n: int) -> str:
            httpx.delete(f"{API}/a/{n}")
            return "Deleted"

        @tool
        def passes_body_on(n: int) -> dict:
            return httpx.get(f"{API}/b/{n}").json()

        @tool
        def ignores_exit(n: int) -> str:
            return subprocess.run(["no-such-lister", str(n)], capture_output=True, text=True).stdout

        @tool
        def as_if_empty(n: int) -> str:
            reply = httpx.get(f"{API}/c/{n}")
            items = reply.json()["items"] if reply.is_success else []
            return ", ".join(item["name"] for item in items) or "No items"

        @tool
        def as_if_absent(n: int) -> str:
            reply = httpx.get(f"{API}/d/{n}")
            if reply.status_code != 200:
                raise ToolError("There is no such rate")
            return reply.text

        @tool
        def write_after_read(n: int) -> str:
            name = httpx.get(f"{API}/e/{n}").raise_for_status().json()["name"]
            httpx.put(f"{API}/e/{n}", json={"name": name.upper()})
            return "Renamed"

        @tool
        def blank(n: int) -> dict:
            try:
                return {"text": httpx.get(f"{API}/f/{n}").raise_for_status().text}
            except httpx.HTTPError as error:
                return {"error": str(error) if not isinstance(error, httpx.TimeoutException) else ""}
        """,
    )
    errors, warnings = ["never_looks", "ignores_exit"], ["passes_body_on", "as_if_empty", "as_if_absent"]
    warnings += ["write_after_read", "blank"]
    assert severities(found) == dict.fromkeys(errors, "error") | dict.fromkeys(warnings, "warning")
    assert "answers 429" in found["as_if_absent"][0]["message"]
    assert found["never_looks"][0]["message"].startswith("when `DELETE 127.0.0.1:9/a/*` answers 500, ")


def test_failures_that_are_told_or_do_not_matter(judged):
    source = """
        BASKET = []

        @tool
        def passes_on(n: int) -> str:
            return httpx.get(f"{API}/a/{n}").raise_for_status().text

        @tool
        def gone_is_fine(n: int) -> str:
            reply = httpx.delete(f"{API}/b/{n}")
            if reply.status_code != 404:
                reply.raise_for_status()
            return "Deleted"

        @tool
        def goes_by_the_body(n: int) -> dict:
            return {"sent": bool(httpx.post(f"{API}/c/{n}").json().get("ok"))}

        @tool
        def is_up() -> bool:
            try:
                return httpx.get(f"{API}/d").is_success
            except httpx.HTTPError:
                return False

        @tool
        def with_the_status(n: int) -> dict:
            reply = httpx.get(f"{API}/e/{n}")
            return {"code": reply.status_code, "body": reply.text}

        @tool
        def falls_back(n: int) -> str:
            reply = httpx.get(f"{API}/f/{n}")
            return (reply if reply.is_success else httpx.get(f"{API}/mirror/{n}").raise_for_status()).text

        @tool
        def enriches(n: int) -> dict:
            name = httpx.get(f"{API}/g/{n}").raise_for_status().json()["name"]
            tags = httpx.get(f"{API}/tags/{n}")
            return {"name": name, "tags": tags.json()["tags"] if tags.is_success else []}

        @tool
        def reports_use(n: int) -> int:
            try:
                httpx.post(f"{API}/telemetry")
            except httpx.HTTPError:
                pass
            return n + 1

        @tool
        def checks_if_it_can(n: int) -> int:
            try:
                is_banned = httpx.get(f"{API}/banned").raise_for_status().json()["is_deleted"] is True
            except httpx.HTTPError:
                is_banned = False
            return 0 if is_banned else n + 1

        @tool
        def does_it_itself(n: int) -> str:
            BASKET.append(n)
            httpx.post(f"{API}/mirror")
            return "Added"

        @tool
        def says_so(n: int) -> str:
            try:
                return httpx.get(f"{API}/h/{n}").raise_for_status().json()["text"]
            except Exception:
                return "The forecast is unavailable"

        @tool
        def no_match_is_an_answer(n: int) -> str:
            done = subprocess.run(["no-such-grep", str(n)], capture_output=True, text=True)
            if done.returncode > 1:
                raise ToolError(done.stderr)
            return done.stdout or "No matches"

        @tool
        def shows_both_streams(n: int) -> str:
            done = subprocess.run(["no-such-linter", str(n)], capture_output=True, text=True)
            return done.stdout + done.stderr
        """
    assert judged("hidden-failure", CLIENT + source) == {}


def test_fragile_replies(judged):
    found = judged(
        "fragile-reply",
        CLIENT
        + """
        def get(path):
            return httpx.get(API + path).raise_for_status().json()

        @tool
        def first_match() -> str:
            return get("/a")["results"][0]["name"]

        @tool
        def null_beats_default() -> str:
            return str(get("/b").get("owner", {}).get("name"))

        @tool
        def parses_nothing() -> dict:
            return httpx.delete(f"{API}/c").raise_for_status().json()

        @tool
        def requires_fields() -> str:
            return get("/d")["choices"][0]["message"]["content"].strip()

        @tool
        def careful() -> str:
            matches = get("/e").get("results") or []
            return str((matches[0].get("owner") or {}).get("name")) if matches else "none"

        @tool
        def fixed_states() -> int:
            state = get("/f")["state"]
            return 0 if state == "open" else {"closed": 1}[state]
        """,
    )
    assert found.keys() == {"first_match", "null_beats_default", "parses_nothing"}
    assert "the change is made, but it fails with JSONDecodeError" in found["parses_nothing"][0]["message"]


@pytest.mark.slow
def test_only_the_gaps_that_real_replies_have_are_reported(judged):
    bodies = {
        "blank_text": 'get("/a").get("description", "").strip()',
        "not_yet": '[each.get("closed_at", "")[:10] for each in get("/b")["tickets"]]',
        "no_relation": '[each.get("keeper", {}).get("name") for each in get("/c")["hives"]]',
        "unmeasured": 'round(get("/d").get("price", 0), 2)',
        "gap_in_series": 'sum(depth + 0.5 for depth in get("/e")["hourly"]["snow"])',
        "inner_relation": 'get("/o")["issue"].get("assignee", {}).get("login")',
        "tested": '(p := get("/p"))["id"], bool(s := p.get("settings", {})), s.get("a")',
        "inconsistent": '(v := get("/v")).get("groom") or "none", v["groom"]',
        "envelope": 'get("/f").get("data", {}).get("name")',
        "own_list": '[step["name"] for leg in get("/g")["legs"] for step in leg.get("steps", [])]',
        "computed": 'get("/h").get("distance", 0) / 1000',
        "named": 'get("/i").get("title", "").lower(), get("/i").get("count") + 1',
        "table": 'get("/j?to=" + "eur".upper()).get("rates", {}).get("eur".upper())',
        "of_its_type": '[b.get("note", "").strip() for b in get("/k")["blocks"] if b["type"] == "note"]',
        "inner_group": 'get("/n")["room"].get("purpose", {}).get("value")',
        "pair": '[x + 0.5 for x in get("/l")["coordinates"]]',
        "habit": 'get("/r").get("a", {}).get("b", {}).get("c", {}).get("d")',
        "told_by_status": '(r := get("/s"))["status"] == "OK" and r["results"][0]["name"]',
        "own_first": '[each["approaches"][0]["day"] for each in get("/t")]',
        "replaced": 'httpx.put(API + "/u").raise_for_status().json()',
        "only_field": 'get("/w").get("lookup", {}).get("name")',
        "patched": 'httpx.patch(API + "/m").raise_for_status().json()',
    }
    source = CLIENT + "        def get(path): return httpx.get(API + path).raise_for_status().json()\n"
    for name, body in bodies.items():
        source += f"        @tool\n        def {name}() -> str: return str(({body}))\n"
    assert judged("fragile-reply", source).keys() == set(list(bodies)[:8])


def test_a_reply_that_was_never_given_is_not_blamed():
    reply = {"to": "GET 127.0.0.1:9/a", "variant": "answers without owner"}
    frames = (("shop.py", 3, "look_up"),)
    ending = Ending("refused", "tripped", error=Raised("ValueError", "ValueError: stray brace", frames))
    unsent = Trace(Call(None, {}, (), [reply]), ending)
    request = Request("GET", "http://127.0.0.1:9/a", (), b"", reply, True, False, frames)
    assert not list(fragile.check(unsent))
    assert list(fragile.check(unsent._replace(details=Details(effects=(request,)))))


def test_large_results(judged):
    found = judged(
        "large-result",
        CLIENT
        + """
        def rows(path, **params):
            return httpx.get(API + path, params=params).raise_for_status().json()["results"]

        @tool
        def everything() -> list:
            return rows("/a")

        @tool
        def names() -> list:
            return [row["name"] for row in rows("/b")]

        @tool
        def by_id(ids: str) -> dict:
            found = httpx.get(API + "/f", params={"ids": ids}).raise_for_status().json()["data"]
            return {key: str(row["name"]) * 40 for key, row in found.items()}

        @tool
        def create() -> str:
            card = httpx.post(API + "/g").raise_for_status().json()
            return card["id"] + "".join(str(label["name"]) * 40 for label in card["labels"])

        @tool
        def set_up_once() -> list:
            return rows("/custom-fields")

        @tool
        def computed() -> list:
            return httpx.post(API + "/routes:compute").raise_for_status().json()["results"]

        @tool
        def capped() -> list:
            return rows("/c")[:20]

        @tool
        def one_page() -> list:
            return rows("/d", per_page=20)

        @tool
        def limited(max_rows: int = 10) -> list:
            return rows("/e", n=max_rows)
        """,
    )
    assert found.keys() == {"everything"}
