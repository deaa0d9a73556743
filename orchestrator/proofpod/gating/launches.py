"""Reads which package a command line starts. Nothing is run."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace

MAX_WRAPPERS = 8
_BRIDGES = ("mcp-remote", "mcp-proxy", "supergateway")
_SHELL_SYNTAX = re.compile(r"[;&|`<>\n]|\$\(")
_NPM_SWITCHES = "-y --yes -q --quiet --silent -s --no-install --prefer-online --prefer-offline --bun --"
_UV_SWITCHES = "-q --quiet -n --no-cache --refresh --isolated --native-tls --offline --frozen --locked --no-progress --"
_DOCKER_SWITCHES = "--interactive --tty --rm --init --read-only --privileged --detach --quiet --no-healthcheck"


class UnreadableLaunchError(Exception):
    """The message quotes no value, since any may be a secret."""


@dataclass(frozen=True)
class Launched:
    # npm, pypi and oci name a package; script and project a path; remote a URL; program anything else.
    kind: str
    target: str
    args: list[str] = field(default_factory=list)
    program: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    python: str | None = None
    # The moment after which no dependency may have been published.
    as_of: str | None = None
    # Options that change which code runs, and that a verification does not reproduce.
    unverified_options: list[str] = field(default_factory=list)

    @property
    def subject(self) -> str:
        """As `verify` takes it."""
        if self.target.startswith(("git+", "github:", "https://", "http://")) or is_path(self.target):
            return self.target
        return f"{self.kind}:{self.target}"


def is_path(text: str) -> bool:
    return bool(re.match(r"(?i)/|~[/\\]|~$|\.\.?([/\\]|$)|[a-z]:[/\\]|\\\\", text))


def program_name(command: str) -> str:
    return re.sub(r"\.(exe|cmd|bat|ps1)$", "", re.split(r"[/\\]", command)[-1].lower())


def split_line(line: str) -> list[str]:
    """Splits on spaces outside quotes. A backslash escapes only a space, so Windows paths stay whole."""
    lexer = shlex.shlex(line.replace("\\ ", "\0"), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return [word.replace("\0", " ") for word in lexer]
    except ValueError as error:
        raise UnreadableLaunchError("a quote in the command is never closed") from error


def command_words(command: str, args: list[str]) -> list[str]:
    """A `command` may be one program, with spaces in its path, or a whole line."""
    command = command.strip()
    if spaced := re.match(r"(?i)([a-z]:[/\\][^\"':]*?\.(?:exe|cmd|bat))(?:\s+(.*))?$", command):
        return [spaced[1], *split_line(spaced[2] or ""), *args]
    words = split_line(command)
    is_one_path = is_path(command) and program_name(command) in _READERS and program_name(words[0]) not in _READERS
    return [*([command] if is_one_path else words), *args]


def unwrap(argv: list[str]) -> tuple[list[str], dict[str, str]]:
    """The command inside cmd, PowerShell, wsl, sh, env or our own gate, and the variables set on the way."""
    env: dict[str, str] = {}
    for _ in range(MAX_WRAPPERS):
        while argv and re.match(r"[A-Za-z_]\w*=", argv[0]):
            name, _, env[name] = argv[0].partition("=")
            argv = argv[1:]
        if not argv:
            raise UnreadableLaunchError("the command is empty")
        inner = _inside(program_name(argv[0]), argv[1:])
        if inner is None:
            return argv, env
        argv = inner
    raise UnreadableLaunchError(f"the command has more than {MAX_WRAPPERS} wrappers")


def _inside(program: str, rest: list[str]) -> list[str] | None:
    if program in ("env", "exec"):
        return rest
    if program == "wsl":
        return _options(rest, "-e --exec --")[1]
    if program == "proofpod" and rest[:2] == ["gate", "run"] and "--" in rest:
        return rest[rest.index("--") + 1 :]
    if program not in ("cmd", "powershell", "pwsh", "sh", "bash", "zsh"):
        return None
    start = next((index for index, word in enumerate(rest) if re.fullmatch(r"(?i)/[ck]|-l?c|-command", word)), None)
    if start is None:
        return None
    line = rest[start + 1 :]
    words = split_line(line[0]) if len(line) == 1 else line
    # Such a line runs more than the one package, so it stays a program that nobody verified.
    return None if any(_SHELL_SYNTAX.search(word) for word in line) else words


def read_launch(argv: list[str]) -> Launched:
    argv, env = unwrap(argv)
    program = re.sub(r"(?<=python)[\d.]+$", "", program_name(argv[0]))
    launched = _READERS[program](argv[1:]) if program in _READERS else None
    launched = launched or Launched("program", argv[0], argv[1:])
    name = re.sub(r"(?<=.)(@|==).*", "", program if launched.kind == "program" else launched.target)
    url = next((word for word in launched.args if re.match(r"(?i)https?://", word)), None)
    if name in _BRIDGES and url:
        launched = Launched("remote", url, launched.args, program=launched.target)
    return replace(launched, env={**env, **launched.env})


def _options(words: list[str], switches: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The leading options, each with its value, and what follows them."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        name, equals, value = rest.pop(0).partition("=")
        if name not in switches.split():
            options.append((name, value if equals or not rest else rest.pop(0)))
    return options, rest


def _npx(words: list[str]) -> Launched | None:
    options, rest = _options(words, _NPM_SWITCHES)
    if not rest:
        return None
    packages = [value for name, value in options if name in ("-p", "--package")]
    others = [name for name, _ in options if name not in ("-p", "--package", "--before", "--loglevel", "--cache")]
    others += ["--package"] * len(packages[1:])
    args = rest[2:] if rest[1:2] == ["--"] else rest[1:]
    program, as_of = rest[0] if packages else None, dict(options).get("--before")
    return Launched("npm", (packages or rest)[0], args, program, as_of=as_of, unverified_options=others)


def _uvx(words: list[str]) -> Launched | None:
    options, rest = _options(words, _UV_SWITCHES)
    if not rest:
        return None
    given = dict(options)
    source, python = given.pop("--from", None) or given.pop("--spec", None), given.pop("--python", given.pop("-p", ""))
    version = python if re.fullmatch(r"3\.\d{1,2}", python) else None
    program, as_of = rest[0] if source else None, given.pop("--exclude-newer", None)
    return Launched("pypi", source or rest[0], rest[1:], program, {}, version, as_of, unverified_options=list(given))


def _uv(words: list[str]) -> Launched | None:
    if words[:2] == ["tool", "run"]:
        return _uvx(words[2:])
    before, rest = _options(words, _UV_SWITCHES)
    after, command = _options(rest[1:], _UV_SWITCHES)
    given = dict(before + after)
    folder = given.pop("--directory", None) or given.pop("--project", None)
    if rest[:1] != ["run"] or not command or not folder:
        return None
    if command[0].endswith(".py"):
        return Launched("script", f"{folder}/{command[0]}", command[1:], "python", unverified_options=list(given))
    return Launched("project", folder, command[1:], command[0], unverified_options=list(given))


def _docker(words: list[str]) -> Launched | None:
    if "run" not in words[:2]:
        return None
    flags = [word for word in words if re.fullmatch(r"-[itdq]+", word)]
    options, rest = _options(words[words.index("run") + 1 :], " ".join([_DOCKER_SWITCHES, *flags]))
    variables = (value.partition("=") for name, value in options if name in ("-e", "--env"))
    env = {name: value if equals else f"${{{name}}}" for name, equals, value in variables}
    others = [name for name, _ in options if name == "--entrypoint"]
    return Launched("oci", rest[0], rest[1:], env=env, unverified_options=others) if rest else None


def _after(verbs: str, read: Callable[[list[str]], Launched | None]) -> Callable[[list[str]], Launched | None]:
    return lambda words: read(words[1:]) if words and words[0] in verbs.split() else None


def _script(runtime: str) -> Callable[[list[str]], Launched | None]:
    return lambda words: Launched("script", words[0], words[1:], runtime) if words and words[0][:1] != "-" else None


_READERS: dict[str, Callable[[list[str]], Launched | None]] = {
    **dict.fromkeys(("npx", "bunx", "pnpx"), _npx),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _after("exec dlx x", _npx)),
    **dict.fromkeys(("docker", "podman"), _docker),
    "uvx": _uvx,
    "uv": _uv,
    "pipx": _after("run", _uvx),
    "node": _script("node"),
    "python": _script("python"),
}
