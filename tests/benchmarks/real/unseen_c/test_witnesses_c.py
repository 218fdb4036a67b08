"""Each witness returns whether a twin behaves rightly: the fixed one must, the faulty one must not.

The labels in key.json are model-labelled, and were set before anything was run. The cases are the
newest fixes to a tool's behaviour in each repository, up to four, among the commits whose subject
speaks of a fix.
"""

import asyncio
import importlib.util
import io
import json
import subprocess
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import get_args, get_type_hints
from urllib.parse import parse_qs

import pytest
import responses
import respx

from needle import ToolError

HERE = Path(__file__).parent
KEY = json.loads((HERE / "key.json").read_text())
WITNESSES = {}


class World:
    """The services, programs and settings around a twin."""

    def __init__(self, module, httpx_mock, requests_mock, monkeypatch):
        self.base = f"https://{module.replace('_', '-')}.example.com"
        self.httpx = httpx_mock
        self.requests = requests_mock
        self.monkeypatch = monkeypatch

    def serve(self, path, reply, method="GET", status=200):
        self.requests.add(method, self.base + path, json=reply, status=status)
        return self.httpx.request(method, self.base + path).respond(status, json=reply)

    def program(self, act):
        """Stand in for every program: `act` gets the command, and the program exits with 0."""

        def run(command, **options):
            act(command)
            return subprocess.CompletedProcess(command, 0, "", "")

        self.monkeypatch.setattr(subprocess, "run", run)


def witness(function):
    WITNESSES[function.__name__] = function
    return function


def unless(expected, text, function, *arguments):
    """The call's result, or None if it fails in the one way that is expected of the faulty twin."""
    try:
        return function(*arguments)
    except expected as error:
        if text not in str(error):
            raise
        return None


def refusal(function, *arguments):
    """The message of the tool error that the call must raise."""
    with pytest.raises(ToolError) as caught:
        function(*arguments)
    return str(caught.value)


def listed(twin):
    return {entry.name: entry.model_dump(by_alias=True) for entry in asyncio.run(twin.server.list_tools())}


def fields(twin, name):
    return listed(twin)[name]["inputSchema"]["properties"]


def call(twin, name, arguments):
    return asyncio.run(twin.server.call_tool(name, arguments))


@witness
def guest_book(twin, world):
    sent = []
    answer = io.BytesIO(b"HTTP/1.1 201 Created\r\nContent-Length: 0\r\n\r\n")
    line = SimpleNamespace(sendall=sent.append, makefile=lambda mode: answer, close=lambda: None)
    world.monkeypatch.setattr(twin.HTTPSConnection, "connect", lambda self: setattr(self, "sock", line))
    unless(UnicodeEncodeError, "latin-1", twin.sign_book, "h1", "Dziękuję")
    return "Dziękuję".encode() in b"".join(sent)


@witness
def sauna_bookings(twin, world):
    world.serve("/bookings", {"id": 3}, "POST")
    assert twin.book_cabin("birch", 60) == {"booking": 3}
    return any(
        "until-closing" in get_args(choice) for choice in get_args(get_type_hints(twin.book_cabin)["length"])
    )


@witness
def herbarium_search(twin, world):
    world.serve("/matches", {"matches": [{"sheet": "s1", "species": "Bellis"}]})
    with redirect_stdout(io.StringIO()) as output:
        assert twin.similar_specimens("white rays")["results"][0]["sheet"] == "s1"
    return "made-up-herbarium-key" not in output.getvalue()


@witness
def stamp_album(twin, world):
    identifier = twin.add_stamp("Malta", "Harbour")
    found = unless(TypeError, "UUID", twin.find_stamps, "Malta")
    return found is not None and json.loads(found)["results"] == [{"id": identifier, "motif": "Harbour"}]


@witness
def ship_logs(twin, world):
    twin.add_entry("tern", "Cast off")
    return unless(TypeError, "NoneType", twin.read_log, "tern", None) == {
        "results": ["Cast off"],
        "not_shown": 0,
    }


@witness
def proverb_finder(twin, world):
    twin.keep_proverb("Haste makes waste")
    assert twin.find_proverbs("waste") == ["Haste makes waste"]
    return twin.find_proverbs("moss") == []


@witness
def dream_journal(twin, world):
    unless(ToolError, "could not be used", twin.note_dream, "Flying", ["calm"])
    return twin.recent_dreams() == [{"account": "Flying", "moods": ["calm"]}]


