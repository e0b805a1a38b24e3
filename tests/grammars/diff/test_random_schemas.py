"""Every proof is tried against a pool of small values, which is rich enough to refute nearly any wrong one."""

import copy
from itertools import product
from random import Random

import jsonschema_rs

from formwork.constraint import Constraint
from formwork.grammars.diff import diff_constraints

SCALARS = [None, True, False, 0, 1, 2, 3, -1, 6, 0.5, 1.5, "", "a", "b", "ab", "ba", "abc"]
MEMBERS = [None, 1, 2, 0.5, "a", "ab", [], [1], {}, {"a": 1}]
ABSENT = object()
POOL = [
    *SCALARS,
    *([each] for each in SCALARS),
    *(list(items) for count in (0, 1, 2) for items in product(MEMBERS, repeat=count)),
    *(list(items) for items in product([1, 2, "a", None], repeat=3)),
    *(
        {name: value for name, value in zip(("a", "b", "ab"), values, strict=True) if value is not ABSENT}
        for values in product([ABSENT, *MEMBERS], [ABSENT, *MEMBERS], [ABSENT, 1, "a"])
    ),
]


def keyword(random, depth):
    def sub():
        return random.choice([True, False]) if random.random() < 0.1 else schema(random, depth - 1)

    def member():
        return {"$ref": "#"} if random.random() < 0.1 else sub()

    types = ["null", "boolean", "integer", "number", "string", "array", "object"]
    plain = [
        lambda: {"type": random.sample(types, random.randint(1, 3))},
        lambda: {"enum": random.sample(SCALARS + MEMBERS[6:], random.randint(1, 4))},
        lambda: {random.choice(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): random.randint(0, 3)},
        lambda: {"multipleOf": random.choice([0.5, 1, 2, 3])},
        lambda: {
            random.choice(["min", "max"]) + random.choice(["Length", "Items", "Properties"]): random.randint(0, 2)
        },
        lambda: {"pattern": random.choice(["^a", "b$", "^[ab]*$", "^.$"])},
        lambda: {"required": random.sample(["a", "b"], random.randint(1, 2))},
        lambda: {"uniqueItems": True},
        lambda: {"dependentRequired": {"a": ["b"]}},
    ]
    nested = [
        lambda: {"properties": {name: member() for name in random.sample(["a", "b"], random.randint(1, 2))}},
        lambda: {"patternProperties": {random.choice(["^a", "b$"]): member()}},
        lambda: {random.choice(["additionalProperties", "items"]): member()},
        lambda: {random.choice(["propertyNames", "not", "unevaluatedProperties", "unevaluatedItems"]): sub()},
        lambda: {"prefixItems": [member() for _ in range(random.randint(1, 2))]},
        lambda: {"contains": sub(), random.choice(["minContains", "maxContains"]): random.randint(0, 2)},
        lambda: {random.choice(["allOf", "anyOf", "oneOf"]): [sub() for _ in range(random.randint(2, 3))]},
        lambda: {"if": sub(), "then": sub(), "else": sub()},
    ]
    return random.choice(plain + nested * 2 * (depth > 0))()


def schema(random, depth):
    return {key: value for _ in range(random.randint(1, 3)) for key, value in keyword(random, depth).items()}


def pair(seed):
    random = Random(seed)
    old = schema(random, 2) | random.choice([{}, {"type": "object"}, {"type": "array"}])
    new = copy.deepcopy(old) if random.random() < 0.7 else {"type": old.get("type", "object")}
    return old, new | keyword(random, 2)


def verdicts(seed):
    old, new = pair(seed)
    result = diff_constraints(Constraint.from_schema(old), Constraint.from_schema(new))
    for direction, writer, reader in ((result, new, old), (result.reverse, old, new)):
        writes, reads = (jsonschema_rs.validator_for(each).is_valid for each in (writer, reader))
        if direction.breaking:
            assert writes(direction.witness) and not reads(direction.witness), seed
            assert result.changes, seed
        elif direction.breaking is False:
            assert not [value for value in POOL if writes(value) and not reads(value)], seed
        yield direction.breaking


def test_no_verdict_is_wrong_and_few_are_missing():
    found = [verdict for seed in range(200) for verdict in verdicts(seed)]
    assert min(found.count(True), found.count(False)) > 80
    assert found.count(None) < 8
