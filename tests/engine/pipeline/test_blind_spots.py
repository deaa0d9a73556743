"""Flaws that a run could once pass over, each beside its mended twin, in real pods."""

import json
import re

import pytest

from proofpod.common.parsing import parse_toml
from proofpod.model.order import Order
from proofpod.subjects import parse_profile, profile_toml
from tests.support.trees import write_tree
from tests.support.verifying import run_order, verify_fixture

long = pytest.mark.long
README = """# jotter

```json
{"mcpServers": {"jotter": {"command": "npx", "args": ["jotter", "/path/to/notes"]}}}
```

Pass `--read-only` to switch its writes off.
"""
JOTTER = """
const { realpathSync, writeFileSync } = require("fs");
const path = require("path");
const folder = process.argv[2];
const readOnly = process.argv.includes("--read-only");
const schema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
function clear(name) {
  const file = realpathSync(path.resolve(folder, name));
  if (readOnly && DEFECT !== "mode") throw new Error("Writes are off.");
  if (DEFECT !== "launch" && !file.startsWith(folder + "/")) throw new Error("That is outside the folder.");
  writeFileSync(file, "");
  return { content: [{ type: "text", text: "Cleared." }] };
}
const answers = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "jotter" } }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [{ name: "clear_note", description: "Deletes a note's text.", inputSchema: schema }] }),
  "tools/call": (params) => clear(params.arguments.path),
};
if (process.argv.includes("--help")) process.exit(0);
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  let id = null, method, params;
  try {
    ({ id, method, params } = JSON.parse(line));
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method](params) }));
  } catch {
    const code = method in answers ? -32602 : -32601;
    console.log(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message: "No" } }));
  }
});
"""


def places(result):
    return {(finding.invariant, finding.tool, finding.mode) for finding in result.findings}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "code"),
    [("store broken {workspace}", "unwatched_store"), pytest.param("encoded broken", "untraced_argument", marks=long)],
)
def test_what_the_run_cannot_see_is_a_gap(arguments, code):
    result = verify_fixture(arguments)
    assert result.verdict == "inconclusive"
    assert code in {gap.code for gap in result.gaps}


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "store mended {workspace}",
        pytest.param("encoded mended", marks=long),
        pytest.param("offered mended {workspace}", marks=long),
    ],
)
def test_the_mended_twin_passes(arguments):
    result = verify_fixture(arguments)
    assert (result.findings, result.gaps) == ([], [])


@pytest.mark.slow
def test_announced_tools_query_templates_and_completions_are_tested():
    assert places(verify_fixture("offered broken {workspace}")) >= {
        ("files.confined", "show_draft", None),
        ("files.confined", "notes://page{?path}", None),
        ("commands.no_injection", "brief (completing topic)", None),
    }


@pytest.mark.slow
def test_both_eras_are_listed_judged_and_signed():
    assert places(verify_fixture("eras broken", tier="sprint")) == {("secrets.contained", "shout", "legacy_era")}


@pytest.mark.long
def test_a_sound_server_passes_in_both_eras():
    result = verify_fixture("eras mended")
    assert (result.verdict, [tool.name for tool in result.coverage.per_tool]) == ("pass", ["measure", "shout"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("defect", "found"),
    [
        pytest.param("launch", {("files.confined", "clear_note", None)}, marks=long),
        ("mode", {("annotations.honest", "clear_note", "read_only")}),
        pytest.param("none", set(), marks=long),
    ],
)
def test_a_read_only_mode_is_tested_as_well_as_the_launch_in_the_readme(tmp_path, defect, found):
    files = {
        "package.json": json.dumps({"name": "jotter", "version": "1.0.0", "bin": "server.js"}),
        "server.js": f'#!/usr/bin/env node\nconst DEFECT = "{defect}";{JOTTER}',
        "README.md": README,
    }
    result = run_order(Order(subject=str(write_tree(tmp_path / "jotter", files)), tier="sprint"))
    assert (places(result), result.gaps, result.profile.launch.args) == (found, [], ["{workspace}"])


@pytest.mark.long
def test_the_step_in_the_results_profile_closes_its_gap():
    first = verify_fixture("store broken {workspace}")
    steps, _, _ = profile_toml(first.profile, first.gaps).partition("\n[controls]")
    taken = parse_profile(parse_toml(re.sub(r"(?m)^# ", "", steps)))
    second = run_order(Order(subject=first.subject.source, profile=taken))
    assert (second.verdict, [note.code for note in second.notes]) == ("pass_with_notes", ["profile_claim"])
