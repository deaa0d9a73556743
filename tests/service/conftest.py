import pytest

from tests.support.desk import Desk
from tests.support.postgres import running_postgres


@pytest.fixture(scope="package")
def new_postgres_database():
    with running_postgres() as new_database:
        yield new_database


@pytest.fixture
def new_desk(tmp_path):
    made = []

    def make(database_url=f"sqlite:///{tmp_path}/service.db", **settings):
        made.append(Desk(database_url, tmp_path / "blobs", **settings))
        return made[-1]

    yield make
    for desk in made:
        desk.service.engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def desk(request, new_desk):
    if request.param == "sqlite":
        return new_desk()
    return new_desk(request.getfixturevalue("new_postgres_database")())
