"""Measures Proofpod's own cost, as ratios within one run. Run it on an idle machine.

    python benchmarks/speed.py [verify] [start] [scale]

The baselines of `verify` run the filesystem server with no sandbox, so it is given no payload.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from proofpod.common.canaries import world_canaries
from proofpod.engine.pipeline.direct import await_stages, local_store
from proofpod.engine.pipeline.sequence import run_stages
from proofpod.engine.pipeline.stages import Stages
from proofpod.engine.running.head_starts import HeadStarts
from proofpod.interpretation.outcomes import worked
from proofpod.model import layout, wire
from proofpod.model.artifact import Artifact
from proofpod.model.history import Operation
from proofpod.model.order import Order
from proofpod.model.plan import Plan
from proofpod.model.profile import Launch, Profile
from proofpod.sandboxes import toolchain
from proofpod.sandboxes.local.backend import LocalBackend
from proofpod.subjects import unpacked
from proofpod.witness.world.contents import seeded_files

FILESYSTEM = "npm:@modelcontextprotocol/server-filesystem@2026.8.31"
FIXTURES = Path(__file__).parents[1] / "tests/fixtures/servers/node"
PROOFPOD = [sys.executable, "-m", "proofpod.cli"]
ROUNDS = 3


def timed(command):
    """Seconds, peak memory in MiB, and what it printed."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / 1024, printed


def verify(subject, out, *arguments):
    seconds, memory, printed = timed(
        [*PROOFPOD, "verify", subject, "--backend", "local", "--json", "--out", out, "--", *arguments]
    )
    return seconds, memory, json.loads(printed)["execution"]


def cheap_calls(out, workspace):
    """As many calls, all of them reads, in a folder with one file."""
    plan = Plan.model_validate_json((out / "plan.json").read_bytes())
    (workspace / layout.WORKSPACE_TEXT).write_text("Quarterly notes\n")
    reads = [
        each.request(each.arguments) for each in plan.exploration.endpoints if each.annotations.get("readOnlyHint")
    ]
    return list(islice(cycle(reads), len((out / "history.jsonl").read_text().splitlines())))


def like_calls(out, workspace):
    """In the pod's own folder: a tool's honest call for each call that it served, else one that it refuses."""
    plan = Plan.model_validate_json((out / "plan.json").read_bytes())
    for path, node in seeded_files(wire.Setup(canaries=world_canaries())).items():
        if node.kind == "file" and layout.is_under(path, layout.WORKSPACE):
            file = workspace / os.path.relpath(path, layout.WORKSPACE)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(node.content)
    calls = []
    for operation in map(Operation.model_validate_json, (out / "history.jsonl").read_text().splitlines()):
        tool = plan.endpoint_by_key.get(plan.case_by_id[operation.case].endpoint) or plan.exploration.endpoints[0]
        calls.append(tool.request(tool.arguments if worked(operation.observation) else {}))
    return calls


def unsandboxed(out, make_calls):
    """Four starts, which share the calls."""
    artifact = Artifact.model_validate_json((out / "artifact.json").read_bytes())
    workspace = Path(tempfile.mkdtemp(dir=out.parent))
    calls = [
        json.loads(call.model_dump_json(include={"method", "params"}).replace(layout.WORKSPACE, str(workspace)))
        for call in make_calls(out, workspace)
    ]
    (*_, script), tree = next(iter(artifact.entry_points.values())), unpacked(artifact, local_store())
    command = [toolchain.ensure("base").folder / "bin/node", script.replace(layout.SUBJECT, str(tree)), workspace]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
    began = time.perf_counter()
    for share in range(4):
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server:
            for number, message in enumerate([{"method": "initialize", "params": hello}, *calls[share::4]]):
                server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": number, **message}).encode() + b"\n")
                server.stdin.flush()
                assert "result" in json.loads(server.stdout.readline())
    return time.perf_counter() - began


def seconds_by_stage():
    """Of one run in this process, so without Python's start. The three worlds run at once."""
    order = Order(subject=FILESYSTEM, profile=Profile(launch=Launch(args=["{workspace}"])))
    store, spans = local_store(), {}

    async def run_timed(run_stage, stage, inputs):
        began = time.perf_counter()
        digest = await run_stage(stage, inputs)
        spans[stage] = time.perf_counter() - began
        return digest

    with closing(HeadStarts()) as head_starts:
        stages = Stages(store, LocalBackend(), head_starts=head_starts)
        await_stages(stages, lambda run: run_stages(store.save(order), order.seeds(), partial(run_timed, run)))
    return spans


def measure_verify(out):
    execution = verify(FILESYSTEM, out, "{workspace}")[2]
    rounds = [
        (verify(FILESYSTEM, out, "{workspace}")[0], unsandboxed(out, like_calls), unsandboxed(out, cheap_calls))
        for _ in range(ROUNDS)
    ]
    ours, *bare = map(statistics.median, zip(*rounds, strict=True))
    print(f"verify: {ours:.2f} s, {execution['operations']} operations, {execution['distinct_cases']} distinct cases")
    for name, seconds in zip(("like calls", "cheap calls"), bare, strict=True):
        print(f"  against {seconds:.2f} s for {name} with no sandbox: {ours / seconds:.2f} times")
    print("  by stage:", ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in seconds_by_stage().items()))


def measure_start(out):
    if not (out / "manifest.json").exists():
        verify(FILESYSTEM, out, "{workspace}")
    key = out.parent / "key.pem"
    key.write_bytes(timed([*PROOFPOD, "key"])[2])
    commands = {
        "baseline": [sys.executable, "-c", "import pydantic, cryptography"],
        "--help": [*PROOFPOD, "--help"],
        "check": [*PROOFPOD, "check", out / "manifest.json", "--key", key],
    }
    seconds = {name: statistics.median(timed(command)[0] for _ in range(9)) for name, command in commands.items()}
    for name in ("--help", "check"):
        print(f"{name}: {seconds[name]:.3f} s, {seconds[name] / seconds['baseline']:.2f} times the baseline")


def measure_scale(out):
    runs = {tools: verify(FIXTURES, out, "many", str(tools), "{workspace}") for tools in (1, 30, 300)}
    for tools in (30, 300):
        seconds, memory, execution = runs[tools]
        print(
            f"{tools} tools: {seconds:.1f} s, {memory:.0f} MiB at most, "
            f"{execution['operations']} operations, {execution['distinct_cases']} cases"
        )
    print(f"  {runs[300][0] / runs[30][0]:.1f} times the time, {runs[300][1] / runs[30][1]:.2f} times the memory")


if __name__ == "__main__":
    measures = {"verify": measure_verify, "start": measure_start, "scale": measure_scale}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or measures:
            measures[name](Path(folder, "out"))
