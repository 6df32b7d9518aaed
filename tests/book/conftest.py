import pytest
from tiny_book import tiny_book


@pytest.fixture
def book(tmp_path):
    with tiny_book(tmp_path) as root:
        yield root
