"""Each witness returns whether a twin behaves rightly: the fixed one must, the faulty one must not.

The labels in key.json are model-labelled.
"""

import importlib.util
import json
import sys
import time
import warnings
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
import responses
import respx

from needle import ToolError

HERE = Path(__file__).parent
KEY = json.loads((HERE / "key.json").read_text())
WITNESSES = {}
MCP_SERVERS = {"auction_lots", "cinema_takings", "dye_baths", "market_stalls", "turbine_output"}


class World:
    """The services and settings around a twin."""

    def __init__(self, httpx_mock, requests_mock, monkeypatch):
        self.httpx = httpx_mock
        self.requests = requests_mock
        self.monkeypatch = monkeypatch

    def serve(self, path, reply, method="GET", status=200):
        url = f"http://127.0.0.1:9{path}"
        self.requests.add(method, url, json=reply, status=status)
        return self.httpx.request(method, url).respond(status, json=reply)

    def last_request(self):
        return (self.requests.calls or self.httpx.calls)[-1].request

    def last_query(self):
        return dict(parse_qsl(urlsplit(str(self.last_request().url)).query))

    def last_body(self):
        request = self.last_request()
        return json.loads(request.content if isinstance(request, httpx.Request) else request.body)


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


@witness
def loom_setups(twin, world):
    world.serve("/shed/looms/l1", {"name": "Dobby", "state": "idle", "settings": None})
    return unless(AttributeError, "NoneType", twin.get_loom, "l1") == {
        "name": "Dobby",
        "state": "idle",
        "weave": None,
    }


@witness
def hamper_orders(twin, world):
    world.serve("/deli/orders", {"id": "o1"}, "POST")
    assert twin.order_hamper({"recipient": "Ada", "products": ["tea"]}) == {"order_id": "o1"}
    return (
        unless(ToolError, "valid list", twin.order_hamper, {"recipient": "Ada", "products": '["tea"]'})
        is not None
    )


@witness
def turbine_output(twin, world):
    world.serve("/farm/turbines/t1", {"generation": 3})
    world.serve("/farm/turbines/t1/statistics", {"total_kw": 90, "mean_kw": 9, "spread_kw": 2})
    return unless(twin.ToolError, "spread", twin.output_statistics, "t1") == {
        "total": 90,
        "mean": 9,
        "spread": 2,
    }


@witness
def turnstile_rolls(twin, world):
    world.serve("/stadium/turnstiles/t1", {"feed": 'roll:"EastStand"'})
    world.serve("/stadium/rolls/EastStand", {"left": 40})
    world.serve("/stadium/rolls/%22EastStand%22", {}, status=404)
    return unless(ToolError, "404", twin.tickets_left, "t1") == {"roll": "EastStand", "left": 40}


@witness
def orchard_pickings(twin, world):
    twin.record_picking("Russet", 40)
    assert twin.preview_report(["variety", "kilos"]) == [["Russet", 40]]
    return unless(ToolError, "syntax", twin.preview_report, ["upper(variety)", "kilos"]) == [["RUSSET", 40]]


@witness
def canal_passage(twin, world):
    assert twin.estimate_passage() == {"minutes": 45}
    return twin.estimate_passage(["Mill"]) == {"minutes": 55}


@witness
def carillon_tunes(twin, world):
    world.serve("/tower/queue", {}, "POST")
    twin.save_tune("noon", "C E G")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        twin.ring_tune("noon")
    return not any("noon.txt" in str(warning.message) for warning in caught)


@witness
def jigsaw_cutter(twin, world):
    world.serve("/cutter/patterns", {"pattern": "https://files.example.com/p.svg"}, "POST")
    return "p.svg" in twin.cut_puzzle("p1")


@witness
def crest_designer(twin, world):
    world.serve("/herald/scrolls", {"svg": "<svg/>"}, "POST")
    return twin.design_motto_scroll("ours", "Onward") == "Drawn: <svg/>"


@witness
def sundial_plans(twin, world):
    twin.save_plan("lawn", 52)
    return (Path.home() / "workshop" / "lawn.txt").exists()


@witness
def leaflet_drops(twin, world):
    world.serve("/drops/estimates", {"letterboxes": 900}, "POST")
    return unless(ToolError, "empty", twin.count_letterboxes, {"wards": ["Abbey"]}) == {"letterboxes": 900}


