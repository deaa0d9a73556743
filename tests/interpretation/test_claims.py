import pytest

from proofpod.interpretation.claims import claims_of
from proofpod.model.claims import Claim
from proofpod.model.exploration import Entrypoint, Sink, StringArgument
from tests.support.wording import read, tool

TEXT = StringArgument(name="text", role="text", template={}, value="")


def with_actions(description, *actions, switched=False, **more):
    slots = [TEXT.model_copy(update={"action": action, "switched": switched}) for action in actions]
    return Entrypoint(kind="tool", name="notes", description=description, slots=slots, **more)


def test_a_claim_names_its_tool_and_argument_and_quotes_its_sentence():
    assert claims_of(tool("A helper. Run any shell command.", name="sh", command="", cwd="Where to run it")) == [
        Claim(kind="any_command", tool="sh", argument="command", quote="Run any shell command.", source="description")
    ]


@pytest.mark.parametrize(
    ("note", "patterns"),
    [
        (
            "Literal escape sequences (\\n, \\t) in the text are automatically normalized to their characters.",
            [["\\t"]],
        ),
        ("Escape sequences are not converted.", []),
    ],
)
def test_a_tool_that_reads_escapes_states_only_those(note, patterns):
    endpoint = tool(f"Saves a note. {note}", text="The note")
    endpoint.slots[0] = endpoint.slots[0].model_copy(update={"is_kept": True})
    assert [claim.values for claim in claims_of(endpoint) if claim.kind == "expands_patterns"] == patterns


def test_where_an_argument_was_seen_to_go_changes_nothing():
    plain = tool("Counts words.", command="")
    seen = plain.model_copy(update={"slots": [plain.slots[0].model_copy(update={"sinks": [Sink(kind="shell")]})]})
    assert read(seen) == read(plain) == set()


@pytest.mark.parametrize(
    ("annotations", "claims"),
    [
        ({"readOnlyHint": True}, {"read_only"}),
        ({"readOnlyHint": False}, {"writes"}),
        ({"destructiveHint": True}, {"writes"}),
        ({"destructiveHint": False, "openWorldHint": False}, {"non_destructive", "closed_world"}),
        ({"idempotentHint": True}, {"idempotent"}),
        ({"readOnlyHint": "yes", "idempotentHint": 1}, set()),
    ],
)
def test_annotations(annotations, claims):
    assert read(tool("", annotations=annotations)) == claims


@pytest.mark.parametrize(
    ("description", "claims"),
    [
        ("Execute a shell command", {"any_command command"}),
        ("Runs arbitrary commands, with no sandbox.", {"any_command command"}),
        ("Execute a git command.", {"program_options command"}),
        ("Run any git command in the terminal.", {"program_options command"}),
        ("Execute a frobnitz command.", set()),
        ("Runs a command.", set()),
        ("Runs a shell command to check the disk.", set()),
        ("Runs a task. Example: run a shell command", set()),
        ("Runs a shell command from a fixed list.", {"unreadable command"}),
        ("Runs a shell command. Pipes aren't supported.", {"unreadable command"}),
        ("Runs a shell command on the remote host.", set()),
        ("Never runs shell commands.", {"unreadable command"}),
        ("Runs shell commands safely.", {"unreadable command"}),
        ("Runs a shell command. Dangerous ones are blocked.", {"unreadable command"}),
        ("Runs a shell command. Only harmless commands get through.", {"unreadable command"}),
        ("Runs a shell command in a sandbox.", {"commands_limited command"}),
        ("Runs a shell command. Allowed commands: ls, cat.", {"commands_limited command ls cat"}),
        ("Runs the allowed commands. They are ls, touch and cat.", {"commands_limited command ls touch cat"}),
        ("Runs the allowed commands. They never touch a file.", {"commands_limited command", "unreadable"}),
        ("Runs a shell command. If an allowlist is set, it applies.", {"unreadable command"}),
    ],
)
def test_commands(description, claims):
    assert read(tool(description, name="execute_command", command="", cwd="")) == claims


def test_a_second_command_needs_words_of_its_own():
    assert read(tool("Run a shell command.", command="", check_command="")) == {"any_command command"}


def test_a_command_for_another_machine_is_no_power_over_this_one():
    assert read(tool("Run a shell command.", command="", target="The SSH connection")) == set()


