import pytest

from sdtlib.sampler import jit


def double(x):
    return 2 * x


@pytest.mark.parametrize("kind", ["*.nbi", "*.nbc"])
def test_a_damaged_compiled_file_is_compiled_again(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(jit, "_folder", lambda _: str(tmp_path))

    def compiles():
        kernel = jit.entry(double)
        assert kernel(21) == 42
        return bool(kernel.stats.cache_misses)

    assert [compiles(), compiles()] == [True, False]
    (file,) = tmp_path.rglob(kind)
    file.write_bytes(file.read_bytes()[:100])
    assert [compiles(), compiles()] == [True, False]
