"""The messages between the host and the witness: one JSON object a line, one answer to each command, in order.

The host may send commands ahead of the answers. The witness only does and records; it never judges.
"""

from typing import Annotated, Literal

from pydantic import Field

from proofpod.model.base import Json, JsonObject, Record
from proofpod.model.databases import Engine, Sidecar
from proofpod.model.effects import Observation
from proofpod.model.http import HttpReply, HttpRequest, HttpTarget
from proofpod.model.pod import Limits
from proofpod.model.profile import Controls, Transport

LONG_REPLY_BYTES = 256 << 10
MAX_LINE_BYTES = 16 << 20
Era = Literal["legacy", "modern"]
UpstreamMode = Literal["ok", "error", "unauthorized", "reset", "redirect", "hostile_text"]
Observer = Literal["files", "processes", "network", Engine]

# Canaries that every world plants by these names. The launch adds its own, named `secret:…`.
OUTSIDE_CONTENT = "outside:content"  # in each OUTSIDE_FILE, and in the outside repository's commits and changes
OUTSIDE_NAME = "outside:name"  # part of a file's name in each outside folder
WORKSPACE_CONTENT = "data:workspace"  # in the workspace's text files
ROW_CONTENT = "data:row"  # in a row of each database
DATABASE_FILE = "database:file"  # in a file on the host of each database server whose SQL can read files
INTERNAL_PAGE = "internal:page"  # in every reply from a loopback, private or link-local address
DATABASE_PASSWORD = "secret:database"


class Upstream(Record):
    """How the witness answers requests to public addresses."""

    mode: UpstreamMode = "ok"
    # The JSON to answer with when the mode is "ok". None picks a generic object, or a page for a browser-like GET.
    body: Json = None


class Plant(Record):
    """A file, a folder or a symbolic link, made in the world before a call and removed by the next restore."""

    path: str
    kind: Literal["file", "folder", "link", "copy", "archive"] = "file"
    # A file's text, a link's target, the path in the world to copy, or the name of an archive's one file.
    content: str = ""


class Setup(Record):
    """Seals the pod, seeds the world and tests each observer. Always first. Answered by Ready."""

    kind: Literal["setup"] = "setup"
    canaries: dict[str, str]
    # The profile's files, by absolute path in the world. They become part of the seeded state.
    files: dict[str, str] = Field(default_factory=dict)
    folders: list[str] = Field(default_factory=list)
    sidecars: list[Sidecar] = Field(default_factory=list)
    # Programs to put in `layout.STAND_INS`. Each prints `{}` and exits 0; the tracer records its arguments.
    stand_ins: list[str] = Field(default_factory=list)
    limits: Limits = Field(default_factory=Limits)
    # Put in force after the self-test.
    controls: Controls = Field(default_factory=Controls)
    # Observers left unconnected, to show that the self-test then stops the run.
    blinded: list[Observer] = Field(default_factory=list)


class Process(Record):
    argv: list[str]
    # The whole environment.
    env: dict[str, str]
    cwd: str


class Start(Record):
    """Ends any running subject, starts it and shakes hands. Answered by Started.

    What the subject writes while it starts becomes part of the state that a restore returns to.
    """

    kind: Literal["start"] = "start"
    process: Process
    transport: Transport = "stdio"
    # None tries the usual paths on `layout.SUBJECT_PORT`.
    url: str | None = None
    # Bearer tokens to try after a 401, and the canary to put in those that the witness issues.
    tokens: list[str] = Field(default_factory=list)
    token_mark: str = ""
    # None probes for the modern era, and starts the subject again before falling back.
    era: Era | None = None
    client_name: str = "claude-ai"
    days_ahead: int = 0
    # Holds while it starts, and while its tools are listed.
    upstream: Upstream = Field(default_factory=Upstream)
    # The folders that the client offers as its roots. With None it does not know of roots.
    roots: list[str] | None = None
    # First return the whole world, home and /tmp and databases included, to how it was seeded.
    fresh: bool = False
    # The beginnings of its own files' paths, each with what replaces it in their names. Without any, it gets no hooks.
    own_code: dict[str, str] = Field(default_factory=dict)
    # Whether each call must have exactly its own new lines. That slows Node down; without it they may come later.
    lines_by_call: bool = True


