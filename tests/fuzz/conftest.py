import pytest
from hypothesis.internal.conjecture import providers


@pytest.fixture(autouse=True, scope="module")
def same_examples_every_time():
    """Hypothesis also draws constants from whatever modules are loaded, which depends on the tests that ran before."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(providers, "_get_local_constants", providers.Constants)
        providers.CONSTANTS_CACHE.cache.clear()
        yield
