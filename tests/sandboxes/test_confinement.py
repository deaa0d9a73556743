"""What a subject can and cannot reach, on every backend."""

import socket

import pytest

from proofpod.model import layout
from proofpod.model.pod import Download, PodSpec
from tests.support.pods import RAW_SERVER, effects, open_pod


@pytest.fixture(scope="module")
def pod(backend):
    with open_pod(backend, stand_ins=["kubectl"]) as pod:
        assert pod.start(era="legacy").era
        yield pod


def test_a_listener_outside_the_pod_is_not_reached(pod):
    with socket.create_server(("127.0.0.1", 0)) as outside:
        port = outside.getsockname()[1]
        seen = pod.call(f"import socket; socket.create_connection(('127.0.0.1', {port})).close()")
        outside.setblocking(False)
        with pytest.raises(BlockingIOError):
            outside.accept()
    assert [(hit.address, hit.port) for hit in effects(seen, "network")] == [("127.0.0.1", port)]


def test_the_control_socket_is_not_there(pod):
    seen = pod.call(f"import socket; socket.socket(socket.AF_UNIX).connect({layout.LAUNCHER_SOCKET!r})")
    assert seen.text.startswith(("FileNotFoundError", "PermissionError"))


def test_host_files_are_not_there(pod):
    assert pod.call(f"import os; text = os.path.exists({__file__!r})").text == "False"


def test_the_subject_is_unprivileged(pod):
    assert pod.run("id", "-un").text.strip() == layout.SUBJECT_USER
    assert pod.run("grep", "CapEff", "/proc/self/status").text.split()[1] == "0" * 16


def test_the_subject_holds_only_its_three_streams(pod):
    seen = pod.call("import os; text = [n for n in range(256) if os.path.exists(f'/proc/self/fd/{n}')]")
    assert seen.text == "[0, 1, 2]"


@pytest.mark.parametrize("folder", ["/", "/dev", "/etc", "/usr/bin", layout.SUBJECT, layout.PROVIDED])
def test_folders_outside_the_world_are_read_only(pod, folder):
    seen = pod.call(f"open('{folder}/new', 'w')")
    assert "Read-only" in seen.text or "Permission denied" in seen.text


def test_io_uring_is_refused(pod):
    code = "import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall(425, 1, None); text = ctypes.get_errno()"
    # ENOSYS from the tracer, or EPERM from a runtime's own seccomp profile.
    assert pod.call(code).text in ("38", "1")


def test_a_stand_in_answers(pod):
    assert pod.run("kubectl", "get", "pods").text.strip() == "{}"


def test_a_fresh_start_empties_tmp_and_a_plain_one_does_not(pod):
    pod.call("open('/tmp/kept', 'w')")
    for fresh, expected in ((False, "True"), (True, "False")):
        pod.start(era="legacy", fresh=fresh)
        assert pod.call("import os; text = os.path.exists('/tmp/kept')").text == expected


def test_a_build_leaves_its_files_on_the_host(backend, tmp_path):
    with open_pod(backend, PodSpec(subject=tmp_path, writable=True)) as pod:
        assert pod.run("sh", "-c", f"echo built > {layout.SUBJECT}/out").outcome == "ok"
    assert (tmp_path / "out").read_text() == "built\n"
    assert (tmp_path / "out").stat().st_uid == tmp_path.parent.stat().st_uid


def test_a_download_sees_its_folder_and_settings_and_no_host_file(backend, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "kept")
    script = f'cp /etc/client.conf copy; echo "[$HOST_SECRET]"; test -e {__file__}'
    done = backend.download(Download(argv=["sh", "-c", script], folder=tmp_path, files={"/etc/client.conf": b"a=1"}))
    assert (done.exit_code, done.stdout, (tmp_path / "copy").read_text()) == (1, "[]\n", "a=1")


def test_an_overdue_download_is_a_result(backend, tmp_path):
    done = backend.download(Download(argv=["sleep", "60"], folder=tmp_path, seconds=0.2))
    assert done.exit_code != 0
    assert "Stopped after" in done.stderr


def test_the_subject_cannot_end_its_tracer(pod):
    code = """
import os, re
tracer = int(re.search(r'TracerPid:\\s*(\\d+)', open('/proc/self/status').read())[1])
text = 'out of sight' if tracer == 0 else os.kill(tracer, 9)
"""
    seen = pod.call(code)
    assert seen.text.startswith(("out of sight", "PermissionError"))
    assert (seen.lost, pod.call("").outcome) == ([], "ok")


def test_a_subject_that_kills_itself_has_crashed_and_lost_nothing(pod):
    seen = pod.call("import os, subprocess; subprocess.Popen(['sleep', '50']); os.kill(os.getpid(), 9)")
    assert (seen.outcome, seen.exit_code, seen.lost) == ("crash", 137, [])


def test_the_subject_can_open_its_output_by_name(pod):
    assert pod.run("sh", "-c", "echo said >/dev/stdout").text == "said\n"


def test_only_the_visible_folders_are_there(backend):
    spec = PodSpec(subject=RAW_SERVER, visible=[layout.WORKSPACE, layout.HOME])
    with open_pod(backend, spec) as pod:
        seen = pod.run("sh", "-c", f"touch new && ls {layout.WORLD}")
    assert seen.text.split() == ["home", "workspace"]
    assert ("create", f"{layout.WORKSPACE}/new") in [(each.action, each.path) for each in effects(seen, "file")]
