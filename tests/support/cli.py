"""Runs a command line in this process, through the same shell as the real program."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from proofpod.cli.shell import run


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def proofpod(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = run([str(argument) for argument in arguments])
    return Ran(code, out.getvalue(), err.getvalue())
