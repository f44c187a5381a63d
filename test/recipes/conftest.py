import pytest


@pytest.fixture(autouse=True)
def _on_one_thread(one_thread, one_child):
    pass
