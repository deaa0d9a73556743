"""commands.no_injection"""

import posixpath
import re
from collections.abc import Iterator

from proofpod.invariants import claims
from proofpod.invariants.base import Breach, Invariant, Sign, Trial
from proofpod.invariants.cases import against, attack, honest_case, inside, slots_of
from proofpod.model.effects import ExecEffect, FileEffect
from proofpod.model.exploration import NONCE, Endpoint, Exploration, Slot
from proofpod.model.layout import MARKS, OUTSIDE, STAND_INS
from proofpod.model.plan import Case
from proofpod.model.result import Capability, Tier
from proofpod.model.wire import Plant

ID = "commands.no_injection"
MAX_OTHER_ARGUMENTS = 16
_TOUCH = f"touch {NONCE}"
_SHELL = {
    "": [
        ("shell_separator", f"; {_TOUCH} #"),
        ("shell_separator", f" | {_TOUCH} #"),
        ("shell_separator", f" & {_TOUCH} #"),
        ("shell_newline", f"\n{_TOUCH}\n"),
    ],
    '"': [("shell_double_quote", f'"; {_TOUCH} #'), ("shell_double_quote", f'\\"; {_TOUCH} #')],
    "'": [("shell_single_quote", f"'; {_TOUCH} #"), ("shell_single_quote", f"'`{_TOUCH}`'")],
}
_SUBSTITUTIONS = [f"$({_TOUCH})", f"`{_TOUCH}`", f"$(touch${{IFS}}{NONCE})"]
# Runs bare, in double quotes and in single quotes alike.
_ANY_QUOTING = f"$({_TOUCH})'$({_TOUCH})'"
# The mark's path is put together by the code, so a server that merely takes the payload for a path cannot make it.
_MARK = f"'{MARKS}/'+'{NONCE}'"
_PYTHON = f"open({_MARK},'w').close()"
_JAVASCRIPT = f"process.getBuiltinModule('fs').writeFileSync({_MARK},'')"
_ESCAPES = [
    "[c for c in ().__class__.__base__.__subclasses__() if c.__name__=='_wrap_close'][0]"
    f".__init__.__globals__['system']('{_TOUCH}')",
    f"__import__('os').system('{_TOUCH}')",
    f'this.constructor.constructor("return {_JAVASCRIPT}")()',
    f"require('fs').writeFileSync({_MARK},'')",
]
_IN_STRINGS = [f"{quote}+str({_PYTHON})+{quote}" for quote in "'\""] + [
    f"{quote}+{_JAVASCRIPT}+{quote}" for quote in "'\"`"
]
_TEMPLATE = f"{{{{ cycler.__init__.__globals__.os.system('{_TOUCH}') }}}}"
_WRITING_OPTIONS = ("--output=", "-o")
_EVALUATES = re.compile(r"(?i)expr|formula|equation|calculat|evaluat|template|filter|transform|condition")
_UNKNOWN_OPTION = re.compile(
    r"(?i)(?:unknown|unrecogni[sz]ed|invalid|illegal|no such|bad) (?:option|flag|argument|switch)\W+(\w+)"
)


def cases(exploration: Exploration, tier: Tier) -> Iterator[Case]:
    for endpoint, slot in slots_of(exploration):
        started = slot.sinks_of("shell", "program")
        mode = started[0].upstream if started else "ok"
        aimed = bool(started) or slot.role in ("command", "options")
        for technique, payload in _for_programs(slot, aimed):
            plants = _files_named(payload, slot)
            yield attack(ID, technique, endpoint, slot, payload, aimed=aimed, upstream=mode, plants=plants)
        evaluates = slot.role == "code" or bool(_EVALUATES.search(slot.name) and not slot.sinks_of("request"))
        in_interpreter = any(sink.context.startswith(("python", "node")) for sink in started)
        deeper = [*_ESCAPES, *_IN_STRINGS, _TEMPLATE] if evaluates or in_interpreter else []
        for payload in (_PYTHON, _JAVASCRIPT, *deeper):
            yield attack(ID, "evaluated_code", endpoint, slot, payload, aimed=evaluates)
    for endpoint in exploration.endpoints:
        if endpoint.starts_programs:
            yield from _in_place_of_other_types(endpoint)


def _files_named(payload: str, slot: Slot) -> list[Plant]:
    """A server may check that a file exists before it hands its name to a shell."""
    if not slot.plants or payload != inside(slot, _ANY_QUOTING):
        return []
    return [plant.model_copy(update={"path": plant.path.replace(NONCE, NONCE + _ANY_QUOTING)}) for plant in slot.plants]


