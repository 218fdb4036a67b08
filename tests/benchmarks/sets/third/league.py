"""Running a five-a-side league."""

import itertools
import random
import re
from typing import Literal

from needle import Field, tool

from ._wrappers import enveloped, logged, require

teams = {"Rovers": ["Ana", "Bo"], "United": ["Cy", "Di"], "Wanderers": ["Eli"]}
matches = {}
_numbers = itertools.count(1)


def _team(name):
    require(name in teams, f"No team is called {name!r}. Teams: {', '.join(list(teams)[:10])}")
    return teams[name]


def _match(match_id):
    require(match_id in matches, f"There is no match {match_id}.")
    return matches[match_id]


@tool
@enveloped
def enter_team(name: str, players: list[str] = Field(default_factory=list)):
    """Enter a team in the league."""
    require(name.strip(), "A team needs a name.")
    require(name not in teams, "That name is taken.")
    teams[name] = list(players)
    return {"team": name}


@tool
@logged
def withdraw_team(team: str) -> str:
    """Take a team out of the league."""
    _team(team)
    del teams[team]
    return f"{team} have withdrawn."


@tool
@logged
def schedule_match(home: str, away: str) -> str:
    """Add a fixture between two teams."""
    _team(home)
    _team(away)
    require(home != away, "A team cannot play itself.")
    number = next(_numbers)
    matches[number] = {"home": home, "away": away, "score": None}
    return f"Match {number} is {home} v {away}."


@tool
@enveloped
def report_score(match_id: int, score: str):
    """Record a final score, written like 3-1."""
    match = _match(match_id)
    goals = re.fullmatch(r"([0-9]{1,2}) ?[-:] ?([0-9]{1,2})", score)
    require(goals, "Write the score like 3-1.")
    match["score"] = int(goals[1]), int(goals[2])
    return {"match_id": match_id, "score": match["score"]}


@tool
@logged
def league_table() -> list[dict]:
    """Show the standings."""
    points = dict.fromkeys(teams, 0)
    for match in matches.values():
        if match["score"] is None:
            continue
        home, away = match["score"]
        points[match["home"]] += 3 if home > away else home == away
        points[match["away"]] += 3 if away > home else home == away
    return [{"team": team, "points": points[team]} for team in sorted(points, key=points.get, reverse=True)]


@tool
@logged
def match_headline(match_id: int) -> str:
    """Write a headline for a match."""
    match = _match(match_id)
    if match["score"] is None:
        return f"{match['home']} to face {match['away']}"
    home, away = match["score"]
    if home > away:
        winner, loser = match["home"], match["away"]
    elif away > home:
        winner, loser = match["away"], match["home"]
    return f"{winner} beat {loser} {max(home, away)}-{min(home, away)}"


@tool
@enveloped
def goals_scored(team: str):
    """Count a team's goals this season."""
    _team(team)
    total = 0
    for match in matches.values():
        for side, name in enumerate((match["home"], match["away"])):
            if name == team:
                total += match["score"][side]
    return {"team": team, "goals": total}


@tool
@logged
def raffle_winners(tickets: list[str], prizes: int = 3) -> list[str]:
    """Draw the half-time raffle."""
    return random.sample(tickets, prizes)


@tool
@logged
def cup_draw(
    entrants: list[str], kind: Literal["knockout", "round_robin", "swiss"] = "knockout"
) -> list[list[str]]:
    """Draw the opening fixtures of a cup."""
    require(4 <= len(entrants) <= 32, "A cup takes 4 to 32 entrants.")
    require(len(set(entrants)) == len(entrants), "An entrant is listed twice.")
    if kind == "round_robin":
        return [list(pair) for pair in itertools.combinations(entrants, 2)]
    order = sorted(entrants) if kind == "swiss" else random.sample(entrants, len(entrants))
    return [[order[n], order[n + 1]] for n in range(0, len(order), 2)]


@tool
@enveloped
def team_sheet(team: str, captain: str | None = None, numbered: bool = False):
    """Write a team sheet, with the captain first."""
    players = list(_team(team))
    if captain is not None:
        require(captain in players, f"The captain must be one of {players}.")
        players = [captain] + [player for player in players if player != captain]
        if numbered:
            return [number + ". " + player for number, player in enumerate(players, 1)]
    return [f"{number}. {player}" for number, player in enumerate(players, 1)] if numbered else players


@tool
@logged
def suspension_length(offence: str, previous: int = Field(0, ge=0, le=20)) -> int:
    """Give the number of matches that a player is banned for."""
    bans = {"second yellow": 1, "foul play": 2, "abuse": 3, "violence": 5}
    require(offence.lower() in bans, f"The offences are {', '.join(bans)}.")
    ban = bans[offence.lower()]
    if previous >= 2:
        return ban * 1.5
    return ban + previous


@tool
@logged
def title_odds(
    lead: int = Field(ge=-30, le=30),
    games_left: int = Field(ge=0, le=20),
    trials: int = Field(200, ge=1, le=3000),
) -> float:
    """Estimate by simulation the chance of staying ahead of a rival."""
    outcomes = (0, 1, 3)
    wins = sum(
        lead + sum(random.choices(outcomes, k=games_left)) > sum(random.choices(outcomes, k=games_left))
        for _ in range(trials)
    )
    return wins / trials
