"""Each limit in docs/limits.md is tried under a cap on memory and processor time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.limits.attempts import ATTEMPTS

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def capped():
    command = [sys.executable, "-m", "tests.limits.capped"]
    # Otherwise each thread reserves 64 MiB of addresses, which count against the cap.
    env = {**os.environ, "MALLOC_ARENA_MAX": "1"}
    with subprocess.Popen(
        command, cwd=ROOT, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as runner:

        def capped(name):
            print(name, file=runner.stdin, flush=True)
            return json.loads(runner.stdout.readline())

        yield capped


@pytest.mark.slow
@pytest.mark.parametrize("name", ATTEMPTS)
def test_the_limit_holds_and_is_named(capped, name):
    assert ATTEMPTS[name].says in capped(name)


def test_the_page_states_each_limit_that_is_tried_and_has_no_row_that_is_not():
    lines = [line for line in (ROOT / "docs/limits.md").read_text().splitlines() if line.startswith("| ")]
    stated = dict(line[2:].split(" | ")[:2] for line in lines[1:])
    assert stated.keys() == {attempt.row for attempt in ATTEMPTS.values()}
    assert [name for name, attempt in ATTEMPTS.items() if attempt.figure not in stated[attempt.row]] == []
