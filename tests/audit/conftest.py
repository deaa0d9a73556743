import pytest

from proofpod.audit.auditing import audit_subject
from tests.support.trees import write_tree


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PROOFPOD_OSV", raising=False)


@pytest.fixture
def audit(tmp_path):
    return lambda files, **options: audit_subject(str(write_tree(tmp_path / "subject", files)), **options)
