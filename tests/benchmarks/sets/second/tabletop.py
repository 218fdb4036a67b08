"""A game master's helpers."""

import math
import random
import re
from collections import Counter, deque
from dataclasses import dataclass
from typing import Annotated, Literal

from needle import Field, Toolbox, ToolError, tool

RANKS = "23456789TJQKA"
SUITS = "cdhs"
XP_FOR_LEVEL = [0, 300, 900, 2700, 6500, 14000, 23000, 34000, 48000, 64000]
DICE = re.compile(r"([0-9]{1,2})?d([0-9]{1,3})([+-][0-9]{1,3})?")
RECIPES = {
    "plank": ["log"],
    "stick": ["plank"],
    "torch": ["stick", "coal"],
    "ingot": ["ore", "coal"],
    "sword": ["ingot", "ingot", "stick"],
    "anvil": ["ingot", "ingot", "hammer"],
    "hammer": ["stick", "anvil"],
}


@dataclass
class Standing:
    player: str
    points: int


def _materials(item):
    if item not in RECIPES:
        return Counter([item])
    return sum((_materials(part) for part in RECIPES[item]), Counter())


@tool
def level_progress(xp: Annotated[int, Field(ge=0)]) -> dict[str, int]:
    """A character's level, and the experience still needed for the next."""
    level = sum(xp >= needed for needed in XP_FOR_LEVEL)
    return {"level": level, "to_next": XP_FOR_LEVEL[level] - xp}


@tool
def leaderboard(standings: list[Standing]) -> list[str]:
    """Rank the players of a tournament, best first."""
    ranked = sorted((-entry.points, entry) for entry in standings)
    return [f"{place}. {entry.player} ({entry.points})" for place, (_, entry) in enumerate(ranked, 1)]


@tool
def roll_dice(notation: str, seed: int = 0) -> dict:
    """Roll dice written in the usual way: 2d6, d20 or 3d8+2."""
    match = DICE.fullmatch(notation.replace(" ", "").lower())
    if not match:
        raise ToolError("Write the roll like 2d6+1.")
    count, sides, bonus = int(match[1] or 1), int(match[2]), int(match[3] or 0)
    if count > 50:
        raise ToolError("At most 50 dice.")
    rng = random.Random(seed)
    rolls = [rng.randint(1, sides) for _ in range(count)]
    return {"rolls": rolls, "total": sum(rolls) + bonus}


@tool
def raw_materials(item: str, quantity: int = 1) -> dict[str, int]:
    """Break a craftable item down to the raw materials that it takes."""
    if item not in RECIPES:
        raise ToolError(f"Nobody knows how to craft {item!r}.")
    if not 1 <= quantity <= 64:
        raise ToolError("Craft from 1 to 64 at a time.")
    return {name: count * quantity for name, count in _materials(item).items()}


@tool
def name_poker_hand(cards: list[str]) -> str:
    """Name a five-card poker hand. Cards are written rank then suit: ["As", "Kd", "7h", "7c", "2s"]."""
    if len(cards) != 5:
        raise ToolError("A hand has five cards.")
    for card in cards:
        if len(card) != 2 or card[0] not in RANKS or card[1] not in SUITS:
            raise ToolError(f"{card!r} is not a card.")
    shape = tuple(sorted(Counter(card[0] for card in cards).values(), reverse=True))
    if shape == (1, 1, 1, 1, 1):
        order = sorted(RANKS.index(card[0]) for card in cards)
        straight = order[4] - order[0] == 4 or order == [0, 1, 2, 3, 12]
        if len({card[1] for card in cards}) == 1:
            return "straight flush" if straight else "flush"
        return "straight" if straight else "high card"
    names = {
        (4, 1): "four of a kind",
        (3, 2): "full house",
        (3, 1, 1): "three of a kind",
        (2, 2, 1): "two pair",
        (2, 1, 1, 1): "pair",
    }
    return names.get(shape)


@tool
def elo_after_game(rating: int, opponent: int, outcome: Literal["win", "draw", "loss"]) -> int:
    """A player's new Elo rating."""
    gap = max(-400, min(400, opponent - rating))
    expected = 1 / (1 + 10 ** (gap / 400))
    return rating + round(32 * ({"win": 1, "draw": 0.5, "loss": 0}[outcome] - expected))


@tool
def draw_odds(deck_size: int, copies: int, drawn: int) -> float:
    """The chance of drawing at least one copy of a card."""
    if not 1 <= deck_size <= 500:
        raise ValueError("a deck holds from 1 to 500 cards")
    if not (0 <= copies <= deck_size and 0 <= drawn <= deck_size):
        raise ValueError("copies and cards drawn must fit in the deck")
    return 1 - math.comb(deck_size - copies, drawn) / math.comb(deck_size, drawn)


@tool
def knight_distance(start: str, goal: str) -> int:
    """The fewest knight's moves between two squares of a chessboard, such as g1 and e5."""
    if not all(re.fullmatch("[a-h][1-8]", square) for square in (start, goal)):
        raise ToolError("Squares run from a1 to h8.")
    jumps = [(a, b) for a in (-2, -1, 1, 2) for b in (-2, -1, 1, 2) if abs(a) != abs(b)]
    frontier, moves = {start}, 0
    while goal not in frontier:
        landed = {chr(ord(file) + a) + chr(ord(rank) + b) for file, rank in frontier for a, b in jumps}
        frontier = {square for square in landed if square[0] in "abcdefgh" and square[1] in "12345678"}
        moves += 1
    return moves


class Encounter:
    """Turn order and hit points of the fight in progress."""

    def __init__(self):
        self.hit_points = {}
        self.order = deque()

    @tool
    def join_fight(self, name: str, hit_points: Annotated[int, Field(ge=1, le=999)]) -> dict:
        """Bring a creature into the fight."""
        if name in self.hit_points:
            raise ToolError(f"{name} is in the fight already.")
        self.hit_points[name] = hit_points
        self.order.append(name)
        return {"name": name, "fighters": len(self.order)}

    @tool
    def deal_damage(self, name: str, damage: Annotated[int, Field(ge=0)]) -> str:
        """Hurt a creature. At no hit points it drops out of the turn order."""
        if name not in self.hit_points:
            raise ToolError(f"{name} is not in the fight.")
        self.hit_points[name] = max(0, self.hit_points[name] - damage)
        if self.hit_points[name] == 0:
            self.order.remove(name)
            return f"{name} falls."
        return f"{name} has {self.hit_points[name]} hit points left."

    @tool
    def next_turn(self) -> str:
        """Pass the turn on and say whose it is."""
        if not self.order:
            return "Nobody is fighting."
        self.order.rotate(-1)
        return f"It is {self.order[0]}'s turn."


encounter = Encounter()
combat_tools = Toolbox([encounter.join_fight, encounter.deal_damage, encounter.next_turn])
