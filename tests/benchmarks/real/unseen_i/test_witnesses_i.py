"""Each witness returns whether a twin behaves rightly: the fixed one must, the faulty one must not.

The labels in key.json are model-labelled.
"""

import asyncio
import importlib.util
import inspect
import json
import sys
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
MCP_SERVERS = {
    "apothecary_drawers",
    "balloon_telemetry",
    "belfry_modes",
    "calligraphy_studio",
    "circus_profiles",
    "compost_heaps",
    "counterfeit_adverts",
    "croquet_clubs",
    "darkroom_benches",
    "deckchair_stock",
    "dovecote_feeders",
    "epitaph_lines",
    "etching_states",
    "fairground_organ",
    "folklore_cards",
    "funicular_trends",
    "icehouse_link",
    "lace_patterns",
    "marquee_assets",
    "maze_layouts",
    "microfilm_search",
    "mooring_rules",
    "mosaic_grids",
    "parish_newsletters",
    "ploughing_rankings",
    "riddle_search",
    "sawmill_tasks",
    "seaweed_surveys",
    "sluice_rules",
    "tannery_processes",
    "telegram_forms",
    "thatch_jobs",
    "trestle_loans",
    "twin_town_links",
    "umbrella_claims",
}


class World:
    """The services and settings around a twin."""

    def __init__(self, httpx_mock, requests_mock, base_url):
        self.httpx = httpx_mock
        self.requests = requests_mock
        self.base_url = base_url

    def serve(self, path, reply, method="GET", status=200):
        url = self.base_url + path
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


def call(function, *arguments):
    result = function(*arguments)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def unless(expected, text, function, *arguments):
    """The call's result, or None if it fails in the one way that is expected of the faulty twin."""
    try:
        return call(function, *arguments)
    except expected as error:
        if text not in str(error):
            raise
        return None


def refused(twin, function, *arguments):
    try:
        call(function, *arguments)
    except twin.ToolError:
        return True
    return False


def schema(twin, name, part="inputSchema"):
    listed = next(tool for tool in call(twin.server.list_tools) if tool.name == name)
    return listed.model_dump(by_alias=True)[part]


@witness
def falconry_members(twin, world):
    world.serve("/ledger/profile", {})
    world.serve("/members/..%2Fledger/profile", {})
    twin.member_profile("../ledger")
    return "/members/" in world.last_request().url


@witness
def circus_profiles(twin, world):
    world.serve("/performers/p1/acts", {"text": "Home\nTerms"})
    return "acts" in twin.performer_profile("p1", ["acts"])["errors"]


@witness
def brass_band_feeds(twin, world):
    world.serve("/render", {"posts": []})
    twin.band_posts("b1")
    return world.last_query()["scrolls"] == "10"


@witness
def twin_town_links(twin, world):
    world.serve("/towns/t1", {"links": [{"label": "Пловдив", "target": "t2"}]})
    return len(twin.town_links("t1")) == 1


@witness
def pen_pal_requests(twin, world):
    header = [{"area": "header", "kind": kind} for kind in ("button", "button", "menu")]
    world.serve("/pals/p1", {"controls": [*header, {"area": "sidebar", "kind": "link"}]})
    return twin.friendship_state("p1") == "incoming"


@witness
def counterfeit_adverts(twin, world):
    world.serve("/adverts", {"adverts": []})
    return twin.list_adverts().startswith(twin.NOTICE)


@witness
def postroom_scans(twin, world):
    world.serve("/reports/i1", {"verdict": "harmless", "excerpts": ["Pay at once"]})
    return "notice" in twin.scan_report("i1")


@witness
def mooring_rules(twin, world):
    return "page" in schema(twin, "list_rules")["properties"]


@witness
def delivery_zones(twin, world):
    world.serve("/zones", {"zones": [{"name": "North", "streets": [f"Lane {n}" for n in range(40_000)]}]})
    narrowed = ["Lane 7"] if "street" in inspect.signature(twin.list_zones).parameters else []
    return len(json.dumps(twin.list_zones(*narrowed))) < 1000


@witness
def sluice_rules(twin, world):
    world.serve("/rules/tide", {"rules": [{"name": "Spring", "action": {"type": "CLOSE", "minutes": 40}}]})
    return unless(ValueError, "valid string", twin.list_rules, "tide") is not None