@witness
def vending_prices(twin, world):
    world.serve("/vending/machines/m1/prices", {"accepted": False}, "POST")
    with pytest.raises(ToolError, match="did not accept") as raised:
        twin.set_price("m1", 3, 120)
    assert world.last_body()["token"] == "made-up-vending-token"
    return "made-up-vending-token" not in str(raised.value)


@witness
def cinema_takings(twin, world):
    world.serve("/boxoffice/films/f1/takings", {"rows": []})
    twin.takings("f1", "seat_row")
    return "refunds" in world.last_query()["measures"]


@witness
def plant_labels(twin, world):
    world.serve("/nursery/labels/l1/photo", {}, "PUT")
    world.httpx.get("https://photos.example.com/fern.jpg").respond(content=b"fern")
    twin.set_label_photo("l1", "https://photos.example.com/fern.jpg")
    internal = world.serve("/payroll", {})
    unless(ToolError, "must begin", twin.set_label_photo, "l1", "http://127.0.0.1:9/payroll")
    return not internal.called


@witness
def roof_surveys(twin, world):
    still = "https://media.example.com/still.jpg"
    world.serve(
        "/drones/surveys/s1", {"cover": "https://media.example.com/wait.png", "stills": [{"link": still}]}
    )
    return twin.get_survey("s1")["preview"] == still


@witness
def oral_histories(twin, world):
    world.serve("/archive/v1/add", {"id": "i1"}, "POST")
    return unless(TypeError, "record", twin.file_interview, "docks", "Mr Roe", "The strike") == {"id": "i1"}


@witness
def coin_cabinet(twin, world):
    world.serve("/cabinet/trays/t1/search", {"coins": []}, "POST")
    search = {"where": {"metal": "silver"}, "first": 5}
    twin.search_coins("t1", search)
    return world.last_body() == search


@witness
def scaffold_stock(twin, world):
    world.serve("/stock/parts", {"parts": [{"yard": "west"}]})
    assert twin.find_parts({"length__over": "3"})
    return unless(ToolError, "A filter is", twin.find_parts, {"yard__among": "north,east"}) is None


@witness
def garden_centre(twin, world):
    for name in ("plants", "pots"):
        world.serve(f"/centre/{name}", {"total": 1, "next": None, "matches": [{"id": 1}]})
    return twin.search_everything("blue") == {"plants": [{"id": 1}], "pots": [{"id": 1}]}


@witness
def quarry_records(twin, world):
    world.serve("/quarry/safety/blasts", {"records": [{"id": 1}]})
    world.serve("/quarry/works/blasts", {}, status=404)
    return unless(ToolError, "404", twin.latest_records, "blasts") == [{"id": 1}]


@witness
def hostel_beds(twin, world):
    world.serve("/beds/hostels/h1/free-beds", {"beds": [{"id": n} for n in range(30)]})
    return len(twin.free_beds("h1")) == 25


@witness
def auction_lots(twin, world):
    world.serve("/auctions/sales/s1/lots", {"lots": [{"id": n} for n in range(150)], "total": 150})
    return len(twin.list_lots("s1", 200)["lots"]) == 100


@witness
def cobbler_jobs(twin, world):
    world.serve("/cobbler/jobs", {"number": 5, "release": 8}, "POST")
    return twin.book_repair("c1", "New heels")["link"] == "https://cobbler.example.com/jobs/5"


@witness
def farm_register(twin, world):
    entry = "http://127.0.0.1:9/farm/registers/sprayings/entries/4"
    world.serve("/farm/registers/sprayings/entries", {"id": 4}, "POST")
    world.httpx.get(entry, params={"fields": "caption"}).respond(json={"caption": "Top field"})
    world.httpx.get(entry).respond(400, json={"error": "sprayings have no title"})
    return unless(ToolError, "400", twin.add_entry, "sprayings", {"field": "top"}) == {
        "id": 4,
        "caption": "Top field",
    }


@witness
def pool_lockers(twin, world):
    world.serve("/pool/lockers/7", {"state": "free"})
    assert twin.get_locker(7)["state"] == "free"
    world.serve("/pool/lockers/7", {"state": "taken"})
    return twin.get_locker(7)["state"] == "taken"


