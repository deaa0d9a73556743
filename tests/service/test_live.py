"""`proofpod serve` as one command: SQLite, a real Temporal server and real pods."""

import json
import re
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from standardwebhooks.webhooks import Webhook

from proofpod.subjects.files import trees
from proofpod.subjects.files.unpacking import tree_folder
from tests.support.cli import proofpod
from tests.support.releases import PROFILE, notes_server, packed, running_host
from tests.support.service import ADMIN_KEY, eventually, running_service, settled, upload
from tests.support.site import form_token, post


@pytest.fixture(scope="module")
def host():
    with running_host() as host:
        yield host


@pytest.fixture(scope="module")
def live(tmp_path_factory, host):
    settings = {"npm_config_registry": f"{host.url}/", "no_proxy": "127.0.0.1", "PROOFPOD_POLL_SECONDS": "5"}
    settings["PROOFPOD_MCP_REGISTRY"] = host.url
    with running_service(tmp_path_factory.mktemp("live"), {**settings, "NPM_CONFIG_REGISTRY": f"{host.url}/"}) as live:
        yield live


def order(client, subject, **terms):
    body = {"subject": subject, "tier": "sprint", "profile": PROFILE, **terms}
    return client.post("/v1/verifications", json=body).raise_for_status().json()["id"]


def test_submit_watch_download_check_and_revoke(live, tmp_path, monkeypatch):
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    (server := tmp_path / "notes").mkdir()
    for name, text in notes_server().items():
        (server / name).write_text(text)
    options = ["--service", live.url, "--api-key", ADMIN_KEY, "--tier", "sprint", "--out", tmp_path / "out", "--json"]
    ran = proofpod("submit", server, *options, "--", "{workspace}")
    assert (ran.code, "Logged the plan" in ran.err) == (0, True), ran.err
    subject, base = ran.json()["subject"], f"/v1/verifications/{ran.json()['id']}"
    assert (subject["purl"], subject["source"]) == ("pkg:generic/notes@1.0.0", "notes.tgz")
    admin = live.client()
    (tmp_path / "key.pem").write_text(admin.get("/v1/log/key").text)
    (tmp_path / "bundle.zip").write_bytes(admin.get(f"{base}/bundle").content)
    for target in ("out", "bundle.zip"):
        checked = proofpod("check", tmp_path / target, "--key", tmp_path / "key.pem", "--service", live.url)
        assert (checked.code, "not checked" in checked.out) == (0, False), checked.out
    admin.post(f"{base}/revoke", json={"reason": "A mistake."}).raise_for_status()
    eventually(lambda: "proofpod_log_unsigned 0.0" in admin.get("/metrics").text, "a checkpoint")
    checked = proofpod("check", tmp_path / "out", "--key", tmp_path / "key.pem", "--service", live.url)
    assert (checked.code, "revoked" in checked.out) == (1, True)


@pytest.mark.slow
def test_a_failing_result_waits_for_its_reviewer_and_a_stranger_replays_it(live, tmp_path, monkeypatch):
    client = live.client(live.new_key())
    # A stranger's cache lacks the artifact, so this one must be new to ours.
    unseen = notes_server(f"1.0.{secrets.randbelow(10**12)}", broken=True)
    order_id = order(client, upload(client, packed(unseen)), review=True)
    base = f"/v1/verifications/{order_id}"
    assert settled(client, order_id)["state"] == "in_review"
    assert client.get(f"{base}/manifest").status_code == 404
    live.client().post(f"{base}/review", json={"decision": "confirm", "reason": "It is so."}).raise_for_status()
    assert settled(client, order_id)["verdict"] == "fail"
    assert client.get(f"{base}/manifest").status_code == 200
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    client.post(f"{base}/publish").raise_for_status()
    assert live.client(live.new_key()).get(f"{base}/upload").status_code == 404
    replay = ["replay", f"{live.url}/results/{order_id}", client.get(f"{base}/result").json()["findings"][0]["id"]]
    # The service shares this machine's cache, and a stranger would not.
    trees.remove(tree_folder(client.get(f"{base}/result").json()["subject"]["digest"]))
    assert "give --artifact" in proofpod(*replay).err
    (tmp_path / "tested.tgz").write_bytes(client.get(f"{base}/upload").content)
    assert proofpod(*replay, "--artifact", tmp_path / "tested.tgz", "--json").json()["reproduced"]


