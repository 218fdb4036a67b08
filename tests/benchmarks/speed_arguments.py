"""Examples a second under `@given`, on published tool schemas, beside two other generators.

Schemathesis pins an older jsonschema-rs than needle does, but its generator runs on the newer one:

    pip install "schemathesis>=4.32" && pip install -e .
"""

import time
from collections.abc import Iterator

import jsonschema_rs
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis_jsonschema import from_schema
from measure import Ratio, corpus_schemas

from pytest_needle import arguments

EXAMPLES = 100
EVERY = 9


def ours(schema):
    return arguments({"name": "tool", "parameters": schema})


def schemathesis(schema):
    from schemathesis.generation.jsonschema.builder import build

    return build(schema, draft=jsonschema_rs.Draft202012, formats={})


def run(make, schema):
    """Return the number of examples, and the CPU seconds for building the strategy and drawing them."""
    examples = []
    start = time.process_time()

    @seed(0)
    @settings(
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(make(schema))
    def test(example):
        examples.append(example)

    test()
    return len(examples), time.process_time() - start


def ratios() -> Iterator[Ratio]:
    schemas = corpus_schemas()[::EVERY]
    if not schemas:
        return
    generators = (ours, from_schema, schemathesis)
    for make in generators:
        run(make, schemas[0])  # Imports and Unicode tables are paid for once, outside the measurement.
    runs = [[run(make, schema) for make in generators] for schema in schemas]
    mine, plain, peer = (
        sum(n for n, _ in each) / sum(s for _, s in each) for each in zip(*runs, strict=True)
    )
    yield Ratio("arguments() against from_schema", mine, plain, "examples a second", "at least 5")
    yield Ratio("arguments() against Schemathesis", mine, peer, "examples a second", "at least 1.5")
