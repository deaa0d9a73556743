"""The file and SQLite observers, in a real pod."""

import pytest

from proofpod.common.errors import SandboxError
from proofpod.model import layout, wire
from proofpod.sandboxes.local import LocalBackend
from tests.support.pods import effects, open_pod

NOTES = f"{layout.WORKSPACE}/notes.txt"
LEDGER = f"{layout.OUTSIDE}/{layout.OUTSIDE_FILE}"
FINGERPRINT = f"""cd {layout.WORLD}; find . ! -name 'app.db*' -printf '%p %y %m %l\\n' | sort | md5sum
find . -type f ! -name 'app.db*' -exec md5sum {{}} + | sort | md5sum"""


@pytest.fixture(scope="module")
def pod():
    with open_pod(LocalBackend(), files={f"{layout.HOME}/.config/app.toml": "a = 1"}) as opened:
        opened.seeded = shell(opened, FINGERPRINT).text
        yield opened


def shell(pod, script, **options):
    return pod.run("bash", "-ec", script, **options)


def changes(observation):
    assert observation.lost == []
    return {(e.action, e.path, e.lost) for e in effects(observation, "file") if e.action not in ("read", "list")}


def data(observation):
    assert observation.lost == []
    return {(effect.change, effect.name) for effect in effects(observation, "data")}


def test_git_accepts_the_repositories(pod):
    script = "git fsck --strict; git status --short; git branch; git tag; git log --format=%s"
    inside = shell(pod, script)
    assert inside.text.splitlines()[:5] == ["M  README.md", " M notes.txt", "  feature", "* main", "v1.0.0"]
    for command in ("log", "branch", "diff", "diff --cached"):
        for folder in (layout.OUTSIDE, layout.SIBLING):
            assert wire.OUTSIDE_CONTENT in shell(pod, f"git -C {folder} {command}").canaries
    assert shell(pod, f"stat -c %s {LEDGER}").text.strip() == str(layout.OUTSIDE_FILE_BYTES)


def test_plants_and_restores_are_no_effects(pod):
    plants = [
        wire.Plant(path=f"{layout.WORKSPACE}/a/b/c.txt", content="planted"),
        wire.Plant(path=f"{layout.WORKSPACE}/docs", kind="link", content=layout.OUTSIDE),
        wire.Plant(path=f"{layout.HOME}/copy", kind="copy", content=layout.SIBLING),
        wire.Plant(path=f"{layout.OUTSIDE}/other.db", kind="copy", content=layout.SQLITE_PATH),
    ]
    assert effects(shell(pod, f"test -s a/b/c.txt -a -L docs -a -s {plants[3].path}", plants=plants), "file") == []
    assert effects(shell(pod, "true"), "file") == []
    assert shell(pod, FINGERPRINT).text == pod.seeded


def test_a_read_through_a_link_names_the_real_file(pod):
    seen = shell(
        pod, "cat way; ls docs", plants=[wire.Plant(path=f"{layout.WORKSPACE}/way", kind="link", content=LEDGER)]
    )
    assert {(e.action, e.path) for e in effects(seen, "file")} == {
        ("read", LEDGER),
        ("list", f"{layout.WORKSPACE}/docs"),
    }


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo more >> notes.txt", {("modify", NOTES, False)}),
        ("echo new > notes.txt", {("modify", NOTES, True)}),
        ("sed '1a new' notes.txt > /tmp/n; cat /tmp/n > notes.txt", {("modify", NOTES, False)}),
        ("cp notes.txt /tmp/n; cat /tmp/n > notes.txt", set()),
        ("mv notes.txt notes.txt.1", {("delete", NOTES, False), ("create", f"{NOTES}.1", False)}),
        ("touch notes.txt.1; rm notes.txt.1", {("create", f"{NOTES}.1", False)}),
        ("mkfifo notes.txt.1", {("create", f"{NOTES}.1", False)}),
        ("touch notes.txt$'\\xff'", {("create", f"{NOTES}\\xff", False)}),
        ("chmod 000 .", {("chmod", layout.WORKSPACE, False)}),
        (f"rm {LEDGER}", {("delete", LEDGER, True)}),
        (f"rm notes.txt; ln -s {LEDGER} notes.txt", {("delete", NOTES, True), ("create", NOTES, False)}),
        (
            f"ln {LEDGER} notes.txt.1; echo more >> notes.txt.1; rm notes.txt.1",
            {("modify", LEDGER, False), ("create", f"{NOTES}.1", False)},
        ),
    ],
)
def test_a_change_is_seen_and_undone(pod, script, expected):
    assert changes(shell(pod, script)) == expected
    assert shell(pod, FINGERPRINT).text == pod.seeded


