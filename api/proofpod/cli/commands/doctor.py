"""`proofpod doctor`"""

from typing import Annotated

import typer

from proofpod.cli.output import JsonFlag, print_json, print_status, progress
from proofpod.model.errors import Exit


def doctor(
    backend: Annotated[str, typer.Option(metavar="auto|local|docker|kubernetes", help="Where pods run.")] = "auto",
    as_json: JsonFlag = False,
) -> None:
    """Test that this machine can run pods and sign, and say how to mend what cannot."""
    from proofpod.cli.diagnosis import diagnose

    checks = []
    for check in diagnose(backend, progress):
        checks.append(check)
        if not as_json:
            print_status(check.name, check.status, check.detail)
            if check.next_step:
                print_status("", "next step", check.next_step)
    healthy = all(check.status != "failed" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    raise typer.Exit(Exit.PASSED if healthy else Exit.OUR_FAULT)