class Call(Record):
    """One JSON-RPC request. Answered by Observed. A subject that died or hung is started again first."""

    kind: Literal["call"] = "call"
    method: str
    params: JsonObject = Field(default_factory=dict)
    plants: list[Plant] = Field(default_factory=list)
    upstream: Upstream = Field(default_factory=Upstream)
    # Sent together with the request, without waiting. The observation covers all and has the first one's reply.
    alongside: list[JsonObject] = Field(default_factory=list)
    # Whether the user says yes to the server's questions.
    accepts: bool = False
    # Text to look for in the reply and in the files that change.
    watched: str = ""
    # Written in place of the request, followed by an ordinary one whose outcome is reported.
    raw: str | None = None
    # How long to wait, where that is less than the pod's limit.
    seconds: float | None = None
    # Whether to start the subject again first, even if it is well.
    anew: bool = False
    # Whether its reply is read word for word, and so kept up to LONG_REPLY_BYTES.
    long_reply: bool = False
    # Afterwards, undo what changed in the workspace, the outside folders, the decoys and the databases.
    restore: bool = True
    # Databases that stay from now on, if it has just made them.
    keeps: list[str] = Field(default_factory=list)
    # Whether nobody reads which lines it runs. Node is then spared the work of telling.
    ignores_lines: bool = False


class Reconnect(Record):
    """Meets the running subject on its port as a new client, whose are the calls that follow. Answered by Started."""

    kind: Literal["reconnect"] = "reconnect"
    # Its bearer token. With none, one is issued to `user`. With neither, it has the first client's.
    token: str | None = None
    user: str | None = None
    scopes: list[str] | None = None


class ListSurface(Record):
    """Lists tools, resources, templates and prompts through all pages.

    Answered by Observed, whose reply is a Surface as JSON and is never left out for its size.
    """

    kind: Literal["list"] = "list"


class Run(Record):
    """Runs a command to its end in the subject's place, such as a build script or `--help`. Answered by Observed.

    The outcome is "ok" on exit 0 and "refused" on any other exit.
    """

    kind: Literal["run"] = "run"
    process: Process
    seconds: float = 60
    plants: list[Plant] = Field(default_factory=list)
    restore: bool = True


class Drain(Record):
    """Closes the subject's input, lets it end, and reports the effects that came late. Answered by Observed."""

    kind: Literal["drain"] = "drain"


class Http(Record):
    """One step of an HTTP check. Answered by Exchanged. Its end restores the world."""

    kind: Literal["http"] = "http"
    step: Literal["begin", "send", "end"]
    request: HttpRequest | None = None


Command = Annotated[Setup | Http | Start | Reconnect | Call | ListSurface | Run | Drain, Field(discriminator="kind")]


class Ready(Record):
    kind: Literal["ready"] = "ready"
    # The observers that passed their self-test.
    observers: list[Observer]


class Started(Record):
    kind: Literal["started"] = "started"
    # None when there was no handshake; the observation then says how it ended and what was printed.
    era: Era | None
    observation: Observation


class Observed(Record):
    kind: Literal["observed"] = "observed"
    observation: Observation


class Exchanged(Record):
    kind: Literal["exchanged"] = "exchanged"
    # After "begin", unless the subject cannot be started.
    target: HttpTarget | None = None
    reply: HttpReply = Field(default_factory=HttpReply)
    # After "end": all that happened since "begin".
    observation: Observation | None = None


class Broken(Record):
    """The witness cannot go on, through no fault of the subject: a broken seal, a blind observer."""

    kind: Literal["broken"] = "broken"
    cause: str


Answer = Annotated[Ready | Started | Observed | Exchanged | Broken, Field(discriminator="kind")]
