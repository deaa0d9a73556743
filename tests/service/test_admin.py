"""The commands that work straight on the database."""

from tests.support.cli import proofpod


def test_an_operator_with_no_key_makes_lists_and_revokes_one(desk, monkeypatch):
    monkeypatch.setenv("PROOFPOD_DATABASE_URL", desk.service.settings.database_url)
    assert proofpod("migrate").code == 0
    organisation = proofpod("admin", "create-organisation", "Tests").out.strip()
    client = desk.client(proofpod("admin", "create-key", "--organisation", organisation).out.strip())
    assert client.get("/v1/verifications").status_code == 200
    [listed] = [line.split() for line in proofpod("admin", "list-keys").out.splitlines() if organisation in line]
    assert listed[2:] == ["customer", "active"]
    assert proofpod("admin", "revoke-key", listed[0]).code == 0
    assert client.get("/v1/verifications").status_code == 401
    assert proofpod("admin", "create-key", "--organisation", "org_unknown").code == 6
