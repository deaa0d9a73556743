import pytest

from proofpod.sandboxes.choice import choose_backend

# They share one Docker engine and one cluster, and some sweep them or fill a quota.
USE_CONTAINERS = (
    "tests/sandboxes/",
    "tests/gating/test_confinement.py",
    "tests/review/test_surroundings.py",
    "tests/review/test_ways_out.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all of a group. A file is a group, since its tests share fixtures that are slow to make."""
    for item in items:
        file = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group("containers" if file.startswith(USE_CONTAINERS) else file))


@pytest.fixture(scope="session")
def backend():
    return choose_backend("local")