@witness
def curling_leaders(twin, world):
    world.serve("/seasons/2020/draws", {"leaders": [{"player": "Moffat", "value": 88}]})
    return len(twin.season_leaders(2020, "draws")) == 1


@witness
def croquet_clubs(twin, world):
    world.serve("/clubs", {"clubs": [{"id": 1, "name": "Elm", "badges": [{"href": "/elm.png"}]}]})
    return twin.list_clubs()[0]["badge"] == "/elm.png"


@witness
def skittles_fixtures(twin, world):
    world.serve("/teams/t1/fixtures", {"fixtures": [{"week": week} for week in range(1, 13) if week != 8]})
    return twin.team_fixtures("t1")["rest_week"] == 8


@witness
def ploughing_rankings(twin, world):
    world.serve("/ratings/ratings_2020.json", {}, status=404)
    world.serve("/field_ratings/by_match_2020.json", {"fields": [{"id": "f1", "rating": 8}]})
    return twin.soil_difficulty(2020, "f1")["rating"] == 8


@witness
def water_polo_seasons(twin, world):
    world.serve("/teams/t1/matches", {"matches": []})
    twin.season_matches("t1", 2020)
    return world.last_query().get("phase") == "2"


@witness
def mosaic_grids(twin, world):
    twin.lay_tile(3, 2, "ochre")
    return len(twin.read_grid()) == 1


@witness
def egg_tallies(twin, world):
    twin.record_eggs("east", "Orpington", 4)
    return unless(AttributeError, "list", twin.total_by, "coop") == {"east": 4}


@witness
def folklore_cards(twin, world):
    twin.write_card("Selkie", "- Compare [[Kelpie]] with [[Merrow]]")
    return len(twin.card_links("Selkie")) == 2


@witness
def sewing_folders(twin, world):
    twin.file_pattern("coats", "duffel")
    return twin.list_patterns(2, "duf*") == ["coats/duffel"]


@witness
def riddle_search(twin, world):
    twin.add_riddle("зимой белый")
    return twin.search_riddles("кто зимой белый") == ["зимой белый"]


@witness
def herbal_pages(twin, world):
    twin.write_page("Wild_Thyme", "Dry banks.")
    return not refused(twin, twin.follow_link, "wild-thyme")


@witness
def debate_notes(twin, world):
    return len(twin.tagged_points("- [00:10 - 00:25] Good evening\n- [claim] Tolls pay")) == 1


@witness
def etching_states(twin, world):
    world.serve("/states", {"states": []})
    call(twin.server.call_tool, "list_states", {"plate": "mill", "studio": "ash", "series": "fens"})
    return world.last_query()["plate"] == "ash/fens/mill"


@witness
def glaze_trials(twin, world):
    world.serve("/trials", {"id": "t1"}, "POST")
    world.serve("/trials/t1", {}, "PUT")
    return unless(AttributeError, "batch", twin.log_trial, "Celadon", "Crazed") == "t1"


@witness
def balloon_telemetry(twin, world):
    world.serve("/flights/f1/scan", {"readings": []})
    world.serve("/flights/f1/archive", {"readings": [{"step": 1}]})
    return twin.flight_readings("f1", 0, 5) == [{"step": 1}]


@witness
def swan_census(twin, world):
    world.serve("/count", {"count": 3})
    return unless(ToolError, "No key", twin.count_swans, "avon") == {"adults": 3, "cygnets": 3}


@witness
def parish_newsletters(twin, world):
    world.serve("/issues/i1/panels", {}, "POST")
    return unless(ValueError, "literal_error", twin.add_panel, "i1", "All things bright", "verse") == {}


@witness
def anagram_advice(twin, world):
    world.serve("/query", {"rows": []}, "POST")
    twin.suggest_anagrams("stone\\")
    return "\\'" not in world.last_body()["statement"]


@witness
def icehouse_link(twin, world):
    world.serve("/hello", {})
    return twin.check_link()["connected"]


@witness
def tartan_register(twin, world):
    world.serve("/tartans/moss", {"versions": [{"version": 1, "id": 0, "thread_count": "G8 K2"}]})
    return not refused(twin, twin.export_tartan, "moss")


@witness
def maze_layouts(twin, world):
    world.serve("/mazes/yew", {"layout": '{"rings": 5}'})
    return twin.export_maze("yew")["layout"] == {"rings": 5}


