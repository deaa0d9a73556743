"""The witness's command loop: one JSON line in, one out. It ends the moment its input closes."""

import gc
import os
import sys
import threading
from queue import SimpleQueue


def _read_commands(lines: SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        lines.put(line)
    os._exit(0)


def main() -> None:
    # A stray print must not reach the host.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_commands, args=(lines,), daemon=True).start()
    # A witness starts for every world. Its imports make no garbage, and it has no use for pydantic's plug-ins.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    gc.disable()
    from proofpod.witness.commands import Witness

    witness = Witness()
    gc.freeze()
    gc.enable()
    while True:
        answers.write(witness.answer(lines.get()))
        answers.flush()


if __name__ == "__main__":
    main()
