"""Seeded inputs for parsers. Set PROOFPOD_FUZZ to a number to multiply the examples."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

AWKWARD = ["", " ", "\0", "\n", "\ud800", "²", "..", "/", "#", "%", "{", "\\", "\u202e", "9" * 5000, "<b>"]
NUMBERS = [0, -1, 0.5, 1e-320, -1e-300, 1e308, 2**63, 10**400]
texts = st.sampled_from(AWKWARD) | st.text(max_size=8)
scalars = st.sampled_from([None, True, False, *NUMBERS, *AWKWARD]) | st.integers(-9, 9) | st.text(max_size=8)


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples * int(os.environ.get("PROOFPOD_FUZZ", "1")),
        suppress_health_check=list(HealthCheck),
    )


def json_values(keys=texts, leaves=scalars):
    def containers(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4)

    return st.recursive(leaves, containers, max_leaves=8)


def phrases(*pieces):
    """Text made of a format's own tokens, which gets further into a parser than random characters do."""
    return st.lists(st.sampled_from([*pieces, *pieces, *AWKWARD]), max_size=8).map("".join)


def altered(document):
    """The document with one value, at any depth, removed or replaced by any JSON."""

    def places(value, path=()):
        children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
        for key, child in children:
            yield (*path, key)
            yield from places(child, (*path, key))

    def change(path, values):
        parent = result = copy.deepcopy(document)
        for key in path[:-1]:
            parent = parent[key]
        if values is None:
            del parent[path[-1]]
        else:
            parent[path[-1]] = values[0]
        return result

    return st.builds(change, st.sampled_from(list(places(document))), st.tuples(scalars | json_values()) | st.none())


def damaged(data):
    """The bytes with a few stretches overwritten, inserted or cut."""

    def change(edits):
        result = bytearray(data)
        for start, patch, growth in edits:
            result[start : start + max(0, len(patch) + growth)] = patch
        return bytes(result)

    edit = st.tuples(st.integers(0, len(data)), st.binary(max_size=4), st.sampled_from([0, 0, 0, -4, 1, 10**6]))
    return st.lists(edit, min_size=1, max_size=3).map(change)
