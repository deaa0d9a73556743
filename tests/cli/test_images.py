"""`proofpod images`, as far as it goes with no engine."""

from tests.support.cli import proofpod


def test_a_push_that_could_not_happen_is_refused_before_any_build(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    monkeypatch.delenv("PROOFPOD_IMAGE_PREFIX", raising=False)
    ran = proofpod("images", "--push", "witness")
    assert (ran.code, "PROOFPOD_IMAGE_PREFIX" in ran.err) == (6, True)
    monkeypatch.setenv("PROOFPOD_IMAGE_PREFIX", "registry.example.com/team")
    assert proofpod("images", "--push", "--no-build", "witness").code == 6
    assert proofpod("images", "--no-build", "witness").out.startswith("registry.example.com/team/witness:")
