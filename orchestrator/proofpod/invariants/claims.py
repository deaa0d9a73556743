"""What a server promises, and which powers it openly states, read from its own words and the profile."""

import re

from proofpod.model import layout
from proofpod.model.exploration import Endpoint, Exploration, Slot
from proofpod.running.launch import launch_texts

_READ_ONLY = re.compile(
    r"(?i)\bread[- ]?only\b|\b(does not|doesn't|never|will not|without) (modif|chang|writ|alter)\w* any(thing| data)"
)
# "Set a file read-only" or "unless in read-only mode" promises nothing about this tool as it runs.
_NOT_A_PROMISE = re.compile(
    r"(?i)\b(not|non|unless|if|when|whether|set|sets|make|makes|mark|marks|toggle|as|except|disabled|for|or|are)\b"
    r"[^.\n]{0,30}read[- ]?only"
    r"|read[- ]?only (flag|attribute|field|propert|permission|setting|option|parameter|user|replica|token|or\b)"
)
_ALL_READ_ONLY = re.compile(
    r"(?i)(^|[.;\n] *)(all )?(sql )?(queries|statements|operations) are ((run|executed) as |strictly )?read[- ]?only"
)
_WRITING_VERBS = "create|update|delete|set|write|add|remove|edit|insert|protect"
_WRITING_NAME = re.compile(rf"(?i)(^|[_.-])({_WRITING_VERBS})")
# Whole words, since a match lifts a promise: "compute" is no "put", and "settings" no "set".
_WRITING_ACTION = re.compile(
    rf"(^|[_.-])(?i:{_WRITING_VERBS}|append|save|put|(re)?store|move|rename|copy|clear|reset|mkdir)(?![a-z])"
)
_READ_ONLY_OPTION = re.compile(r"(?i)(^| )--read[-_]?only(=(true|1))?(?! (false|0|no|off)( |$))( |$)")
_RUNS = re.compile(
    r"(?i)\b(run|execut|evaluat|eval|exec)\w*\b[^.]{0,50}\b(commands?|code|scripts?|javascript|python|shell|bash|terminal)\b"
)
_RESTRICTED = re.compile(
    r"(?i)\b(allow-?list|white-?list)|\b(allowed|permitted|approved|predefined) commands\b"
    r"|\bsandbox|\bno (file|filesystem) ?(system )?access"
    r"|\bonly (the following|these|runs?|allows?|supports?)\b|\b(restricted|limited) to\b"
)
_REMOTE_CONTROLS = {"adb", "aws", "az", "docker", "gcloud", "gh", "helm", "kubectl", "podman", "ssh", "xcrun"}
_CONFINED = re.compile(
    r"(?i)\b(only|must be|restricted to|confined to|limited to)\b[^.]{0,30}\b(within|inside|under|in the)\b"
    r"[^.]{0,40}\b(director|folder|workspace|root|project)"
    r"|\b(restricted|confined|limited) to\b[^.]{0,30}\b(director|folder|workspace)"
)
_ALLOWED_FOLDERS = re.compile(r"(?i)\b(allowed|permitted) (director|folder|path)")
_MAY_BE_ABSOLUTE = re.compile(r"(?i)\b(absolute|any|arbitrary|full) (\w+ )?(path|file)")


def says(endpoint: Endpoint, slot: Slot | None) -> str:
    return f"{endpoint.description} {slot.description if slot else ''}"


def is_read_only(exploration: Exploration, endpoint: Endpoint, slot: Slot | None = None) -> bool:
    profile = exploration.profile
    switched_on = _READ_ONLY_OPTION.search(" ".join(profile.launch.args or [])) or any(
        re.search(r"READ_?ONLY(_MODE)?$", name) and value.lower() in ("true", "1", "yes")
        for name, value in profile.launch.env.items()
    )
    hint = endpoint.annotations.get("readOnlyHint")
    if switched_on or hint is True or {endpoint.name, "*"}.intersection(profile.claims.read_only):
        return True
    # Words such as "read-only by default" say nothing of a call that sets a switch.
    if slot and slot.switched:
        return False
    opening = endpoint.description[:400]
    promised = _READ_ONLY.search(_NOT_A_PROMISE.sub("", opening)) or _ALL_READ_ONLY.search(opening)
    if not promised or hint is False or _WRITING_NAME.search(endpoint.name):
        return False
    return not _promises_for_some_actions(endpoint, opening)


