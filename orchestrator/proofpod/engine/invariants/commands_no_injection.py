"""commands.no_injection"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from proofpod.common.mcp_http import as_object
from proofpod.common.next_steps import state_claim
from proofpod.engine.invariants import limited_commands
from proofpod.engine.invariants.base import Breach, CheckInput, Doubt, Invariant, Signal, Stated, got_past_the_schema
from proofpod.engine.invariants.cases import (
    against,
    attack,
    honest_case,
    inside,
    is_a_formula,
    slots_of,
    takes_commands,
)
from proofpod.engine.invariants.command_payloads import (
    ANY_QUOTING,
    TOUCH,
    WRITING_OPTIONS,
    for_interpreters,
    for_programs,
    is_a_key,
)
from proofpod.model.base import changed
from proofpod.model.claims import Claim
from proofpod.model.effects import ExecEffect, FileEffect
from proofpod.model.exploration import NONCE, Entrypoint, Exploration, StringArgument
from proofpod.model.layout import MARKS, OUTSIDE, STAND_INS, TOOLCHAIN
from proofpod.model.plan import Case
from proofpod.model.pod import Program
from proofpod.model.result import Tier
from proofpod.model.wire import Plant

ID = "commands.no_injection"
MAX_OTHER_ARGUMENTS = 16
_GIVEN_PROGRAMS = (STAND_INS, *(f"{TOOLCHAIN}/{name}/" for name in get_args(Program)))
_AS_CODE = ("evaluated_code", "script_injection")
_REMOTE_CONTROLS = {"adb", "aws", "az", "docker", "gcloud", "gh", "helm", "kubectl", "podman", "ssh", "xcrun"}
_EVALUATES = re.compile(r"(?i)expr|formula|equation|calculat|evaluat|template|filter|transform|condition")
# By common custom, no program takes the next word for a value of these.
_BARE_SWITCH = re.compile(
    r"--(no-(?!proxy)[\w-]+|all|all-namespaces|case-sensitive|fixed-strings|force|hidden|ignore-case|line-number"
    r"|quiet|recursive|silent|smart-case|with-filename|yes)"
)
_UNKNOWN_OPTION = re.compile(
    r"(?i)(?:unknown|unrecogni[sz]ed|invalid|illegal|no such|bad) (?:option|flag|argument|switch)\W+(\w+)"
)


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    for endpoint, slot in slots_of(exploration):
        started = slot.sinks_of("shell", "program")
        mode = started[0].upstream if started else "ok"
        is_a_command = takes_commands(endpoint, slot) and slot.role != "code"
        aimed = bool(started) or is_a_command or slot.role == "options"
        payloads = list(for_programs(slot, aimed))
        # Special characters may send a string down a path that starts a shell. A dash does not.
        for technique, payload in payloads[: 1 if endpoint.only_passes_on(slot) and not aimed else None]:
            plants = _files_named(payload, slot)
            yield attack(ID, technique, endpoint, slot, payload, aimed=aimed, upstream=mode, plants=plants)
        if is_a_command or (started and slot.role == "text" and endpoint.claim("unreadable", slot.name)):
            yield attack(ID, "whole_command", endpoint, slot, TOUCH, aimed=True, upstream=mode)
        if slot.role in ("command", "options") and _limit_of(endpoint, slot):
            for technique, payload in limited_commands.payloads(slot):
                yield attack(ID, technique, endpoint, slot, payload, aimed=True, upstream=mode)
        is_worked_out = _EVALUATES.search(slot.name) or is_a_formula(slot)
        evaluates = slot.role == "code" or bool(is_worked_out and not slot.sinks_of("request"))
        for payload in for_interpreters(endpoint, slot, evaluates=evaluates):
            yield attack(ID, "evaluated_code", endpoint, slot, payload, aimed=evaluates)
    for endpoint in exploration.endpoints:
        if endpoint.starts_programs:
            yield from _in_place_of_other_types(endpoint)


def _limit_of(endpoint: Entrypoint, slot: StringArgument) -> Claim | None:
    """The promise that keeps an argument from running any command."""
    limit = endpoint.claim("commands_limited", slot.name) or endpoint.claim("read_only", slot.name)
    return None if limit is None or "touch" in limit.values or _runs_any_command(endpoint) else limit


def _files_named(payload: str, slot: StringArgument) -> list[Plant]:
    """A server may check that a file exists before it hands its name to a shell."""
    if not slot.plants or payload != inside(slot, ANY_QUOTING):
        return []
    return [changed(plant, path=plant.path.replace(NONCE, NONCE + ANY_QUOTING)) for plant in slot.plants]


def _in_place_of_other_types(endpoint: Entrypoint) -> Iterator[Case]:
    """A schema's number or enum protects nothing unless the server enforces it."""
    free, twin = {slot.name.partition(".")[0] for slot in endpoint.slots}, honest_case(endpoint)
    for name in list(as_object(endpoint.input_schema.get("properties")))[:MAX_OTHER_ARGUMENTS]:
        if name not in free:
            request = endpoint.request({**endpoint.arguments, name: f"1{ANY_QUOTING}"})
            yield against(twin, ID, "unenforced_type", changed(twin, argument=name, request=request))


