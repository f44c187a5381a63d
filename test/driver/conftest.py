from dataclasses import replace

import pytest

from xdsl_xnnpack import CompileResult


@pytest.fixture(autouse=True)
def _on_one_thread(one_thread, one_child):
    pass


@pytest.fixture
def with_buffer():
    """Gives a result whose file is another."""

    def swapped(result, buffer):
        built = result._built
        return CompileResult(replace(built, emitted=built.emitted._replace(program=buffer)))

    return swapped
