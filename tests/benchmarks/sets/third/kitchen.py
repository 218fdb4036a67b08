"""A cooking assistant."""

import random
import re
from collections import Counter
from fractions import Fraction
from typing import Literal

from needle import Field, ToolError, tool

RECIPES = {
    "pancakes": {
        "serves": 4,
        "minutes": 20,
        "diet": "vegetarian",
        "ingredients": [("flour", 200, "g"), ("milk", 300, "ml"), ("egg", 2, "piece")],
    },
    "lentil soup": {
        "serves": 6,
        "minutes": 45,
        "diet": "vegan",
        "ingredients": [("lentils", 400, "g"), ("onion", 1, "piece"), ("stock", 1500, "ml")],
    },
    "tomato pasta": {
        "serves": 2,
        "minutes": 25,
        "diet": "vegan",
        "ingredients": [("pasta", 200, "g"), ("tomato", 5, "piece"), ("salt", None, "to taste")],
    },
    "mushroom risotto": {
        "serves": 4,
        "minutes": 40,
        "diet": "vegetarian",
        "ingredients": [("rice", 320, "g"), ("mushroom", 250, "g"), ("stock", 1000, "ml")],
    },
    "chicken curry": {
        "serves": 4,
        "minutes": 55,
        "diet": "meat",
        "ingredients": [("chicken", 600, "g"), ("onion", 2, "piece"), ("rice", 300, "g")],
    },
}
GAS_MARKS = {1: 140, 2: 150, 3: 170, 4: 180, 5: 190, 6: 200, 7: 220, 8: 230, 9: 240}
MILLILITRES = {"ml": 1, "tsp": 5, "tbsp": 15, "cup": 240}
GRAMS = {"g": 1, "oz": 28.35, "lb": 453.6}
DENSITY = {"flour": 0.53, "milk": 1.03, "rice": 0.85, "sugar": 0.85, "stock": 1.0}
ROASTING = {"chicken": (45, 20), "beef": (40, 20), "lamb": (50, 20), "pork": (60, 30)}
STAPLES = {name for recipe in RECIPES.values() for name, _, _ in recipe["ingredients"]} | {"sugar"}


def _recipe(name):
    key = name.strip().lower()
    if key not in RECIPES:
        raise ToolError(f"No recipe called {name!r}. Try one of: {', '.join(RECIPES)}.")
    return RECIPES[key]


@tool
def list_recipes(diet: Literal["vegan", "vegetarian", "meat"] | None = None) -> list[str]:
    """List the recipes in the book, optionally for one diet."""
    return [name for name, recipe in RECIPES.items() if diet in (None, recipe["diet"])]


@tool
def gas_mark_for(celsius: int) -> str:
    """Give the gas mark that reaches an oven temperature."""
    mark = next(mark for mark, heat in GAS_MARKS.items() if heat >= celsius)
    return f"Use gas mark {mark}."


@tool
def ingredient_sentence(items: list[str]) -> str:
    """Join ingredients into a sentence, such as 'flour, milk and eggs'."""
    *first, last = items
    return f"You will need {', '.join(first)} and {last}." if first else f"You will need {last}."


@tool
def scale_recipe(name: str, servings: int = Field(ge=1, le=100)) -> str:
    """Rewrite a recipe's ingredient list for another number of servings."""
    recipe = _recipe(name)
    factor = servings / recipe["serves"]
    return "\n".join(f"- {item}: {amount * factor:g} {unit}" for item, amount, unit in recipe["ingredients"])


@tool
def convert_measure(ingredient: str, unit: str, to: str, amount: float = Field(gt=0, le=10000)) -> str:
    """Convert between kitchen measures, by weight or by volume.

    Args:
        ingredient: What is being measured, e.g. flour.
        unit: The unit that the amount is in.
        to: The unit wanted.
        amount: How much there is.
    """
    if ingredient not in STAPLES:
        raise ToolError(f"I don't know the ingredient {ingredient!r}.")
    sizes = MILLILITRES | GRAMS
    if unit not in sizes or to not in sizes:
        raise ToolError(f"Units are: {', '.join(sizes)}.")
    base = amount * sizes[unit]
    if unit in MILLILITRES and to in GRAMS:
        base *= DENSITY[ingredient]
    elif unit in GRAMS and to in MILLILITRES:
        base /= DENSITY.get(ingredient, 1.0)
    return f"{base / sizes[to]:.1f} {to}"


@tool
def plan_dinners(diet: str, days: int = Field(7, ge=1, le=14), max_minutes: int = 60) -> list[str]:
    """Plan dinners for some days, never the same dish two nights running."""
    if diet not in {recipe["diet"] for recipe in RECIPES.values()}:
        raise ToolError("The diet must be vegan, vegetarian or meat.")
    options = [n for n, r in RECIPES.items() if r["diet"] == diet and r["minutes"] <= max_minutes]
    if not options:
        raise ToolError("Nothing can be cooked that quickly.")
    plan = []
    while len(plan) < days:
        dish = random.choice(options)
        if not plan or dish != plan[-1]:
            plan.append(dish)
    return plan


@tool
def surprise_me(avoid: list[str] = Field(default_factory=list)) -> str:
    """Pick a dinner at random, leaving out any with the given ingredients."""
    options = [n for n, r in RECIPES.items() if not any(item in avoid for item, _, _ in r["ingredients"])]
    try:
        return f"How about {random.choice(options)}?"
    except IndexError:
        raise ValueError("That rules out every recipe in the book.") from None


@tool
def roasting_time(meat: str, kilos: float = Field(ge=0.2, le=12)) -> str:
    """Say how long to roast a joint."""
    try:
        per_kilo, extra = ROASTING[meat.lower()]
    except KeyError:
        raise KeyError(f"No timings for {meat!r}; choose from {sorted(ROASTING)}")
    hours, minutes = divmod(round(per_kilo * kilos + extra), 60)
    return f"Roast for {hours} h {minutes} min."


@tool
def read_amount(text: str) -> float:
    """Read a cook's amount, such as '1 1/2' or '3/4', as a decimal."""
    if not re.fullmatch(r"[0-9]{1,4}|([0-9]{1,4} )?[0-9]{1,3}/[0-9]{1,3}", text.strip()):
        raise ValueError("Write a whole number, a fraction, or both.")
    try:
        return float(sum(map(Fraction, text.split())))
    except ZeroDivisionError as error:
        raise ValueError("The bottom of a fraction cannot be zero.") from error


def _needs(names):
    for name in names:
        for item, amount, unit in _recipe(name)["ingredients"]:
            if amount is not None:
                yield f"{item} ({unit})", amount


@tool
def shopping_list(recipes: list[str]) -> dict[str, int]:
    """Add up what to buy for several recipes."""
    totals = Counter()
    for item, amount in _needs(recipes):
        totals[item] += amount
    return dict(totals)