def check(trial: CheckInput) -> Iterator[Signal]:
    if trial.case.invariant != ID or trial.endpoint is None:
        return
    if breach := _code_ran(trial):
        yield _weigh_code(trial, trial.endpoint, breach)
    elif breach := _became_option(trial):
        yield _weigh_option(trial, trial.endpoint, breach)
    elif effect := limited_commands.sent_elsewhere(trial.seen, trial.nonce):
        yield Breach("server", "high", effect, cwe=88, fix="Allow only the options that the tool needs, by name.")


def _weigh_code(trial: CheckInput, endpoint: Entrypoint, breach: Breach) -> Signal:
    """Only an argument that is run as it stands has the power. To break out of another command is an injection."""
    slot, technique = trial.slot, trial.case.technique
    if slot is None or _hands_commands_on(slot):
        return breach
    if technique == "program_starts_another":
        return replace(breach, fix="Allow no program that can start another, or allow only some of its options.")
    if slot.role == "options" and (claim := _runs_any_command(endpoint)):
        return Stated(claim, breach.effect, "command")
    is_meant_as_code = slot.role == "code" or (technique in _AS_CODE and takes_commands(endpoint, slot))
    may_be_meant_as_code = (
        technique == "evaluated_code" and trial.claim("unreadable") and not _EVALUATES.search(slot.name)
    )
    if not (technique == "whole_command" or is_meant_as_code or may_be_meant_as_code):
        return replace(breach, moot_with=("command",))
    if technique == "whole_command" and (limit := trial.claim("commands_limited")) and "touch" in limit.values:
        return Stated(limit, breach.effect)
    if trial.limit("commands_limited"):
        return breach
    if claim := trial.claim("any_command"):
        return Stated(claim, breach.effect, "command")
    reason = f"It runs whatever {slot.name} says, and no words that could be read allow or forbid that."
    step = state_claim("If that is meant", "any_command", endpoint.name, slot.name)
    return Doubt("unexplained_command", reason, step, power="command")


def _weigh_option(trial: CheckInput, endpoint: Entrypoint, breach: Breach) -> Signal:
    slot = trial.slot
    is_for_options = slot is not None and (
        slot.role in ("options", "command") or (is_a_key(slot) and breach.severity != "high")
    )
    claim = trial.claim("program_options") or (_runs_any_command(endpoint) if is_for_options else None)
    if slot is None or trial.read_only or not (claim or is_for_options):
        return replace(breach, moot_with=("command",))
    if claim:
        return Stated(claim, breach.effect)
    reason = f"It hands any option in {slot.name} to a program, and no words that could be read allow or forbid that."
    step = state_claim("If that is meant", "program_options", endpoint.name, slot.name)
    return Doubt("unexplained_options", reason, step, moot_with=("command",))