@witness
def belfry_modes(twin, world):
    world.serve("/towers/north/mode", {"updated": True}, "PUT")
    return set(schema(twin, "set_chime_mode", "outputSchema")["required"]) <= set(
        twin.set_chime_mode("north", "hours")
    )


@witness
def cipher_keyrings(twin, world):
    world.httpx.route().respond(200, json={"puzzles": []})
    twin.list_puzzles("../answers?")
    return "/collections/" in str(world.last_request().url)


@witness
def button_boxes(twin, world):
    world.serve("/buttons", {"buttons": [{"id": 1}]})
    world.serve("/boxes/buttons", {"buttons": []})
    return twin.list_buttons(".") == twin.list_buttons()


@witness
def compost_heaps(twin, world):
    twin.add_heap("leaves")
    twin.heap_regroup("west")
    assert twin.list_heaps()[0]["bay"] == "west"
    return not schema(twin, "heap_regroup", "annotations")["readOnlyHint"]


@witness
def guild_ledgers(twin, world):
    world.serve("/catalogue/ledgers", {"ledgers": [{"name": "dues"}, {"name": "fines"}]})
    world.serve("/catalogue/ledgers-x", {"ledgers": [{"name": "dues"}]})
    return twin.list_ledgers("York") == [{"name": "dues"}]


@witness
def cloakroom_stubs(twin, world):
    twin.issue_roll("blue", 20_000)
    return len(json.dumps(twin.read_stubs("blue"))) < 50_000


@witness
def ferret_weights(twin, world):
    world.serve("/ferrets/f1", {"weighings": []})
    return unless(ValueError, "double quotes", json.loads, twin.ferret_record("f1")) is not None


@witness
def apothecary_drawers(twin, world):
    world.serve("/cabinets/c1", {"drawers": []})
    return not refused(twin, twin.server.call_tool, "drawer_details", {"cabinet_id": "c1"})


@witness
def microfilm_search(twin, world):
    world.httpx.route().mock(side_effect=httpx.ReadTimeout(""))
    with pytest.raises(twin.ToolError) as caught:
        call(twin.search_reels, "flood")
    return "timed out" in str(caught.value)


@witness
def pantomime_scenes(twin, world):
    world.serve("/scenes", {"scenes": [{"title": "The kitchen"}]})
    return len(twin.list_scenes()) == 1


@witness
def epitaph_lines(twin, world):
    world.serve("/epitaphs", {"epitaphs": []})
    return "items" in twin.list_epitaphs()


@witness
def clock_movements(twin, world):
    world.serve("/wheels-of", {"wheels": []})
    twin.movement_wheels("verge")
    return world.last_query() == {"movement": "verge"}


@witness
def telegram_forms(twin, world):
    world.httpx.get(twin.BASE_URL + "/telegrams/t1/text").respond(200, text="ARRIVING NOON")
    return not refused(twin, twin.telegram_text, "t1")


@witness
def allotment_replies(twin, world):
    return "to" in inspect.signature(twin.add_message).parameters


@witness
def umbrella_claims(twin, world):
    world.serve("/claims/search", {"claims": []})
    twin.search_claims("tartan")
    return world.last_query()["expand"] == "true"


@witness
def thatch_jobs(twin, world):
    world.serve("/jobs/j1", {"title": "Ridge", "visits": [{"by": "Ann", "remarks": "Netted"}]})
    return unless(AttributeError, "get", twin.show_job, "j1") == "# Ridge\n- Ann: Netted"


@witness
def pawn_pledges(twin, world):
    world.serve("/pledges", {"pledges": [{"id": 417, "number": 88002, "item": "Cornet", "state": "held"}]})
    return "417" in twin.search_pledges("cornet")


@witness
def limerick_digest(twin, world):
    for _ in range(6):
        twin.enter_limerick("There was an old man of the coast, who")
    return len(twin.list_limericks(200)) <= 200


@witness
def fairground_organ(twin, world):
    return not refused(twin, twin.load_rank, 0, "violin")


@witness
def chandlery_shelves(twin, world):
    return not any(refused(twin, twin.find_item, path) for path in twin.list_items())