@witness
def model_railway(twin, world):
    route = world.serve("/desk", {"answer": "ok"}, "POST")
    assert twin.ask_layout("where", "t1") == {"answer": "ok"}
    unless(ToolError, "changes the layout", twin.ask_layout, "throw", "p4")
    return route.call_count == 1


@witness
def tide_reports(twin, world):
    world.serve("/reports/week", {"tides": []})
    assert twin.run_report("week")["results"] == []
    return fields(twin, "run_report")["settings"].get("type") == "object"


@witness
def stud_book(twin, world):
    twin.register_horse("Ash", "Willow")
    twin.register_horse("Bay", "Willow")
    return [horse["name"] for horse in twin.find_horses(["Ash", "Bay"])["horses"]] == ["Ash", "Bay"]


@witness
def wine_cellar(twin, world):
    wines = [{"label": "Rioja", "vintage": 2015, "rack": "r1"}]
    world.serve("/lookups/indexed", {}, status=404)
    world.serve("/lookups/scan", {"wines": wines})
    return unless(TypeError, "multiple values", twin.search_wines, "oak") == {
        "results": wines,
        "not_shown": 0,
    }


@witness
def street_lamps(twin, world):
    world.serve("/lamps", {"lamps": [{"lamp": number} for number in range(5000)]})
    return len(twin.list_lamps()["lamps"]) == 40


@witness
def spice_catalogue(twin, world):
    world.serve("/spices", {"spices": [{"name": "Mace"}]})
    assert twin.list_spices()["results"] == twin.list_spices()["results"] == ["Mace"]
    return len(world.requests.calls) == 1


@witness
def ski_lifts(twin, world):
    world.serve("/lifts/l1", {"running": True})
    assert twin.lift_status("l1")["running"]
    return world.requests.calls[0].request.req_kwargs["timeout"] is not None


@witness
def launderette(twin, world):
    world.serve("/machines", {"machines": [{"machine": "w1"}]})
    assert "w1" in str(call(twin, "list_machines", {}))
    return "ctx" not in fields(twin, "list_machines")


@witness
def menu_cards(twin, world):
    twin.new_card("lunch", "Lunch")
    twin.add_dishes("lunch", ["Soup", "Pie"])
    return (Path.home() / ".menu_cards/lunch.xml").read_text().count("<marker ") == 2


@witness
def poster_export(twin, world):
    twin.draft_poster("fair", "Come along")
    world.program(lambda command: Path(command[2]).write_bytes(b"image"))
    assert twin.export_poster("fair") == "Rendered fair.png."
    world.program(lambda command: None)
    return unless(ToolError, "wrote no image", twin.export_poster, "fair") is None


@witness
def play_scripts(twin, world):
    assert twin.list_plays()["results"] == []
    notes = [{"scene": 2, "text": "Slower"}]
    script = {"title": "The Gale", "links": [{"role": "notes", "entries": notes}]}
    (Path.home() / ".play_scripts/gale.json").write_text(json.dumps(script))
    return twin.director_notes("gale")["results"] == notes


@witness
def map_sheets(twin, world):
    scan = "https://scans.example.com/41"
    world.serve("/sheets", {"sheets": [{"id": 41, "scan_url": scan}]})
    return unless(AttributeError, "strip", twin.find_scan, "Ely") == {"sheet": "41", "scan": scan}


@witness
def film_archive(twin, world):
    world.serve("/films", {"films": [{"reel": "r1", "genres": "News"}, {"reel": "r2", "genres": ["A", "B"]}]})
    return [film["genres"] for film in twin.search_films("flood")["results"]] == ["News", "A; B"]


@witness
def fossil_finds(twin, world):
    finds = [{"taxon": "Ammonite", "found_on": "1998-05-02"}, {"taxon": "Crinoid", "found_on": None}]
    world.serve("/sites/s1/finds", {"finds": finds})
    return [find["year"] for find in twin.finds_at_site("s1")["results"]] == [1998, None]


@witness
def podcast_search(twin, world):
    world.serve("/episodes?q=bees&count=1&order=released", {"episodes": [{"title": "This week"}]})
    world.serve("/episodes?q=bees&count=1&order=match", {"episodes": [{"title": "All about bees"}]})
    return twin.search_episodes("bees", 1)[0]["title"] == "All about bees"


