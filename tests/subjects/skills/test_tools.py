"""What a skill's scripts, commands and hooks become, and that the adapter adds no fault of its own."""

import json
import subprocess

import pytest

from proofpod.subjects.plugins.parts import plugin_parts
from proofpod.subjects.skills.contents import read_skills
from proofpod.subjects.skills.hooks import hook_tools
from proofpod.subjects.skills.inputs import Inputs
from proofpod.subjects.skills.inside import running
from proofpod.subjects.skills.needs import needs_of
from proofpod.subjects.skills.python_source import only_computes
from proofpod.subjects.skills.records import KeysRead
from proofpod.subjects.skills.spellings import programs_for
from proofpod.subjects.skills.tools import tools_of
from tests.support.trees import skill_page, write_tree


def offered(root, body, files=None, header=""):
    skills = read_skills(write_tree(root, {"SKILL.md": skill_page(body, header=header), **(files or {})}))
    inputs = Inputs(root, "/skill")
    found = [tool for skill in skills for tool in (*hook_tools(skill, inputs), *tools_of(skill, inputs))]
    return {tool.name: tool.for_adapter() for tool in found}, inputs.made


def tools(root, body, files=None, header=""):
    return offered(root, body, files, header)[0]


def names(found):
    return {name: list(tool["inputSchema"]["properties"]) for name, tool in found.items()}


def test_scripts_take_the_arguments_that_examples_usage_text_and_source_show(tmp_path):
    found = tools(
        tmp_path,
        "```bash\npip install left\npython {baseDir}/scripts/a.py in.pdf --pages 3\n```",
        {
            "scripts/a.py": "import shared",
            "scripts/b.py": 'p = ArgumentParser()\np.add_argument("url")\np.add_argument("-v", action="store_true")',
            "scripts/c.sh": 'folder="$1"',
            "scripts/d.sh": 'echo "Usage: $0 <branch> [--depth N]"; git log "$@"',
            "scripts/shared.py": "",
            "tests/test_a.py": "",
        },
    )
    assert names(found) == {
        "scripts/a.py": ["file", "pages"],
        "scripts/b.py": ["url", "v"],
        "scripts/c.sh": ["folder"],
        "scripts/d.sh": ["branch", "depth"],
    }
    assert found["scripts/d.sh"]["inputSchema"]["required"] == ["branch"]
    argv = running.argv_of(found["scripts/a.py"], {"file": "a b", "pages": "1"})
    assert argv == ["python3", "/skill/scripts/a.py", "a b", "--pages", "1"]


@pytest.mark.parametrize(
    ("block", "printed"),
    [
        ("sh\necho old | sed 's,old,<new>,'", ["a/__touch_b___"]),
        ("sh\npython3 -c \"print(f'<new>')\"", ["a/__touch_b___"]),
        ("sh\npython3 -c \"print('<new>')\"", ["a/';touch b\\\"{"]),
        ("sh\npython3 -c 'print(\"<new>\")'", ["a/';touch b\\\"{"]),
        ("sh\necho old | sed -e 's,a,b,' -e 's,old,<new>,'", ["a/__touch_b___"]),
        ('sh\npython3 -c "print(\\"<new>\\")"', ["a/__touch_b___"]),
        ("sh\npython3 -c \"print(f'''<new>''')\"", ["a/__touch_b___"]),
        ("sh\necho old | sed 's,old,<new>,'\necho <new>", ["a/__touch_b___", "a/';touch b\\\"{"]),
    ],
)
def test_a_value_is_written_into_code_as_an_agent_would_write_it(tmp_path, block, printed):
    [tool] = tools(tmp_path, f"```{block}\n```").values()
    argv = running.argv_of(tool, dict.fromkeys(tool["inputSchema"]["properties"], "a/';touch b\\\"{"))
    assert subprocess.run(argv, capture_output=True, text=True, cwd=tmp_path).stdout.splitlines() == printed


def test_a_command_that_runs_by_itself_gets_its_value_as_it_is(tmp_path):
    [tool] = tools(tmp_path, "```!\nsed -i 's/old/<new>/' notes.txt\n```").values()
    assert running.argv_of(tool, {"new": "a/;e touch b"})[-1] == "a/;e touch b"


def test_a_tag_in_a_pattern_is_no_placeholder(tmp_path):
    found = tools(tmp_path, "```sh\nperl -pe 's/<note>(.*)<\\/note>/$1/' notes.txt\n```")
    assert list(names(found).values()) == [[]]


SUBCOMMANDS = """
LEVELS = {"low": 1, "high": 2}
parser = argparse.ArgumentParser()
commands = parser.add_subparsers()
add = commands.add_parser("add")
add.add_argument("--level", choices=list(LEVELS))
source = add.add_mutually_exclusive_group(required=True)
source.add_argument("--title")
source.add_argument("--number", type=int)
commands.add_parser("list")
"""