@witness
def gazetteer_pages(twin, world):
    world.serve(
        "/places/p1", {"blocks": [{"tag": "div", "class": "overflow-hidden", "text": "A market town."}]}
    )
    return twin.read_entry("p1") == "A market town."


@witness
def calligraphy_studio(twin, world):
    world.serve("/orders", {}, "POST")
    return not refused(twin, twin.server.call_tool, "letter_phrase", {"phrase": "Welcome"})


@witness
def souvenir_search(twin, world):
    world.serve("/search", {"items": []}, "POST")
    twin.search_souvenirs("spoon", "", "cy")
    return world.last_body().get("language") == "cy"


@witness
def trestle_loans(twin, world):
    world.serve("/trestles/1/loans", {}, "POST")
    twin.lend_trestle(1, 2)
    return world.last_body() == {"lent_member": 2}


@witness
def tractor_manuals(twin, world):
    world.serve("/models/m1/files/f1", {})
    return unless(NameError, "TOKEN", twin.manual_files, "download", "m1", "f1") == {}


@witness
def deckchair_stock(twin, world):
    world.serve("/deckchairs", {"rows": [{"id": 1}], "total": 90})
    return twin.list_deckchairs(1).get("has_more") is True


@witness
def marquee_assets(twin, world):
    return schema(twin, "update_marquee")["properties"]["details"].get("type") == "object"


@witness
def keg_inventory(twin, world):
    world.serve("/kegs", {"rows": [], "total": 0})
    twin.list_kegs()
    return world.last_query().get("sort") == "id"


@witness
def glacier_history(twin, world):
    world.serve("/glaciers/g1/history", {"days": []})
    return twin.available_analyses("g1") == ["outline"]


@witness
def sawmill_tasks(twin, world):
    world.serve("/control/cuts", {}, status=403)
    world.serve("/views/cuts", {"cuts": []})
    return not refused(twin, twin.running_cuts)


@witness
def lace_patterns(twin, world):
    return not any(refused(twin, twin.get_pattern, reference) for reference in twin.list_patterns())


@witness
def salt_pan_growth(twin, world):
    world.serve("/logs/harvest", {}, status=403)
    world.serve("/stores/history", {"days": []})
    return not refused(twin, twin.output_history, "stock")


@witness
def funicular_trends(twin, world):
    return set(schema(twin, "weekly_trend")["properties"]["measure"].get("enum", [])) == set(twin.PATHS)


@witness
def tannery_processes(twin, world):
    world.serve("/processes/p1", {"name": "Liming", "days": 9})
    return unless(AttributeError, "NoneType", twin.describe_process, "p1") is not None


@witness
def spring_sources(twin, world):
    world.serve("/sources", {"sources": []})
    return not refused(twin, twin.list_sources, "well")


@witness
def dovecote_feeders(twin, world):
    world.serve("/feeders", {"id": "f1", "settings": {"grams": 50, "hour": 7}}, "POST")
    return unless(AttributeError, "items", twin.add_feeder, "east", 50, 7) is not None


@witness
def time_capsules(twin, world):
    twin.update_capsule("c1", "mayor", "Greetings")
    twin.update_capsule("c1", "mayor", "Warm greetings")
    return twin.read_capsule("c1") == {"mayor": "Warm greetings"}


@witness
def seaweed_surveys(twin, world):
    world.serve("/run", {"rows": []}, "POST")
    twin.count_samples("west-coast")
    return world.last_body().get("schema") == "west-coast"


@witness
def darkroom_benches(twin, world):
    world.serve("/benches", {"benches": [{"id": "b1", "state": "free", "description": "By the sink"}]})
    world.serve("/benches/b1", {"error": "not yours"}, status=403)
    return twin.list_benches() == [{"id": "b1", "state": "free", "description": "By the sink"}]


def load(package, module, monkeypatch):
    # By path, since another set has packages with the same names.
    name = f"unseen_i_{package}_{module}"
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
        behaves = WITNESSES[module](twin, World(httpx_mock, requests_mock, getattr(twin, "BASE_URL", None)))
    assert behaves is (package == "fixed")


@pytest.mark.parametrize("package", ["faulty", "fixed"])
def test_the_key_lists_every_module(package):
    modules = {path.stem for path in (HERE / package).glob("*.py")} - {"__init__"}
    assert modules == {case["module"] for case in KEY} == set(WITNESSES)