@pytest.mark.slow
def test_a_broken_release_gives_one_run_a_webhook_and_a_red_badge(live, host):
    client = live.client(live.new_key())
    secret = client.post("/v1/webhooks", json={"url": f"{host.url}/hook"}).json()["secret"]
    host.publish("1.0.0")
    package = {"registryType": "npm", "identifier": "notes", "version": "1.0.0", "transport": {"type": "stdio"}}
    entry = {"server": {"name": "io.example/notes", "version": "1.0.0", "packages": [package]}}
    host.pages["/v0.1/servers/io.example%2Fnotes/versions/latest"] = json.dumps(entry).encode()
    terms = {"subject": "mcp:io.example/notes", "tier": "sprint", "profile": PROFILE, "publish": True}
    base = f"/subscriptions/{client.post('/v1/subscriptions', json=terms).json()['id']}"

    def runs():
        return client.get(f"/v1{base}/verifications").json()["items"]

    def heard():
        return [Webhook(secret).verify(body, headers)["type"] for body, headers in host.taken]

    assert settled(client, eventually(runs, "the first run")[0]["id"])["verdict"].startswith("pass")
    assert "#b3261e" not in live.client(None).get(f"{base}/badge.svg").text
    single = order(live.client(), "npm:notes", publish=True)
    assert settled(live.client(), single)["verdict"].startswith("pass")
    host.publish("1.1.0", broken=True)
    eventually(lambda: ">outdated<" in live.client(None).get(f"/results/{single}/badge.svg").text, "a lapsed badge")
    second = settled(client, eventually(lambda: runs()[:-1], "the second run")[0]["id"])
    assert (second["subject"], second["verdict"]) == ("npm:notes@1.1.0", "fail")
    assert "#b3261e" in live.client(None).get(f"{base}/badge.svg").text
    assert client.get(f"/v1/verifications/{second['id']}/diff").json()["findings"]["new"]
    polled = client.get(f"/v1{base}").json()["polled_at"]
    eventually(lambda: client.get(f"/v1{base}").json()["polled_at"] != polled, "another look")
    first_two = runs()

    # A release during a pause waits for its end. Then a month passes.
    client.post(f"/v1{base}/pause")
    host.publish("1.2.0")
    eventually(lambda: client.get(f"/v1{base}").json()["latest_version"] == "1.2.0", "a look during the pause")
    assert runs() == first_two
    client.post(f"/v1{base}/resume")
    client.post(f"/v1/verifications/{eventually(lambda: runs()[:-2], 'the missed run')[0]['id']}/cancel")
    with closing(sqlite3.connect(live.home / "service/service.db", timeout=60)) as database, database:
        database.execute("UPDATE subscription SET created_at = datetime(created_at, '-32 days')")
    client.post(f"/v1/verifications/{eventually(lambda: runs()[:-3], 'the monthly run')[0]['id']}/cancel")
    client.post(f"/v1{base}/cancel")
    eventually(lambda: "subscription.drift" in heard() and "verification.finished" in heard(), "the webhooks")
    assert set(heard()) == {"verification.finished", "subscription.drift"}
    assert [(run["trigger"], run["subject"]) for run in runs()[:-2]] == [
        ("monthly", "npm:notes@1.2.0"),
        ("release", "npm:notes@1.2.0"),
    ]
    assert [line["cents"] for line in client.get("/v1/usage").json()["items"] if line["cents"]] == [30_000, 30_000]


def test_a_worker_looks_a_name_up_before_it_is_ordered(live, host):
    host.publish("3.0.0")
    browser = live.client(None)
    browser.post("/sign-in", data={"key": live.new_key(), "csrf": form_token(browser)})
    browser.csrf = form_token(browser)

    def quote_for(subject):
        path = post(browser, "/orders/new", subject=subject, tier="sprint").headers["location"]
        return eventually(lambda: re.search("Found.*|did not check out.*", browser.get(path).text, re.S), subject)[0]

    assert "npm:notes@3.0.0" in quote_for("npm:notes")
    assert "has no ntoes.\nCheck the spelling. If the package is private" in quote_for("npm:ntoes")


def test_a_subjects_fault_is_neither_retried_nor_a_verdict(live, host):
    host.moved["/moved.git/info/refs?service=git-upload-pack"] = f"http://localhost:{host.server_port}/beyond"
    client = live.client(live.new_key())
    ended = settled(client, order(client, f"{host.url}/moved.git"))
    assert (ended["state"], ended["error_code"], ended["verdict"]) == ("error", "subject_unavailable", None)
    assert "localhost has a private address" in ended["error"]
    assert not any(path.startswith("/beyond") for path in host.asked)
    about = [json.loads(line)["message"] for line in live.log.read_text().splitlines() if line.startswith('{"time"')]
    assert not any(ended["id"] in message and "'attempt': 2" in message for message in about)


def test_cancelling_removes_the_pod(live):
    def pods():
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                name, _, rest = stat.read_text().rpartition(") ")
                command = stat.with_name("cmdline").read_bytes()
            except OSError:
                continue
            if int(rest.split()[1]) == live.process.pid and b"start-dev" not in command:
                found.append(name)
        return found

    client = live.client(live.new_key())
    # Slow replies keep the run going until the cancellation arrives.
    files = notes_server("2.0.0")
    files["index.js"] = files["index.js"].replace(
        "  const file", "  for (const t = Date.now(); Date.now() < t + 40; );\n  const file"
    )
    order_id = order(client, upload(client, packed(files)))
    with client.stream("GET", f"/v1/verifications/{order_id}/events", timeout=600) as stream:
        assert any("Logged the plan" in line for line in stream.iter_lines())
    eventually(pods, "a pod")
    assert client.post(f"/v1/verifications/{order_id}/cancel").json()["state"] == "cancelled"
    eventually(lambda: not pods(), "the pods to go")
    assert [(line["reference"], line["cents"]) for line in client.get("/v1/usage").json()["items"]] == [(order_id, 0)]
    assert client.get(f"/v1/verifications/{order_id}/manifest").status_code == 404
