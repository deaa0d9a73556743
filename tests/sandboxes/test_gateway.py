"""A guarded download, on each backend. Every address here is a listener of the test's own, on loopback."""

import json

import pytest

from proofpod.model.pod import Download
from tests.support.releases import running_host

# In Kubernetes the gateway's loopback is the pod's, so the client listens on the same port as the host does.
CLIENT = """
import http.server, json, os, socket, struct, sys, threading, urllib.error, urllib.request
port = int(sys.argv[1])
own = http.server.HTTPServer(("127.0.0.1", port), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=own.serve_forever, daemon=True).start()

def status(url, proxies=None):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler(proxies)).open(url).status
    except urllib.error.HTTPError as error:
        return error.code

kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
kernel.send(struct.pack("IHHIIB11x", 28, 34, 0x301, 1, 0, socket.AF_INET))  # RTM_GETRULE
print(json.dumps({
    "direct": status(f"http://127.0.0.1:{port}/direct", {}),
    "allowed": status(f"http://127.0.0.1:{port}/"),
    "refused": status(f"http://localhost:{port}/refused"),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "has_rule": struct.pack("HHII", 12, 20, os.getuid(), os.getuid()) in kernel.recv(1 << 16),
}))
"""


def test_a_guarded_download_has_no_way_out_but_the_gateway(backend, tmp_path):
    if backend.name == "docker" and "bridge" in {network["Name"] for network in backend.api.networks()}:
        pytest.skip("From a bridge, the gateway cannot reach the test's loopback.")
    with running_host() as host:
        host.pages["/"] = b"hello"
        argv = ["python3", "-c", CLIENT, str(host.server_port)]
        allowed = [f"127.0.0.1:{host.server_port}"]
        job = Download(argv=argv, folder=tmp_path, allowed_hosts=allowed, env={"no_proxy": "*"})
        done = backend.download(job)
    assert done.exit_code == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["direct"], seen["allowed"], seen["refused"]) == (404, 200, 403)
    assert "The host localhost has a private address" in done.stderr
    assert set(host.asked) <= {"/"}
    assert seen["has_rule"] or seen["interfaces"] == ["lo"]