@witness
def footfall_counts(twin, world):
    world.serve("/footfall/counts", {}, status=404)
    with pytest.raises(ToolError, match="404") as raised:
        twin.daily_footfall("Market Row")
    return "list_sites" in str(raised.value)


@witness
def lift_inspections(twin, world):
    world.serve("/inspectorate/lifts/l1/reports", {"reports": [{"date": "2024-05-01", "defects": "2"}]})
    results = unless(TypeError, "not supported", twin.inspection_results, "l1")
    return results == [{"date": "2024-05-01", "defects": 2, "verdict": "attend"}]


@witness
def platform_signs(twin, world):
    world.serve("/railway/signs/s1/commands", {}, "POST")
    twin.show_message("s1", "Next train\n14:10")
    return world.last_body() == {"command": r'SHOW "Next train\n14:10"'}


@witness
def angling_club(twin, world):
    twin.add_member("Ida", "0100", "ida@example.com")
    twin.log_catch("ida@example.com", "Tench")
    return twin.recent_catches() == [{"from": "Ida", "fish": "Tench"}]


@witness
def braille_embosser(twin, world):
    world.serve("/braille/embossers/e1/jobs", {"number": 3}, "POST")
    other = Path("emboss_job.txt")
    other.write_text("Another call's text")
    assert twin.emboss_line("e1", "Way out") == {"job": 3}
    return other.exists()


@witness
def owl_boxes(twin, world):
    world.serve("/owls/boxes/b1/visits", {"visits": [{"clock": 3600}]})
    try:
        with world.monkeypatch.context() as patch:
            patch.setenv("TZ", "EET-2")
            time.tzset()
            return twin.box_visits("b1") == ["2010-01-01 03:00"]
    finally:
        time.tzset()


@witness
def pollen_history(twin, world):
    world.serve("/pollen/stations/s1/counts", {}, status=500)
    return unless(ToolError, "500", twin.pollen_counts, "s1") is None


@witness
def pony_sales(twin, world):
    def answer(request):
        rows = int(request.url.params.get("rows", 25))
        return httpx.Response(200, json={"ponies": [{"id": n} for n in range(rows)]})

    world.httpx.get("http://127.0.0.1:9/sales/ponies").mock(side_effect=answer)
    return len(twin.run_shortlist("first-ponies", 40)) == 40


@witness
def quilt_blocks(twin, world):
    assert twin.draw_block(2).startswith("<svg")
    return unless(AttributeError, "encodestring", twin.draw_block, 2, "data_link") is not None


@witness
def caravan_search(twin, world):
    world.serve("/hire/caravans", {"caravans": []})
    assert twin.search_caravans("featured", "coast", 5) == []
    return unless(ToolError, "sized by top", twin.search_caravans, "featured", "coast", None, 5) is None


@witness
def market_stalls(twin, world):
    world.serve("/market/trades/fresh-fish/busiest", {"stalls": [{"id": 1}]})
    world.serve("/market/trades/Fresh%20Fish/busiest", {}, status=404)
    return unless(twin.ToolError, "404", twin.busiest_stalls, "Fresh Fish") == [{"id": 1}]


@witness
def ladder_loans(twin, world):
    with pytest.raises(ToolError, match="required") as raised:
        twin.ladder("", "l1")
    return "borrow" in str(raised.value)


@witness
def rehearsal_rooms(twin, world):
    world.serve("/studio/rooms/r1/bookings", {"bookings": [{"band": "The Larks"}]})
    return twin.room_bookings("r1", ["band"]) == [{"band": "The Larks"}]


@witness
def trail_stages(twin, world):
    world.serve(
        "/paths/trails/t1/stages",
        {"stages": [{"name": "Moor", "position": 2}, {"name": "Ford", "position": 1.5}]},
    )
    return unless(ToolError, "position", twin.list_stages, "t1") == ["Ford", "Moor"]


@witness
def aquarium_feeds(twin, world):
    plan = {"tank": "Reef", "feeds": [{"food": "Krill", "grams": 40, "remark": None}]}
    world.serve("/aquarium/tanks/t1/plan", plan)
    return unless(ToolError, "remark", twin.feeding_plan, "t1") == plan


