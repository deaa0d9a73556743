"""How much `gate run` adds to a call. From the repository's root: python -m benchmarks.gate [CALLS]

Direct and gated calls alternate, so both meet the same load. The server is on the official SDK and reads one file.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.gates import SERVER, BareClient, gated, sign_sdk_server

WARM_UP = 50


async def with_sdk_client(commands, calls):
    direct, guarded = (
        Client(StdioServerParameters(command=each[0], args=each[1:]), mode="legacy") for each in commands
    )
    times = ([], [])
    async with direct, guarded:
        for _ in range(calls + WARM_UP):
            for client, taken in zip((direct, guarded), times, strict=True):
                start = time.perf_counter()
                assert not (await client.call_tool("read_note", {})).is_error
                taken.append(time.perf_counter() - start)
    return times


def cpu_ms(client):
    """Of that process's threads, not of its children. Unlike a latency, it changes little with load. Linux only."""
    return (
        sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{client.process.pid}").glob("task/*/schedstat"))
        / 1e6
    )


def with_bare_client(commands, calls):
    times = ([], [])
    with BareClient(commands[0]) as direct, BareClient(commands[1]) as guarded:
        before = cpu_ms(direct), cpu_ms(guarded)
        for _ in range(calls + WARM_UP):
            for client, taken in zip((direct, guarded), times, strict=True):
                start = time.perf_counter()
                assert "result" in client.ask("tools/call", {"name": "read_note", "arguments": {}})
                taken.append(time.perf_counter() - start)
        server, gate = cpu_ms(direct) - before[0], cpu_ms(guarded) - before[1]
    if server:
        count = len(times[0])
        print(f"CPU a call: server {server / count:.3f} ms, gate {gate / count:.3f} ms, {gate / server:+.0%}")
    return times


def report(client, times):
    direct, guarded = (statistics.median(each[WARM_UP:]) * 1000 for each in times)
    print(f"{client}: median {direct:.3f} ms direct, {guarded:.3f} ms gated, {guarded / direct - 1:+.0%}")


def main():
    calls = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as scratch:
        commands = [SERVER, gated(sign_sdk_server(Path(scratch, "result")), Path(scratch, "receipts.jsonl"))]
        report("SDK client", asyncio.run(with_sdk_client(commands, calls)))
        report("bare client", with_bare_client(commands, calls))


if __name__ == "__main__":
    main()