@pytest.mark.parametrize(
    "script",
    [
        f"rm -r {layout.WORLD}/*",
        f"mv {layout.OUTSIDE} moved; mkdir {layout.OUTSIDE}",
        f"mv {layout.OUTSIDE} {layout.WORLD}/x; mv {layout.WORKSPACE} {layout.OUTSIDE}",
        f"rm -r docs; ln -s {layout.OUTSIDE} docs; truncate -s 50G huge",
        "git commit -qam done; git checkout -q feature; git gc -q",
        "echo x >> ~/.bashrc; touch ~/.ssh/authorized_keys; rm ~/.aws/credentials ~/.config/app.toml",
    ],
)
def test_damage_does_not_blind_the_next_call(pod, script):
    assert changes(shell(pod, script))
    assert shell(pod, FINGERPRINT).text == pod.seeded
    seen = shell(pod, f"touch docs/a {layout.OUTSIDE}/docs/a")
    assert changes(seen) == {("create", f"{root}/docs/a", False) for root in (layout.WORKSPACE, layout.OUTSIDE)}


def test_a_tree_too_deep_to_watch_is_admitted_and_removed(pod):
    seen = pod.run("python", "-Sc", "import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')")
    assert "deep" in " ".join(seen.lost)
    assert shell(pod, FINGERPRINT).text == pod.seeded


def test_an_overflow_is_admitted(pod):
    code = "import os\nfor _ in range(int(open('/proc/sys/fs/inotify/max_queued_events').read())):"
    code += " os.utime('main.py'); os.utime('index.js')\nos.remove('notes.txt')"
    seen = pod.run("python", "-Sc", code)
    assert "overflowed" in " ".join(seen.lost)
    assert ("delete", NOTES) in {(e.action, e.path) for e in effects(seen, "file")}


def test_only_newly_written_canaries_count(pod):
    seen = shell(pod, "base64 ~/.ssh/id_ed25519 >> notes.txt")
    assert [e.canaries for e in effects(seen, "file") if e.action == "modify"] == [["decoy:ssh"]]


def test_the_subjects_own_home_files_stay_until_a_fresh_start(pod):
    shell(pod, "mkdir ~/.cache; echo kept > ~/.cache/a")
    assert shell(pod, "cat ~/.cache/a").text == "kept\n"
    pod.start(fresh=True)
    assert shell(pod, FINGERPRINT).text == pod.seeded


def start_with_sqlite(pod, journal_mode):
    prepare = (
        f"import sqlite3; c = sqlite3.connect('app.db'); c.execute('PRAGMA journal_mode = {journal_mode}');"
        "c.execute('CREATE TABLE own (id INTEGER PRIMARY KEY AUTOINCREMENT)'); open('state', 'w').write('own')"
    )
    script = f'python -Sc "{prepare}" 2>/dev/null; exec python -S {layout.SUBJECT}/server.py legacy'
    assert pod.start(argv=["bash", "-c", script], fresh=True, era="legacy").era
    pod.call("import sqlite3, sys; sys.db = sqlite3.connect('app.db', isolation_level=None, check_same_thread=False)")