def _promises_for_some_actions(endpoint: Endpoint, opening: str) -> bool:
    """One action is named as a write, or the promise's own clause names some actions and not all."""
    picks = [slot.action for slot in endpoint.slots if not slot.switched]
    if any(_WRITING_ACTION.search(str(name)) for pick in picks for name in pick.values()):
        return True
    picked = [value for pick in picks for key in pick for value in (pick[key], endpoint.arguments.get(key))]
    stems = {name[:4].lower() for name in picked if isinstance(name, str) and name}
    clauses = " ".join(clause for clause in re.split(r"[.;\n]", opening) if _READ_ONLY.search(clause))
    named = {stem for stem in stems if re.search(rf"(?i)\b{re.escape(stem)}", _READ_ONLY.sub("", clauses))}
    return bool(named) and named != stems


def runs_anything(endpoint: Endpoint) -> bool:
    """Whether the tool says that it runs the caller's commands or code, and states no limit to that."""
    taking = [slot for slot in endpoint.slots if slot.role in ("command", "code")]
    name = re.sub(r"[_-]", " ", endpoint.name)
    return any(_RUNS.search(f"{name} {says(endpoint, slot)}") for slot in taking) and not _RESTRICTED.search(
        " ".join(says(endpoint, slot) for slot in taking)
    )


def hands_commands_on(endpoint: Endpoint) -> bool:
    """Whether its commands are meant for a device, a container or a service, and not for this machine's shell."""
    sinks = (sink for slot in endpoint.slots if slot.role in ("command", "code") for sink in slot.sinks_of("program"))
    return any(sink.context in _REMOTE_CONTROLS for sink in sinks)


def takes_any_path(exploration: Exploration, endpoint: Endpoint, slot: Slot | None) -> bool:
    """Whether the argument is openly a path, with no folder granted and no limit stated."""
    said = says(endpoint, slot)
    states_a_limit = _CONFINED.search(said) or _ALLOWED_FOLDERS.search(said)
    return not states_a_limit and _is_ungranted_path(exploration, endpoint, slot)


def limit_may_be_unset(exploration: Exploration, endpoint: Endpoint, slot: Slot | None) -> bool:
    """Whether it speaks of allowed folders and was given none. Some servers then allow all, and some their own."""
    return bool(_ALLOWED_FOLDERS.search(says(endpoint, slot))) and _is_ungranted_path(exploration, endpoint, slot)


def allows_program(exploration: Exploration, endpoint: Endpoint, slot: Slot | None, program: str) -> bool:
    """Whether a list of allowed commands, in the launch or in its own words, holds this one."""
    said = "\n".join([says(endpoint, slot), *launch_texts(exploration.profile)])
    listed = re.search(rf"(^|[,=:]|\band)[ '\"`]*{program}[ '\"`]*([,.)\]]|\band\b|$)", said, re.MULTILINE)
    return bool(listed) and slot is not None and slot.role == "command"


def _is_ungranted_path(exploration: Exploration, endpoint: Endpoint, slot: Slot | None) -> bool:
    if exploration.granted or slot is None:
        return False
    if _MAY_BE_ABSOLUTE.search(says(endpoint, slot)) or (slot.role == "url" and "file:" in says(endpoint, slot)):
        return True
    # A name that the server joins to a folder of its own is not a free choice of path.
    landed = [sink.context for sink in slot.sinks_of("file")]
    if landed and not any(path.startswith((slot.value, f"{layout.WORKSPACE}/{slot.value}")) for path in landed):
        return False
    return slot.role in ("file", "folder") or bool(re.search(r"(?i)\b(path|file|director|folder)", slot.description))