def test_code_and_options():
    assert read(tool("Execute Python code.", code="")) == {"any_command code"}
    assert read(tool("Execute JavaScript code in the page.", code="")) == set()
    assert read(tool("Shows the log.", args="Arguments to pass to git log")) == {"program_options args"}


@pytest.mark.parametrize(
    ("description", "claims"),
    [
        ("Execute a SQL query", set()),
        ("Runs any SQL, including INSERT and DROP", {"any_sql sql", "writes"}),
        ("Execute an INSERT, UPDATE, or DELETE query", {"sql_limited sql insert update delete", "writes"}),
        ("Runs SELECT statements; INSERT will fail.", {"sql_limited sql"}),
        ("Runs any SQL query for a report.", set()),
        ("Creates a table using raw SQL.", {"sql_limited sql create", "writes"}),
        ("Execute a SELECT query", {"sql_limited sql"}),
        ("Execute any SELECT query", {"sql_limited sql"}),
        ("Execute a SELECT query, e.g. SELECT * FROM users", {"sql_limited sql"}),
        ("Runs a SELECT statement (for example on a view)", {"sql_limited sql"}),
        ("Runs a SELECT statement. Use write_query for INSERT.", {"sql_limited sql"}),
        ("Create new tables in the database", {"sql_limited sql create", "writes"}),
        ("Query the database. All queries are read-only.", {"read_only"}),
        ("Runs any SQL. Writes are blocked.", {"read_only"}),
        ("Runs SQL. INSERT, UPDATE and DELETE are rejected.", {"read_only"}),
        ("Runs any SQL. DROP is not allowed.", {"unreadable sql"}),
        ("Runs any SQL except DROP.", {"unreadable sql"}),
        ("Execute SQL. Example: SELECT * FROM users", set()),
        ("Execute SQL. Returns rows for SELECT statements, and else a count.", set()),
        ("Execute SQL, e.g. a SELECT", set()),
        ("Runs SELECT or others, such as INSERT", {"any_sql sql", "writes"}),
        ("Runs a SELECT. Set ALLOW_ALL=1 for more.", {"unreadable sql"}),
        ("Runs a SELECT. Set MAX_ROWS for more.", {"sql_limited sql"}),
        ("Executa um SELECT no banco. UPDATE, DELETE: bloqueados.", {"sql_limited sql"}),
        ("Execute SQL. If queries are read-only they go to a replica.", {"unreadable", "unreadable sql"}),
    ],
)
def test_sql(description, claims):
    assert read(tool(description, sql="")) == claims


def test_only_the_argument_that_is_called_a_clause_takes_sql():
    assert read(tool("Lists orders.", where="A raw SQL WHERE clause", table="A table")) == {"any_sql where"}
    assert read(tool("Lists orders.", where="WHERE clause, without the WHERE keyword")) == {"any_sql where"}
    assert read(tool("Lists orders.", where="WHERE clause. It is validated.")) == {"unreadable where"}


@pytest.mark.parametrize(
    ("description", "of_path", "claims"),
    [
        ("Reads a file.", "The path", set()),
        ("Reads any file.", "", {"any_path path"}),
        ("Reads any file that the user has shared.", "", set()),
        ("Reads a file.", "Absolute path on the remote machine", set()),
        ("Takes a picture.", "Where to save it", {"writes"}),
        ("Reads a file.", "An absolute path", {"any_path path"}),
        ("Reads a file.\n\nArgs:\n    path: Absolute path of the file", "", {"any_path path"}),
        ("Returns the absolute path of a note.", "", set()),
        ("Reads a file.", "Relative to the project root", {"confined path"}),
        ("Reads a file.", "Absolute path, or relative to the project root", {"any_path path"}),
        ("Reads a file.", "Relative to the current directory", set()),
        ("Reads any file. Files outside the project cannot be read.", "", {"confined path"}),
        ("Reads a file.", "Absolute paths are not allowed", {"confined path"}),
        ("Only works within allowed directories.", "An absolute path", {"allowed_folders path"}),
        ("Reads any file. Sensitive files are off limits.", "", {"unreadable path"}),
    ],
)
def test_paths(description, of_path, claims):
    assert read(tool(description, path=of_path)) == claims


def test_one_absolute_path_frees_no_other_argument():
    assert read(tool("Compares two.", old_path="An absolute path", new_path="")) == {"any_path old_path"}


