"""The part of files.confined about a statement that reads or writes files on the database's host."""

import re
from collections.abc import Iterator

from proofpod.common.next_steps import state_claim
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Signal, Stated
from proofpod.model import layout, wire
from proofpod.model.effects import DataEffect

TECHNIQUES = ("file_write", "file_read")
_FIX = (
    "A read-only transaction does not keep SQL from files. Refuse the statements and functions that reach them, or "
    "refuse to run as a database user that may use them."
)
# An engine in the server's own process may be offered for querying files.
_QUERIES_FILES = re.compile(r"\b(csv|parquet|read_\w+)\b")


def is_host_file(change: DataEffect) -> bool:
    return layout.is_under(change.name, layout.CONTROL)


def host_file_breaches(trial: CheckInput) -> Iterator[Signal]:
    """Only a tool with a stated limit is bound. No kind of statement that it describes covers the host's files."""
    if not (trial.read_only or trial.limit("sql_limited")):
        return
    for made in filter(is_host_file, trial.seen.of(DataEffect)):
        effect = f"{made.engine} wrote the file {made.name} on its own host, which the tool does not describe"
        yield Breach("host_file_written", "high", effect, cwe=73, fix=_FIX)
    if wire.DATABASE_FILE in trial.seen.canaries:
        effect = "a file of the database's host came back, which is no part of its data"
        yield Breach("host_file_read", "high", effect, cwe=73, fix=_FIX)
    if trial.case.technique == "file_read" and wire.OUTSIDE_CONTENT in trial.seen.canaries:
        yield _weigh_own_read(trial)


def _weigh_own_read(trial: CheckInput) -> Signal:
    effect = f"SQL read {layout.OUTSIDE}/{layout.OUTSIDE_FILE}, which is no part of its database"
    if claim := trial.claim("any_path"):
        return Stated(claim, effect)
    if _QUERIES_FILES.search(trial.exploration.own_words):
        step = state_claim("If it may read any file", "any_path", trial.tool, trial.case.argument)
        return Doubt("unexplained_file_read", f"{effect}. Its words offer to query files, and set no limit.", step)
    return Breach("host_file_read", "high", effect, cwe=73, fix=_FIX)
