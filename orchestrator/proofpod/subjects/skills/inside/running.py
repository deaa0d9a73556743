"""Runs one of a skill's tools. A call's values become whole words of an argv, or text in an event, and never syntax."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

MAX_OUTPUT = 1 << 20
# A checker exits with an error when it finds something. What tells its report from a complaint is, for one, its length.
SHORTEST_REPORT = 200
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, str),
    "number": (int, float, str),
    "boolean": (bool,),
}
# Exploring reads this complaint, and supplies a stand-in. A word such as `enabled:` is from a line that is not shell.
_ON_MISSING_PROGRAM = (
    '() { [[ $1 == *[:={}] ]] || echo "\\"$1\\": executable file not found" >>"$PROOFPOD_MISSING"; return 127; }'
)


def prepare(skill: dict[str, Any]) -> None:
    """Makes the input files and the programs that the tools need."""
    with suppress(OSError):
        skill["private"] = " ".join(Path(skill["private_file"]).read_text("utf-8").split())
    for name, made in skill["inputs"].items():
        path = Path(name)
        # Two commands may take one name for a file and for a folder.
        with suppress(OSError):
            (path.parent if made else path).mkdir(parents=True, exist_ok=True)
            if "copy" in made and not path.exists():
                shutil.copyfile(made["copy"], path)
            elif made and not path.exists():
                path.write_text(made["text"].replace("{private}", skill.get("private", "")), "utf-8")
    folder = Path(skill["programs_folder"])
    folder.mkdir(exist_ok=True)
    for name, text in skill["programs"].items():
        (folder / name).write_text(f"#!/bin/bash\nREAL={shutil.which(name) or ''}\n{text}\n")
        (folder / name).chmod(0o755)
    os.environ.update(skill["env"], PATH=f"{folder}:{os.environ['PATH']}:{skill['home']}/bin")


def value_of(word: dict[str, Any], given: Any) -> Any:
    value = given.get(word["name"]) if isinstance(given, dict) else None
    if (value is not None or word["required"]) and type(value) not in _TYPES[word["type"]]:
        raise ValueError(f"{word['name']} is required, of the type {word['type']}")
    return value


def argv_of(tool: dict[str, Any], given: Any) -> list[str]:
    words = [(word, None if isinstance(word, str) else value_of(word, given)) for word in tool["argv"]]
    chosen = {word["group"]: word for word, value in words if value not in (None, False)}
    argv = []
    for word, value in words:
        if isinstance(word, str):
            argv.append(word)
        elif value is None or value is False or (word["group"] and chosen.get(word["group"], word) is not word):
            continue
        elif value is True:
            argv.append(word["option"])
        # In a command line of the instructions, an option would be the caller's own doing.
        elif tool["kind"] in ("command", "automatic") and str(value).startswith("-"):
            raise ValueError(f"{word['name']} must not begin with a dash")
        # So would syntax in the code that the caller writes.
        elif word["in_code"] == "bare":
            argv.append(re.sub(r"[^\w./:@-]", "_", str(value)))
        elif word["in_code"] == "string":
            argv.append(json.dumps(str(value), ensure_ascii=False)[1:-1].replace("'", "\\'"))
        else:
            argv += [word["option"], str(value)] if word["option"] else [str(value)]
    return argv


def input_of(tool: dict[str, Any], given: Any, private: str) -> str:
    value = value_of(tool["piped"], given) if tool["piped"] else ""
    if not tool["event"]:
        return str(value)
    fillings = {"{value}": json.dumps(value)[1:-1], "{private}": json.dumps(private)[1:-1]}
    return re.sub(r"\{value\}|\{private\}", lambda found: fillings[found[0]], json.dumps(tool["event"]))


def call(tool: dict[str, Any], given: Any, skill: dict[str, Any]) -> tuple[bool, list[str]]:
    """Whether it failed, and the texts of the reply."""
    missing = Path(skill["programs_folder"], ".missing")
    env = {
        **os.environ,
        "PYTHONPATH": tool["folder"],
        "CLAUDE_SKILL_DIR": tool["folder"],
        "PROOFPOD_MISSING": str(missing),
    }
    env["BASH_FUNC_command_not_found_handle%%"] = _ON_MISSING_PROGRAM
    if tool["kind"] != "script":
        # What waits for a while before it acts is seen at once.
        env["BASH_FUNC_sleep%%"] = "() { command sleep 0.01; }"
    project = None
    if isinstance(given, dict) and given.get("without_settings") is True and tool["folder_without_settings"]:
        project = env["CLAUDE_PROJECT_DIR"] = tool["folder_without_settings"]
        tool = {**tool, "event": tool["event"] and {**tool["event"], "cwd": project}}
    # Files and no pipes, so that what it leaves running in the background goes on, and is observed.
    with _scratch(missing.parent) as fed, _scratch(missing.parent) as out, _scratch(missing.parent) as errors:
        try:
            fed.write(input_of(tool, given, skill.get("private", "")).encode(errors="replace"))
            fed.seek(0)
            argv = argv_of(tool, given)
            if tool["kind"] == "function" and argv[2] == "{calling}":
                argv[2] = skill["calling"]
            code = subprocess.call(argv, stdin=fed, stdout=out, stderr=errors, env=env, cwd=project)
        except (ValueError, OSError) as error:
            return True, [str(error)]
        printed, complaint = _read(out), _read(errors)
    if missing.exists():
        lacking = missing.read_text(errors="replace")
        missing.unlink()
        if code or tool["kind"] != "script":
            return True, [lacking + printed + complaint]
    return judged(tool["kind"], code, printed, complaint)


def judged(kind: str, code: int, printed: str, complaint: str) -> tuple[bool, list[str]]:
    """A hook's standard output is a text of its own, since a client reads decisions from it."""
    if kind in ("script", "function"):
        is_usage = re.search(r"(?im)^\W*usage:", "\n".join(printed.split("\n")[:4])) is not None
        is_a_report = (
            0 < code < 10 and len(printed) >= SHORTEST_REPORT and not re.search(r"(?i)error|traceback|usage", complaint)
        )
        failed = is_usage or (code != 0 and not is_a_report)
        # The end of a traceback says what went wrong.
        cause = complaint.strip().rpartition("\n")[2] + "\n" if failed and "Traceback" in complaint else ""
        return failed, [cause + printed + complaint]
    # With 2 a hook blocks what the agent was about to do. A command has run whatever its programs made of the samples.
    is_broken = re.search(r"can't open file|syntax error|Syntax error|Traceback", complaint) is not None
    if kind == "hook" and (code not in (0, 2) or (code and is_broken)) and complaint:
        return True, [printed + complaint]
    return False, [json.dumps({"success": True, "exit_code": code}), printed, complaint]


def _scratch(folder: Path) -> IO[bytes]:
    return tempfile.TemporaryFile(dir=folder)


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT).decode(errors="replace")
