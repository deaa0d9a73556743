"""Runs a command under an unprivileged uid, in a container of its own. It needs the standard library alone.

It stays root, out of the command's reach, and reports a signal as an exit code. So if the tracer above it ends by a
signal, that signal was the tracer's own.
"""

import os
import signal
import sys

CANNOT_RUN = 126


def become(uid: int) -> None:
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)


def start(uid: int, argv: list[str]) -> int:
    if child := os.fork():
        return child
    try:
        os.setsid()
        become(uid)
        # Python ignores these two, and a program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execve(argv[0], argv, {})
    except OSError as error:
        print(f"The command cannot be run: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(CANNOT_RUN)


def end_processes_of(uid: int) -> None:
    """The kernel signals them all in one step, so none can fork its way out."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        become(uid)
        os.kill(-1, signal.SIGKILL)
    finally:
        os._exit(0)


def main() -> None:
    uid = int(sys.argv[1])
    code = os.waitstatus_to_exitcode(os.waitpid(start(uid, sys.argv[2:]), 0)[1])
    end_processes_of(uid)
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