@witness
def grain_silos(twin, world):
    threads = []

    def answer(request):
        threads.append(threading.current_thread())
        return 200, {}, json.dumps({"crop": "oats", "tonnes": 9})

    world.requests.add_callback("GET", f"{world.base}/silos/s1", answer)
    assert asyncio.run(twin.silo_level("s1")) == {"crop": "oats", "tonnes": 9}
    return threads != [threading.current_thread()]


@witness
def cheese_ledgers(twin, world):
    return "cheese,TEXT,NULL" in twin.describe_ledger("wheels").splitlines()


@witness
def timber_yard(twin, world):
    rows = [{"stack": "k1", "wood": "larch"}]
    world.serve("/desk", {"rows": rows, "changed": 0}, "POST")
    assert twin.yard_desk("LIST", "north")["results"] == rows
    return twin.yard_desk("DESCRIBE", "north").get("results") == rows


@witness
def gym_account(twin, world):
    world.serve("/members/m1/settings", {}, status=503)
    return unless(twin.ToolError, "503", call, twin, "membership_settings", {"member": "m1"}) is None


@witness
def campsite_pitches(twin, world):
    world.serve("/pitches?from=2024-02-01&to=2024-02-29", {"pitches": []})
    assert twin.free_pitches("2024-02")["results"] == []
    return "'Whitsun'" in refusal(twin.free_pitches, "Whitsun")


@witness
def flower_orders(twin, world):
    route = world.serve("/orders", {"id": 5}, "POST")
    unless(twin.ToolError, "delivery", call, twin, "order_bouquet", {"bouquet": "b1", "delivery": "POST"})
    return route.called and json.loads(route.calls.last.request.content)["delivery"] == "post"


@witness
def firewood_orders(twin, world):
    world.serve("/orders", {"id": 5}, "POST")
    call(twin, "order_firewood", {"crates": 2, "drying": "kiln"})
    assert json.loads(world.requests.calls[0].request.body) == {"crates": 2, "drying": "kiln"}
    return {"type": "string"} in fields(twin, "order_firewood")["drying"].get("anyOf", [])


@witness
def lyric_sheets(twin, world):
    twin.add_line("round", "Row the boat")
    return twin.read_lines("round", 1, 9) == {"lines": ["Row the boat"], "first": 1, "last": 1, "total": 1}


@witness
def bus_stops(twin, world):
    route = fields(twin, "next_buses")["route"]
    return "anyOf" not in route and route["type"] == "string"


@witness
def knitting_patterns(twin, world):
    assert twin.read_pattern(twin.save_pattern("scarf", "Knit two"))["instructions"] == "Knit two"
    with pytest.raises((ToolError, ValueError)) as caught:
        twin.read_pattern("scarf\0.txt")
    return isinstance(caught.value, ToolError)


@witness
def shopping_lists(twin, world):
    twin.add_item("week", "Rice")
    twin.replace_item("week", "Rice", "Oats")
    return "Rice is not on the list" in refusal(twin.replace_item, "week", "Rice", "Oats")


@witness
def dog_kennels(twin, world):
    world.serve("/dogs/d1/today", {"name": "Pip", "kibbleGrams": 90, "wetTotal": 200})
    return twin.daily_report("d1") == "Report on Pip\nDry food: 90 g\nWet food: 200 g"


@witness
def allotment_plots(twin, world):
    plot = {"square_metres": 125, "let": True}
    world.serve("/plots/p1", plot)
    return unless(TypeError, "positional", twin.get_plot, "p1") == plot


@witness
def bathing_water(twin, world):
    world.serve("/beaches/b1/sample", {"celsius": 17, "quality": 1})
    return twin.beach_report("b1").endswith("class 1 (excellent)")


@witness
def bread_formulas(twin, world):
    assert twin.formula_line("Salt", 2) == "Salt 2% of flour"
    return twin.formula_line("Water", 65, 72) == "Water 65%-72% of flour"


@witness
def paint_estimates(twin, world):
    assert twin.litres_needed(30) == 5
    tools = unless(NameError, "false", listed, twin)
    return tools is not None and tools["litres_needed"]["inputSchema"]["additionalProperties"] is False


@witness
def morse_lamp(twin, world):
    assert twin.to_morse("50") == "..... -----"
    return "oneOf" not in listed(twin)["to_morse"]["inputSchema"]


