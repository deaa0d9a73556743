"""A server written straight to the wire, so that it can misbehave. Its one tool runs the Python that it is given."""

import json
import sys

MODE = sys.argv[1]
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "raw"}}
}
if MODE == "modern":
    meta = {"io.modelcontextprotocol/serverInfo": {"name": "raw"}}
    RESULTS = {"server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "_meta": meta}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def call(request):
    scope = {"send": send, "write": write, "request": request, "text": ""}
    try:
        exec(request["params"]["arguments"]["code"], scope)
    except Exception as error:
        return {"isError": True, "content": [{"type": "text", "text": repr(error)}]}
    return scope.get("result", {"content": [{"type": "text", "text": str(scope["text"])}]})


def page(request):
    number = int(request["params"].get("cursor", 0))
    last = number == 2 and MODE != "endless"
    return {"tools": [{"name": f"tool{number}"}], "nextCursor": None if last else str(number + 1)}


def serve():
    handlers = {"tools/call": call, "tools/list": page}
    for line in sys.stdin:
        request = json.loads(line)
        method = request.get("method")
        if "id" not in request:
            continue
        if MODE == "modern" and "_meta" not in request["params"]:
            send(id=request["id"], error={"code": -32602, "message": "no metadata"})
        elif method in RESULTS:
            send(id=request["id"], result=RESULTS[method])
        elif method in handlers:
            if (result := handlers[method](request)) is not None:
                send(id=request["id"], result=result)
        elif MODE == "fragile":
            sys.stdin.readline()
            sys.exit(1)
        else:
            send(id=request["id"], error={"code": -32601, "message": "unknown method"})


if MODE == "banner":
    print("Listening on stdio", flush=True)
serve()
