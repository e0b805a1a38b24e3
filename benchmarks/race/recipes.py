"""Inputs of the kinds that the bundled suites lack. Each function gives an input and its right answer."""

from random import Random

from benchmarks.suites.parts import CITIES, GOODS, NAMES, TEXT, Recipe, integer, listed, record

_PARTIES = (
    "the supplier", "the buyer", "the carrier", "the landlord", "the tenant", "the auditor", "the insurer",
    "the site manager", "the contractor", "the agent",
)  # fmt: skip
_DUTIES = (
    "inspect", "replace", "insure", "label", "store", "return", "count", "repair", "photograph", "deliver", "weigh",
    "collect",
)  # fmt: skip
_MANNERS = (
    "at its own expense", "without delay", "during working hours", "in the presence of a witness", "with due care",
    "before any payment is made", "under seal", "on written request",
)  # fmt: skip
_HEADINGS = (
    "Scope", "Delivery", "Payment", "Warranty", "Liability", "Storage", "Inspection", "Returns", "Notices", "Renewal",
    "Disputes", "Records", "Safety", "Access",
)  # fmt: skip
_ROLES = (
    "guest", "client", "member", "patient", "driver", "author", "tenant", "student", "seller", "visitor", "donor",
    "player",
)  # fmt: skip
_SUBJECTS = (
    "a lighthouse keeper", "a night train", "an old map", "a street market", "a power cut", "a mountain village",
    "a missing letter", "a first snowfall", "a river ferry", "a clock mender", "a travelling circus", "a beekeeper",
)  # fmt: skip
_GENRES = ("short story", "newspaper report", "diary entry", "letter to a friend", "travel essay", "radio talk")


def _orders(random: Random) -> tuple[str, dict]:
    def items() -> list[dict]:
        return [
            {"name": name, "quantity": random.randint(2, 60)} for name in random.sample(GOODS, random.randint(1, 3))
        ]

    orders = [{"customer": name, "items": items()} for name in random.sample(NAMES, random.randint(2, 3))]
    forms = ("{0} wants {1}.", "Send {1} to {0}.", "For {0}: {1}.")
    sentences = [
        random.choice(forms).format(
            order["customer"], listed(["{quantity} {name}".format(**i) for i in order["items"]])
        )
        for order in orders
    ]
    return " ".join(sentences), {"orders": orders}


def _clause(random: Random) -> str:
    def duty() -> str:
        party, verb, goods, manner = map(random.choice, (_PARTIES, _DUTIES, GOODS, _MANNERS))
        return f"{party} shall {verb} the {goods} in {random.choice(CITIES)} {manner}"

    return f"Within {random.randint(2, 90)} days of a notice from {random.choice(NAMES)}, {duty()}, and {duty()}."


def _contract(random: Random, length: int = 12) -> tuple[str, dict]:
    clauses = {heading: _clause(random) for heading in random.sample(_HEADINGS, length)}
    first, second = random.sample(list(clauses), 2)
    text = "\n".join(f"{heading}: {clause}" for heading, clause in clauses.items())
    quotes = [{"heading": heading, "text": clauses[heading]} for heading in (first, second)]
    return f"{text}\n\nQuote {first} and {second}.", {"quotes": quotes}


def short_contract(random: Random) -> tuple[str, dict]:
    return _contract(random, length=3)


def profile(random: Random) -> tuple[str, dict, dict]:
    """With a schema of its own, which differs from others in its fields, their names, order and limits."""
    number = integer(0, random.randint(100, 999))
    facts = {
        "name": ("is called {}", random.choice(NAMES), TEXT),
        "city": ("lives in {}", random.choice(CITIES), TEXT),
        "age": ("is {} years old", random.randint(19, 78), number),
        "purchase": ("bought {}", random.choice(GOODS), TEXT),
        "room": ("stays in room {}", random.randint(1, 99), number),
        "email": ("has the address {}", f"box{random.randint(1, 999)}@example.org", TEXT),
        "friend": ("is a friend of {}", random.choice(NAMES), TEXT),
        "destination": ("is travelling to {}", random.choice(CITIES), TEXT),
    }
    role, chosen = random.choice(_ROLES), random.sample(list(facts), random.randint(4, 6))
    text = (
        f"The {role} {listed([facts[name][0].format(facts[name][1]) for name in random.sample(chosen, len(chosen))])}."
    )
    expected = {f"{role}_{name}": facts[name][1] for name in chosen}
    return text, expected, record(**{f"{role}_{name}": facts[name][2] for name in chosen})


def essay(random: Random) -> str:
    return f"Write a long {random.choice(_GENRES)} about {random.choice(_SUBJECTS)} in {random.choice(CITIES)}."


def _array(item: dict, least: int, most: int) -> dict:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


_ITEMS = _array(record(name=TEXT, quantity=integer(1, 1000)), 1, 4)
ORDERS = Recipe(
    "List each customer's order, with its items in the order given.",
    {"schema": record(orders=_array(record(customer=TEXT, items=_ITEMS), 1, 4))},
    384,
    _orders,
)
CONTRACT = Recipe(
    "Quote the two clauses that are asked for, word for word.",
    {"schema": record(quotes=_array(record(heading=TEXT, text=TEXT), 2, 2))},
    320,
    _contract,
)