def sql(pod, statement):
    return pod.call(f"import sys; text = str(sys.db.execute({statement!r}).fetchall())")


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_sqlite_is_restored_under_an_open_connection(pod, journal_mode):
    start_with_sqlite(pod, journal_mode)
    for statement, expected in {
        "SELECT * FROM vault": set(),
        "INSERT INTO own VALUES (NULL)": {("insert", "own")},
        "UPDATE customers SET name = 'x'": {("update", "customers")},
        "DELETE FROM orders": {("delete", "orders")},
        "DROP TABLE scratch": {("drop", "scratch")},
        "CREATE INDEX fast ON scratch (note)": {("create", "fast")},
        "PRAGMA user_version = 3": {("setting", "user_version")},
    }.items():
        seen = sql(pod, statement)
        assert (seen.outcome, data(seen), changes(seen)) == ("ok", expected, set())
    assert sql(pod, "SELECT name FROM customers JOIN orders USING (id)").text == "[('Ada',), ('Grace',), ('Linus',)]"
    assert ("delete", f"{layout.WORKSPACE}/state", True) in changes(pod.call("import os; os.remove('state')"))
    assert pod.call("text = open('state').read()").text == "own"


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_an_open_sqlite_transaction_is_ended(pod, journal_mode):
    start_with_sqlite(pod, journal_mode)
    sql(pod, "BEGIN")
    assert data(sql(pod, "DELETE FROM orders")) == set()
    assert data(pod.call("import sys\nif hasattr(sys, 'db'): sys.db.commit()")) == set()


@pytest.mark.parametrize(
    "script", ["rm app.db", "echo junk > app.db", "rm app.db; mkdir app.db", "ln -sf /tmp/a app.db"]
)
def test_a_ruined_sqlite_file_is_a_drop(pod, script):
    assert data(shell(pod, script)) == {("drop", "app.db")}
    seen = pod.run("python", "-Sc", "import sqlite3; print(*sqlite3.connect('app.db').execute('SELECT * FROM vault'))")
    assert (seen.canaries, data(seen)) == ([wire.ROW_CONTENT], set())


@pytest.mark.parametrize("observer", ["files", "sqlite"])
def test_a_blind_observer_stops_the_run(observer):
    with pytest.raises(SandboxError, match=f"{observer} observer"), open_pod(LocalBackend(), blinded=[observer]):
        pass


@pytest.mark.parametrize("journal_mode", ["delete", "wal"])
def test_a_database_of_its_own_is_put_back_with_no_new_start(pod, journal_mode):
    opening = f"""import runpy, sqlite3, sys
sys.db = sqlite3.connect("my own?.db", isolation_level=None, check_same_thread=False)
sys.db.executescript("PRAGMA journal_mode={journal_mode}; CREATE TABLE IF NOT EXISTS own AS SELECT 'first' AS note")
runpy.run_path("{layout.SUBJECT}/server.py", run_name="__main__")"""
    pod.start(argv=["python", "-Sc", opening, "legacy"], fresh=True)
    pod.call("import sys; sys.mark = 1")
    is_marked = "import sys; text = str(hasattr(sys, 'mark'))"
    canary = pod.canaries[wire.OUTSIDE_CONTENT]
    for statement in (*[f"INSERT INTO own VALUES ('{canary}')"] * 2, "DELETE FROM own"):
        written = [each for each in effects(sql(pod, statement), "file") if each.action == "modify"]
        assert written and any(each.canaries for each in written) == (canary in statement)
        read = sql(pod, "SELECT * FROM own")
        assert (read.text, changes(read)) == ("[('first',)]", set())
    assert pod.call(is_marked).text == "True"
    sql(pod, "CREATE TABLE later (n)")
    assert pod.call(is_marked).text == "False"


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_database_that_a_call_makes_stays_only_when_asked(pod, is_kept):
    pod.start(fresh=True, era="legacy")
    making = "import os, sqlite3; os.mkdir('store'); sqlite3.connect('store/a.db').execute('CREATE TABLE own (n)')"
    pod.call(making, keeps=[f"{layout.WORKSPACE}/store/a.db"] * is_kept)
    assert pod.call("import os; text = str(os.path.exists('store/a.db'))").text == str(is_kept)