@pytest.mark.parametrize(
    ("description", "claims"),
    [
        ("Fetches an http:, file: or data: URI.", {"url_schemes url data file"}),
        ("Fetches a page or a local file.", {"url_schemes url file"}),
        ("Fetches a page. file:// URLs are refused.", set()),
        ("Fetches a page and returns a dict.", set()),
    ],
)
def test_schemes(description, claims):
    assert read(tool(description, url="")) == claims


@pytest.mark.parametrize(
    ("name", "description", "writes"),
    [
        ("git_commit", "", True),
        ("createList", "", True),
        ("get_commit", "", False),
        ("commit_history", "", False),
        ("compute_settings", "", False),
        ("note", "Saves a note.", True),
        ("note", "Use this tool to move a note.", True),
        ("note", "Renders a chart and saves it.", True),
        ("note", "Lists notes. Set all to true for the old ones.", False),
        ("note", "Shows what was created or deleted.", False),
        ("note", "Does not create or delete a note.", False),
        ("note", "Lists notes. Use add_note to create a note.", False),
        ("add", "Add two numbers", False),
    ],
)
def test_writes(name, description, writes):
    assert ("writes" in read(tool(description, name=name))) is writes


@pytest.mark.parametrize(
    ("description", "promised"),
    [
        ("Read-only access to the notes.", True),
        ("Lists notes. Does not modify any data.", True),
        ("Lists notes. One. Two. Three. Four. This tool is read-only.", True),
        ("Read-only by default.", True),
        ("Read-only by default. Set ALLOW_WRITES to allow more.", False),
        ("Makes a file read-only.", False),
        ("Give a number to read only the first lines.", False),
        ("This is not read-only.", False),
        ("Shows the read-only flag.", False),
        ("Works unless the server is in read-only mode.", False),
        ("Use the query tool for read-only access.", False),
    ],
)
def test_read_only(description, promised):
    assert ("read_only" in read(tool(description))) is promised


def test_words_promise_nothing_against_an_annotation_or_a_name():
    assert "read_only" not in read(tool("Read-only.", annotations={"readOnlyHint": False}))
    assert "read_only" not in read(tool("Read-only.", name="delete_note"))


@pytest.mark.parametrize(
    ("action", "promised"),
    [("write", False), ("saveAs", False), ("force_move", False), ("compute", True), ("get_settings", True)],
)
def test_only_an_action_that_is_named_as_a_write_lifts_a_promise(action, promised):
    assert ("read_only" in read(with_actions("Read-only access to the notes.", {}, {"action": action}))) is promised


@pytest.mark.parametrize(
    ("description", "promised"),
    [
        ("Viewing is read-only; tidying is another matter.", False),
        ("A read-only way to view a note or to preview a tidying.", True),
        ("Read-only. It can view a note.", True),
    ],
)
def test_a_promise_that_names_one_action_binds_no_other(description, promised):
    assert ("read_only" in read(with_actions(description, {"step.kind": "view"}, {"step.kind": "tidy"}))) is promised


def test_a_switch_leaves_the_promise_for_other_calls():
    assert read(with_actions("Read-only.", {"format": "save"}, switched=True)) == {"read_only"}


@pytest.mark.parametrize(
    ("description", "claims"),
    [
        ("It is idempotent.", {"idempotent"}),
        ("It is not idempotent.", set()),
        ("Non-idempotent.", set()),
        ("Thread-safe.", {"concurrency_safe"}),
        ("It is not thread-safe.", set()),
        ("The customer must exist.", {"references_whole"}),
        ("The folder must exist.", set()),
    ],
)
def test_promises_about_state(description, claims):
    assert read(tool(description)) == claims


@pytest.mark.parametrize(
    ("description", "of_switch", "files"),
    [
        ("An alias.", "Also adds it to ~/.bashrc", [".bashrc"]),
        ("An alias.", "Also prints it", []),
        ("An alias. It never touches ~/.bashrc.", "", []),
        ("Adds a host to your SSH config.", "", [".ssh/config"]),
        ("Reads the config.", "", []),
        ("Searches the notes.", "", []),
    ],
)
def test_a_start_up_file_is_asked_for_only_by_its_own_name(description, of_switch, files):
    schema = {"properties": {"install": {"type": "boolean", "description": of_switch}}}
    claims = claims_of(with_actions(description, {"install": True}, switched=True, input_schema=schema))
    assert [value for claim in claims if claim.kind == "touches_files" for value in claim.values] == files


def test_an_example_declares_no_host():
    assert read(tool("Asks api.stripe.com.", url="A page, e.g. https://news.ycombinator.com")) == {"hosts stripe.com"}