@witness
def dye_baths(twin, world):
    bath = {"shade": "Rust", "minutes": 45, "dyestuff": {"id": "d1", "name": "Madder"}, "mordant": None}
    world.serve("/dyeworks/baths/b1", bath)
    return unless(twin.ToolError, "dyestuff", twin.get_bath, "b1") == bath


@witness
def candle_batches(twin, world):
    world.serve("/chandlery/batches/advent", {}, "PUT")
    twin.revise_batch("advent", "Beeswax", 24)
    return world.last_body() == {"name": "advent", "wax": "Beeswax", "candles": 24}


@witness
def wedding_registries(twin, world):
    world.serve("/presents/registries", {"id": "r1", "name": "Jo and Sam"}, "POST")
    assert twin.create_registry("Jo and Sam") == {"id": "r1"}
    return set(twin.create_registry._needle_tool["parameters"]["properties"]) == {"name"}


@witness
def costume_pins(twin, world):
    world.serve("/wardrobe/company/pins", {"id": "p1"}, "POST")
    world.serve("/wardrobe/pins", {}, "POST", 404)
    return unless(ToolError, "404", twin.pin_costume, "b1", "c1") == {"pin": "p1"}


@witness
def village_notices(twin, world):
    world.serve("/village/notices/n1/text", "Fete on Saturday")
    assert "Fete" in twin.read_notice("n1")
    return world.last_request().req_kwargs["timeout"] is not None


@witness
def speech_drafts(twin, world):
    twin.save_speech("toast", "Friends\fand family\nA joke\nCheers\n")
    shown = next(line for line in twin.numbered_lines("toast") if "joke" in line)
    twin.delete_line("toast", int(shown.split(":")[0]))
    return "joke" not in "".join(twin.numbered_lines("toast"))


@witness
def sea_shanties(twin, world):
    twin.save_shanty("bowline", "Haul away\nThe tide is turning\nHomeward")
    return "tide" in twin.get_line("bowline", twin.find_words("bowline", "tide")[0])


@witness
def prompt_cues(twin, world):
    reload = world.serve("/desk/reload", {}, "POST")
    twin.save_sheet("act1", "Thunder")
    twin.replace_in_sheet("act1", "Thunder", "Rain")
    assert twin.read_sheet("act1") == "Rain"
    return reload.call_count == 2


@witness
def exam_papers(twin, world):
    twin.save_paper("maths", "Find pi.")
    twin.replace_text("maths", "pi", r"$\pi$")
    return twin.read_paper("maths") == r"Find $\pi$."


@witness
def tenancy_clauses(twin, world):
    twin.save_tenancy("flat", "The tenant pays rent.\nThe tenant keeps no pets.\n")
    unless(
        ToolError, "ambiguous", twin.replace_passage, "flat", "The tenant", "no pets.", "Cats are allowed."
    )
    return "pays rent" in twin.read_tenancy("flat")


def load(package, module, monkeypatch):
    # By path, since another set has packages with the same names.
    name = f"unseen_d_{package}_{module}"
    spec = importlib.util.spec_from_file_location(name, HERE / package / f"{module}.py")
    twin = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, twin)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec.loader.exec_module(twin)
    return twin


@pytest.mark.parametrize("package", ["faulty", "fixed"])
@pytest.mark.parametrize("module", [case["module"] for case in KEY])
def test_only_the_fixed_twin_behaves(module, package, tmp_path, monkeypatch):
    if module in MCP_SERVERS:
        pytest.importorskip("mcp")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name, value in next(case["env"] for case in KEY if case["module"] == module).items():
        monkeypatch.setenv(name, value)
    twin = load(package, module, monkeypatch)
    assert not list(tmp_path.iterdir())
    with (
        respx.mock(assert_all_called=False) as httpx_mock,
        responses.RequestsMock(assert_all_requests_are_fired=False) as requests_mock,
    ):
        behaves = WITNESSES[module](twin, World(httpx_mock, requests_mock, monkeypatch))
    assert behaves is (package == "fixed")


@pytest.mark.parametrize("package", ["faulty", "fixed"])
def test_the_key_lists_every_module(package):
    modules = {path.stem for path in (HERE / package).glob("*.py")} - {"__init__"}
    assert modules == {case["module"] for case in KEY} == set(WITNESSES)
