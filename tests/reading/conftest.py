import numpy as np
import pandas as pd
import pytest

from sdtlib import read_trials


@pytest.fixture
def study():
    """Two groups of four people, each with 24 targets in two tasks and 24 lures."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"id": np.repeat(np.arange(1, 9), 48), "word": np.tile(np.arange(48), 8)})
    old = frame["word"] < 24
    return frame.assign(
        group=np.where(frame["id"] <= 4, "young", "older"),
        task=np.where(frame["word"] % 2, "deep", "shallow"),
        type=np.where(old, "old", "new"),
        key=np.where(rng.random(len(frame)) < np.where(old, 0.75, 0.25), "f", "j"),
        secs=rng.uniform(0.3, 2, len(frame)).round(3),
    )


@pytest.fixture
def read():
    def read(files, **options):
        usual = {"participant": "id", "signal": "type=old", "response": "key=f"}
        return read_trials(files, **usual | options)

    return read