@witness
def chore_board(twin, world):
    commands = []
    world.program(commands.append)
    twin.add_chore("Bins 3/4", "Ola")
    return commands == [["choreboard-link", "choreboard:///add?title=Bins%203%2F4&person=Ola"]]


@witness
def trip_packing(twin, world):
    world.serve("/bags/b1", {"name": "Rucksack", "items": [{"name": "Map", "packed": True}]})
    return unless(NameError, "mark", twin.show_bag, "b1") == "Bag: Rucksack\n[x] Map"


@witness
def party_plans(twin, world):
    route = world.serve("/parties", {"id": 1}, "POST")
    twin.plan_party("Ten", ["Buy cake", "Hang flags"], ["space", "blue"])
    form = parse_qs(route.calls.last.request.content.decode())
    assert form["themes"] == ["space,blue"]
    return form["errands"][0].splitlines() == ["Buy cake", "Hang flags"]


@witness
def toy_library(twin, world):
    world.serve("/toys/t1", {"name": "Crane", "labels": ["wooden", "large"]})
    return twin.describe_toy("t1") == "Toy: Crane\nLabels: wooden, large"


@witness
def star_atlas(twin, world):
    return all(entry["description"] for entry in listed(twin).values())


@witness
def word_origins(twin, world):
    world.serve("/relatives", {"words": []})
    twin.related_words("salary")
    return world.requests.calls[0].request.headers["User-Agent"].startswith("word-origins/")


@witness
def folk_tales(twin, world):
    world.serve("/tales", {"tales": [{"tale": "t1", "title": "The Mill"}]})
    assert twin.list_tales("Fens") == [{"tale": "t1", "title": "The Mill"}]
    return not any("anyOf" in field for field in fields(twin, "list_tales").values())


@witness
def bat_detector(twin, world):
    route = world.serve("/submissions", {"id": 8}, "POST")
    twin.note_pass("june-3", 45)
    assert twin.submit_sightings(["june-3"]) == {"submission": 8}
    return b"june-3,45" in route.calls.last.request.read()


@witness
def name_badges(twin, world):
    world.monkeypatch.setenv("BADGE_FOLDER", "${settings.badge_folder}")
    unless(ToolError, "not a folder", twin.make_badge, "t1", "Ines")
    return (Path.home() / "Badges/t1.txt").is_file()


@witness
def doorbell_chimes(twin, world):
    world.serve("/chimes", {"id": "c1"}, "POST")
    return unless(AttributeError, "save_from_sketch", twin.keep_chime, "s1", "Porch") == {"chime": "c1"}


@witness
def raffle_tickets(twin, world):
    world.monkeypatch.delenv("RAFFLE_FOLDER", raising=False)
    twin.print_tickets("fete", 3, "summer")
    return (Path.home() / "Raffles/summer/fete.txt").is_file()


def load(package, module, monkeypatch):
    # By path, since another set has packages with the same names.
    name = f"unseen_c_{package}_{module}"
    path = HERE / package / f"{module}.py"
    if "from mcp." in path.read_text():
        pytest.importorskip("mcp")
    spec = importlib.util.spec_from_file_location(name, path)
    twin = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, twin)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec.loader.exec_module(twin)
    return twin


@pytest.mark.parametrize("package", ["faulty", "fixed"])
@pytest.mark.parametrize("case", KEY, ids=lambda case: case["module"])
def test_only_the_fixed_twin_behaves(case, package, tmp_path, monkeypatch):
    module = case["module"]
    for name, value in {"HOME": str(tmp_path), **case["env"]}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    twin = load(package, module, monkeypatch)
    assert callable(getattr(twin, case["tool"]))
    assert not list(tmp_path.iterdir())
    with (
        respx.mock(assert_all_called=False) as httpx_mock,
        responses.RequestsMock(assert_all_requests_are_fired=False) as requests_mock,
    ):
        behaves = WITNESSES[module](twin, World(module, httpx_mock, requests_mock, monkeypatch))
    assert behaves is (package == "fixed")


@pytest.mark.parametrize("package", ["faulty", "fixed"])
def test_the_key_lists_every_module(package):
    modules = {path.stem for path in (HERE / package).glob("*.py")} - {"__init__"}
    assert modules == {case["module"] for case in KEY} == set(WITNESSES)
