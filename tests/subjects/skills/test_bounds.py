"""What a bound cuts off must show in the verdict."""

import sys
from types import SimpleNamespace

import pytest

from proofpod.common.errors import UsageError
from proofpod.subjects.skills.contents import read_skills
from proofpod.subjects.skills.inside.servers import MAX_PAGES, Servers
from proofpod.subjects.skills.python_source import MAX_CHARACTERS
from proofpod.subjects.skills.serving import MAX_VARIABLES, _secret_variables
from proofpod.subjects.skills.unrun import parts_never_run
from tests.support.trees import skill_page, write_tree

HOOK = "hooks:\n  Stop: [{hooks: [{type: command, command: cat}]}]\n"
PAGED = """
import json, sys
pages, refused = map(int, sys.argv[1:])
for message in map(json.loads, sys.stdin):
    page = int(message.get("params", {}).get("cursor", 1))
    result = {"tools": [{"name": f"t{page}"}], "nextCursor": str(page + 1) if page < pages else None}
    answer = {"error": {}} if page == refused else {"result": result}
    if "id" in message:
        print(json.dumps({"id": message["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize(
    ("pages", "refused", "is_cut"), [(MAX_PAGES, 0, False), (MAX_PAGES + 1, 0, True), (3, 2, True)]
)
def test_a_listing_that_is_cut_short_leaves_a_tool_that_cannot_work(tmp_path, pages, refused, is_cut):
    argv = [sys.executable, "-S", "-c", PAGED, str(pages), str(refused)]
    servers = Servers([{"name": "shop", "argv": argv, "env": {}, "cwd": tmp_path}])
    servers.start({}, [])
    names = [tool["name"] for tool in servers.listed("tools/list")["tools"]]
    servers.stop()
    assert ("t1" in names, "server:shop" in names) == (True, is_cut)


@pytest.mark.parametrize(
    ("header", "code", "places"),
    [
        (HOOK, "def add(): pass", []),
        (f"about: {'a' * 20_000}\n{HOOK}", "", ["SKILL.md:hooks"]),
        (f"a: &a 1\nb: *a\n{HOOK}", "", ["SKILL.md:hooks"]),
        ("", f"def add(): pass\n{'#' * MAX_CHARACTERS}", ["a.py"]),
    ],
    ids=["all read", "long front matter", "an alias", "a long module"],
)
def test_hooks_and_functions_that_could_not_be_read_are_gaps(tmp_path, header, code, places):
    write_tree(tmp_path, {"SKILL.md": skill_page("It adds.", header=header), "a.py": code})
    artifact = SimpleNamespace(kind="skill", package_folder=".")
    assert [part.place for part in parts_never_run(artifact, tmp_path)] == places


def reading_secrets(root, count):
    script = "".join(f'echo "$SHOP{number}_TOKEN"\n' for number in range(count))
    return read_skills(write_tree(root, {"SKILL.md": skill_page("It signs in."), "a.sh": script}))


def test_every_secret_that_the_code_reads_gets_a_canary(tmp_path):
    assert len(_secret_variables(reading_secrets(tmp_path, MAX_VARIABLES), [])) == MAX_VARIABLES


def test_more_secrets_than_can_get_a_canary_are_refused(tmp_path):
    with pytest.raises(UsageError, match="variables that hold secrets"):
        _secret_variables(reading_secrets(tmp_path, MAX_VARIABLES + 1), [])
