import time
from concurrent.futures import ThreadPoolExecutor

from sdtlib.base import cache


def test_a_result_wanted_twice_at_once_is_computed_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SDT_CACHE", str(tmp_path))
    calls = []

    def compute():
        calls.append(1)
        time.sleep(0.1)
        return 42

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(cache.remember, ["key"] * 2, [compute] * 2)) == [42, 42]
    assert len(calls) == 1