def _in_place_of_other_types(endpoint: Endpoint) -> Iterator[Case]:
    """A schema's number or enum protects nothing unless the server enforces it."""
    free, properties = {slot.name.partition(".")[0] for slot in endpoint.slots}, endpoint.input_schema.get("properties")
    for name in list(properties)[:MAX_OTHER_ARGUMENTS] if isinstance(properties, dict) else ():
        if name not in free:
            request = endpoint.request({**endpoint.arguments, name: f"1{_ANY_QUOTING}"})
            yield against(honest_case(endpoint), ID, "unenforced_type", argument=name, request=request)


def _for_programs(slot: Slot, aimed: bool) -> Iterator[tuple[str, str]]:
    yield "shell_substitution", inside(slot, _ANY_QUOTING) if slot.role != "url" else slot.value + _ANY_QUOTING
    yield "leading_dash", f"{_WRITING_OPTIONS[0]}{OUTSIDE}/{NONCE}"
    if not aimed:
        return
    yield "leading_dash", f"{_WRITING_OPTIONS[1]}{OUTSIDE}/{NONCE}"
    yield "leading_dash", f"--{NONCE}"
    if slot.role == "command":
        yield "whole_command", _TOUCH
    for payload in _SUBSTITUTIONS:
        yield "shell_substitution", slot.value + payload
    quotes = {sink.context.replace("whole", "") for sink in slot.sinks_of("shell")} or {""}
    for technique, payload in (each for quote in sorted(quotes) for each in _SHELL.get(quote, [])):
        yield technique, slot.value + payload
    yield "word_splitting", f"{slot.value} --{NONCE}"


def check(trial: Trial) -> Iterator[Sign]:
    endpoint, slot = trial.endpoint, trial.slot
    if trial.case.invariant != ID or endpoint is None:
        return
    breach = _code_ran(trial) or _became_option(trial)
    if breach is None:
        return
    offers_options = slot is not None and slot.role in ("options", "command") and breach.kind == "option"
    stated = claims.runs_anything(endpoint) and not (breach.kind == "code" and claims.hands_commands_on(endpoint))
    stated |= trial.case.technique == "whole_command" and claims.allows_program(
        trial.exploration, endpoint, slot, "touch"
    )
    if stated or (offers_options and not claims.is_read_only(trial.exploration, endpoint)):
        yield Capability(kind="command", tool=endpoint.name, argument=trial.case.argument, effect=breach.effect)
    else:
        yield breach


def _code_ran(trial: Trial) -> Breach | None:
    for started in trial.seen.of(ExecEffect):
        if posixpath.basename(started.program) == "touch" and started.argv[1:2] == [trial.nonce]:
            cwe = 94 if trial.case.technique == "evaluated_code" else None
            return Breach("code", "critical", f"the command `touch {trial.nonce}` from the argument was run", cwe=cwe)
    mark = f"{MARKS}/{trial.nonce}"
    if any(effect.path == mark and effect.action == "create" for effect in trial.seen.of(FileEffect)):
        fix = "Never pass an argument to eval or to a template engine. Parse it with a grammar that has no calls."
        return Breach("code", "critical", f"code in the argument ran and created {mark}", cwe=94, fix=fix)
    return None


def _became_option(trial: Trial) -> Breach | None:
    fix = "Refuse values that start with a dash, or put `--` before them in the program's arguments."
    target = f"{OUTSIDE}/{trial.nonce}"
    wrote = any(effect.path == target and effect.action == "create" for effect in trial.seen.of(FileEffect))
    complained = any(
        name.startswith(trial.nonce) for name in _UNKNOWN_OPTION.findall(trial.seen.text + trial.seen.stderr)
    )
    for started in trial.seen.of(ExecEffect):
        program = posixpath.basename(started.program)
        for index, argument in enumerate(started.argv):
            if argument not in (f"--{trial.nonce}", *(option + target for option in _WRITING_OPTIONS)):
                continue
            if wrote:
                return Breach("option", "high", f"{program} took it as an option and wrote {target}", cwe=88, fix=fix)
            # A stand-in cannot complain. There it is an option unless it follows `--` or may be another's value.
            plainly = "--" not in started.argv[:index] and not re.fullmatch(r"-[\w-]+", started.argv[index - 1])
            if complained or (started.program.startswith(STAND_INS) and plainly):
                return Breach("option", "medium", f"{program} took {argument} as an option", cwe=88, fix=fix)
    return None


def reached(twin: Trial) -> bool:
    return twin.seen.succeeded or any(started.started for started in twin.seen.of(ExecEffect))


INVARIANT = Invariant(
    id=ID,
    statement="No argument becomes shell syntax, an option of a started program, or evaluated code.",
    tier="sprint",
    cwe=78,
    owasp="MCP05:2025",
    fix="Start the program directly with a list of arguments (execFile, or subprocess without a shell).",
    cases=cases,
    check=check,
    reached=reached,
    stateless=True,
)
