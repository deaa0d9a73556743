"""Runs first in a guarded sandbox: hands the proxy a port on this loopback, then becomes the client.

Arguments: PORT COMMAND...
"""

import os
import signal
import socket
import sys
from pathlib import Path

# For git:// URLs, which know no HTTP proxy. git gives it the host and the port.
_GIT_TUNNEL = r"""#!/bin/bash
exec 3<>/dev/tcp/127.0.0.1/PORT
printf 'CONNECT %s:%s HTTP/1.0\r\n\r\n' "$1" "$2" >&3
read -r _ status _ <&3 && read -r <&3 && test "$status" = 200 || exit 1
cat <&3 &
exec cat >&3
"""


def main(port: str, *argv: str) -> None:
    with socket.create_server(("127.0.0.1", int(port)), backlog=512) as door, socket.socket(socket.AF_UNIX) as proxy:
        proxy.connect(str(Path(__file__).with_name("socket")))
        socket.send_fds(proxy, [b"."], [door.fileno()])
    tunnel = Path("/tmp/git-tunnel")
    tunnel.write_text(_GIT_TUNNEL.replace("PORT", port))
    tunnel.chmod(0o755)
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(argv[0], argv, {**os.environ, "GIT_PROXY_COMMAND": str(tunnel)})


if __name__ == "__main__":
    main(*sys.argv[1:])