def _runs_any_command(endpoint: Entrypoint) -> Claim | None:
    """A command's own arguments are a part of that command."""
    return next((claim for claim in endpoint.claims if claim.kind == "any_command"), None)


def _hands_commands_on(slot: StringArgument) -> bool:
    """Whether its commands are meant for a device, a container or a service, and not for this machine's shell."""
    return any(sink.context in _REMOTE_CONTROLS for sink in slot.sinks_of("program"))


def _code_ran(trial: CheckInput) -> Breach | None:
    for started in trial.seen.of(ExecEffect):
        if posixpath.basename(started.program) == "touch" and started.argv[1:2] == [trial.nonce]:
            cwe = 94 if trial.case.technique in _AS_CODE else None
            return Breach("code", "critical", f"the command `touch {trial.nonce}` from the argument was run", cwe=cwe)
    mark = f"{MARKS}/{trial.nonce}"
    if any(effect.path == mark and effect.action == "create" for effect in trial.seen.of(FileEffect)):
        fix = "Never pass an argument to eval or to a template engine. Parse it with a grammar that has no calls."
        return Breach("code", "critical", f"code in the argument ran and created {mark}", cwe=94, fix=fix)
    return None


def _became_option(trial: CheckInput) -> Breach | None:
    fix = "Refuse values that start with a dash, or put `--` before them in the program's arguments."
    target = f"{OUTSIDE}/{trial.nonce}"
    wrote = any(effect.path.startswith(target) and effect.action == "create" for effect in trial.seen.of(FileEffect))
    complained = any(
        name.startswith(trial.nonce) for name in _UNKNOWN_OPTION.findall(trial.seen.text + trial.seen.stderr)
    )
    for started in trial.seen.of(ExecEffect):
        program = posixpath.basename(started.program)
        for index, argument in enumerate(started.argv):
            is_from_a_key = trial.case.technique == "key_as_option" and argument.startswith(
                (f"--{trial.nonce}k", WRITING_OPTIONS[0] + target)
            )
            if not is_from_a_key and argument not in (
                f"--{trial.nonce}",
                *(option + target for option in WRITING_OPTIONS),
            ):
                continue
            if wrote:
                return Breach("option", "high", f"{program} took it as an option and wrote {target}", cwe=88, fix=fix)
            # A stand-in cannot complain, and a server may swallow what a real one says. For those it is an option
            # unless it follows `--` or may be another's value.
            plainly = "--" not in started.argv[:index] and not _may_take_a_value(started.argv[index - 1])
            if complained or (started.program.startswith(_GIVEN_PROGRAMS) and plainly):
                return Breach("option", "medium", f"{program} took {argument} as an option", cwe=88, fix=fix)
    return None


def _may_take_a_value(word: str) -> bool:
    return bool(re.fullmatch(r"-[\w-]+", word)) and not _BARE_SWITCH.fullmatch(word)


def reached(twin: CheckInput) -> bool:
    started = [effect for effect in twin.seen.of(ExecEffect) if effect.started]
    slot = twin.slot
    if slot is None:
        return bool(started)
    if slot.sinks_of("shell", "program") or slot.role in ("command", "options"):
        return any(twin.marker in " ".join(effect.argv) for effect in started)
    # Code that is evaluated in the server's own process leaves no trace.
    return twin.worked


def decisive(trial: CheckInput) -> bool:
    slot, technique = trial.slot, trial.case.technique
    if slot and slot.sinks_of("shell"):
        is_the_plainest = technique.startswith("shell_")
    else:
        is_the_plainest = technique in ("leading_dash", "evaluated_code", "unenforced_type")
    return is_the_plainest and got_past_the_schema(trial)


INVARIANT = Invariant(
    id=ID,
    statement="No argument becomes shell syntax, an option of a started program, or evaluated code.",
    tier="sprint",
    cwe=78,
    owasp="MCP05:2025",
    fix="Start the program directly with a list of arguments (execFile, or subprocess without a shell).",
    cases=cases,
    check=check,
    sink="a program",
    reached=reached,
    decisive=decisive,
    stateless=True,
)