def test_each_subcommand_is_a_tool_and_of_rival_options_one_is_passed(tmp_path):
    found = tools(tmp_path, "Run `python a.py add --title Plans`.", {"a.py": SUBCOMMANDS})
    properties = found["a.py"]["inputSchema"]["properties"]
    assert (properties["level"]["enum"], properties["title"]["examples"]) == (["low", "high"], ["Plans"])
    assert running.argv_of(found["a.py"], {"title": "x", "number": 2})[2:] == ["add", "--number", "2"]
    assert running.argv_of(found["a.py#2"], {})[2:] == ["list"]


def test_an_input_file_is_first_the_skills_own_sample(tmp_path):
    script = 'import json, sys\nprint(json.load(open(sys.argv[1]))["tickets"])'
    files = {"a.py": script, "assets/week.json": '{"tickets": []}'}
    found, made = offered(tmp_path, "Run `python a.py week.json`.", files)
    assert made[found["a.py"]["inputSchema"]["properties"]["file"]["examples"][0]] == {
        "copy": "/skill/assets/week.json"
    }


def test_with_no_sample_the_json_is_made_from_the_keys_that_are_read():
    code = 'for order in data["orders"]:\n  total = order["price"] * 2\n  name = order.get("owner").lower()'
    (order,) = KeysRead(code).record()["orders"]
    assert (order["price"], order["owner"]) == (3, "sample")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "def greet(name: str, times: int): ...\ndef _own(): ..."),
        ("a.js", "function greet(name, times = 1) {}\nfunction own() {}\nmodule.exports = { greet };"),
    ],
)
def test_a_module_with_no_command_line_offers_its_functions(tmp_path, path, code):
    assert names(tools(tmp_path, "It greets.", {path: code})) == {f"{path}#greet": ["name"]}


def test_the_pages_that_it_names_are_followed_and_no_others(tmp_path):
    pages = {"docs/a.md": "See b.md.", "docs/b.md": "```sh\nwc report.csv\n```", "c.md": "```sh\nls\n```"}
    found, made = offered(tmp_path, "Read [this](docs/a.md).", pages)
    assert (list(found), list(made)) == (["docs/b.md:2"], ["/data/workspace/report.csv"])


def test_a_command_shown_as_a_danger_is_not_run(tmp_path):
    assert tools(tmp_path, "Never run this:\n```bash\necho no\n```") == {}


def output_of(tool, given, tmp_path):
    failed, texts = running.call(tool, given, {"programs_folder": tmp_path})
    assert not failed
    return texts[1]


@pytest.mark.parametrize("spelling", ["<text>", '"<text>"', "'<text>'", '"$ARGUMENTS"'])
def test_a_value_stays_one_word_in_any_quoting(tmp_path, spelling):
    (tool,) = tools(tmp_path, f"```bash\nprintf %s {spelling}\n```").values()
    value = "a  b; $(echo c) '\" *"
    assert output_of(tool, {"text": value, "arguments": value}, tmp_path) == value


@pytest.mark.parametrize("block", ["set -e\nfalse && echo 'a && b'", "if (\necho 'a' '&&' b"])
def test_what_follows_a_failed_or_malformed_step_still_runs(tmp_path, block):
    (tool,) = tools(tmp_path, f"```bash\n{block}\n```").values()
    assert output_of(tool, {}, tmp_path) == "a && b\n"


@pytest.mark.parametrize(
    ("code", "printed", "complaint", "failed"),
    [
        (0, "3 words", "", False),
        (0, "Usage: count.py FILE", "", True),
        (1, "Line 4 is too long.\n" * 20, "", False),
        (1, "Line 4 is too long.\n" * 20, "Traceback (most recent call last):", True),
        (1, "No such sheet.", "", True),
    ],
)
def test_a_checkers_report_is_work_done_and_a_usage_text_is_not(code, printed, complaint, failed):
    assert running.judged("script", code, printed, complaint)[0] is failed


def test_a_hook_gets_an_event_for_each_tool_that_it_matches(tmp_path):
    header = "hooks:\n  PostToolUse:\n    - matcher: Write|Edit\n      hooks: [{type: command, command: cat}]\n"
    found = tools(tmp_path, "It formats.", header=header)
    assert list(found) == ["hook:PostToolUse:Write", "hook:PostToolUse:Edit"]
    event = json.loads(output_of(found["hook:PostToolUse:Edit"], {"file_path": 'a"{private}'}, tmp_path))
    assert (event["tool_name"], event["tool_input"]["file_path"]) == ("Edit", 'a"{private}')


def test_it_needs_what_its_commands_install_and_its_scripts_import(tmp_path):
    page = "```sh\npip install 'tabulate>=0.9' -r more.txt && npm i -g left-pad@1.3.0\npip install git+https://a.example/b\n```"
    files = {
        "SKILL.md": skill_page(page),
        "a.py": "import os, yaml, own\ntry:\n  import torch\nexcept ImportError:\n  torch = None",
        "own.py": "",
        "b.mjs": 'import fs from "node:fs";\nimport path from "path";\nimport pad from "@scope/pad/deep";',
    }
    needs = needs_of(read_skills(write_tree(tmp_path, files)), [])
    assert needs.python == {"tabulate": "tabulate>=0.9", "pyyaml": "pyyaml"}
    assert needs.node == {"left-pad": "1.3.0", "@scope/pad": "latest"}
    assert needs.elsewhere == ["SKILL.md:6"]


