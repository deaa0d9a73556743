"""`proofpod init`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from proofpod.cli.output import print_text


def init(
    folder: Annotated[Path, typer.Argument(help="The root of the server's repository.")] = Path(),
    action: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME@COMMIT", help="Where GitHub finds the Proofpod action.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a profile, and a GitHub workflow that verifies each push."""
    from proofpod.gating.scaffold import PROFILE, scaffold

    for path, written in scaffold(folder, action, force=force).items():
        print_text(f"Wrote {path}" if written else f"Kept {path}, which exists. --force replaces it.")
    if not action:
        print_text("On GitHub, set the variables PROOFPOD_REPOSITORY and PROOFPOD_REF to your copy of Proofpod.")
    print_text(f"Try it now: proofpod verify {shlex.quote(str(folder))} --profile {shlex.quote(str(folder / PROFILE))}")