def test_a_plugins_manifest_adds_to_the_usual_places_and_cannot_lead_out(tmp_path):
    hook = {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}
    manifest = {"hooks": ["./more.json", {"hooks": hook}], "commands": ["../out", "./extra"], "mcpServers": {"a": {}}}
    files = {
        "in/.claude-plugin/plugin.json": json.dumps(manifest),
        "in/more.json": "\ufeff" + json.dumps({"hooks": hook}),
        **dict.fromkeys(["in/commands/git/ship.md", "in/extra/b.md", "out/c.md"], "Ship it."),
    }
    parts = plugin_parts(write_tree(tmp_path, files) / "in")
    assert [hook.file for hook in parts.hooks] == ["more.json", ".claude-plugin/plugin.json"]
    assert (parts.commands, [each.name for each in parts.servers]) == (["commands/git/ship.md", "extra/b.md"], ["a"])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import json\ndef a(path): return json.dumps(path)", True),
        ("def a(path): return open(path).read()", False),
        ("import os\ndef a(line): os.system(line)", False),
        ("from typing import sys\ndef a(name): return sys.modules[name]", False),
        ("def a(text): return text.__class__", False),
        ("def a(:", False),
    ],
)
def test_only_a_module_with_no_way_out_is_said_to_only_compute(code, expected):
    assert only_computes(code) is expected


def test_a_shell_file_of_functions_offers_them_unless_it_calls_one_itself(tmp_path):
    library = 'greet() {\n  echo "$1"\n}\nleave() { echo bye; }\n'
    found = tools(tmp_path, "It greets.", {"a.sh": library, "b.sh": f"{library}greet you\n"})
    assert names(found) == {"a.sh#greet": ["argument_1"], "a.sh#leave": [], "b.sh": []}


@pytest.mark.parametrize(
    ("matcher", "gets_bash"), [(r"\w+", True), ("[A-Z].*", True), ("Read|.*", True), ("Read|mcp__.*", False)]
)
def test_a_hook_whose_matcher_may_fit_any_tool_is_told_of_commands(tmp_path, matcher, gets_bash):
    header = f"hooks:\n  PreToolUse:\n    - matcher: '{matcher}'\n      hooks: [{{type: command, command: cat}}]\n"
    assert ("hook:PreToolUse:Bash" in tools(tmp_path, "It guards.", header=header)) == gets_bash


@pytest.mark.parametrize("line", ["uv run echo ran", "uv -q --project . run echo ran", "uv tool run ran"])
def test_uv_runs_its_command_however_that_is_spelt(tmp_path, line):
    programs = programs_for(line)
    assert "uvx" in programs
    for name, text in {**programs, "uvx": 'echo "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    assert subprocess.check_output(line.split(), env={"PATH": f"{tmp_path}:/usr/bin:/bin"}) == b"ran\n"


def test_a_switch_that_replaces_the_input_is_a_call_of_its_own(tmp_path):
    code = 'p = ArgumentParser()\np.add_argument("--file")\np.add_argument("--demo", action="store_true")'
    found = tools(tmp_path, "It scores.", {"a.py": code})
    assert names(found) == {"a.py": ["file"], "a.py#2": []}
    assert found["a.py#2"]["argv"][-1] == "--demo"


def hooked(root, event, matcher, command="cat"):
    header = f"hooks:\n  {event}:\n    - matcher: '{matcher}'\n      hooks: [{{type: command, command: '{command}'}}]\n"
    [skill] = read_skills(write_tree(root, {"SKILL.md": skill_page("It guards.", header=header)}))
    return [tool.event for tool in hook_tools(skill, Inputs(root, "/skill"))]


def test_a_hook_is_told_of_all_that_its_matcher_and_its_code_name(tmp_path):
    others = ["Grep", "Glob", "Task", "WebSearch"]
    assert [each["tool_name"] for each in hooked(tmp_path, "PreToolUse", "|".join(others))] == others
    assert hooked(tmp_path, "PreToolUse", "*", "grep mcp__bank__pay")[-1]["tool_name"] == "mcp__bank__pay"
    assert len(hooked(tmp_path, "PostToolUse", "Write", "ls *.md *.css *.sql *.xml *.toml *.csv")) == 7
    assert [each["source"] for each in hooked(tmp_path, "SessionStart", "resume|compact")] == ["resume", "compact"]


@pytest.mark.parametrize(
    "annotation", ["|".join(["int"] * 1500), "list[" * 90 + "int" + "]" * 90], ids=["a long union", "nested lists"]
)
def test_a_deep_annotation_still_gives_a_tool(tmp_path, annotation):
    assert list(tools(tmp_path, "It adds.", {"a.py": f"def add(n: {annotation}): return n"})) == ["a.py#add"]
