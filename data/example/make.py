"""Write the example: a simulated recognition experiment, as PsychoPy would have saved it.

Run ``python data/example/make.py``.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import sdtlib

DESIGN = sdtlib.Design(participants=24, items=64, dprime=1.3, criterion=0.15, dprime_diff=0.5)
SEED = 1
WORDS = """
acorn anchor apron attic badge barrel basket beacon blanket bridge bucket cabin candle canoe
carpet castle cellar chimney cloak compass cradle curtain dagger drum engine fence fiddle flask
fountain garden glove hammer harbour helmet island kettle ladder lantern lemon magnet meadow
mirror napkin needle orchard paddle pebble pillow pocket puppet ribbon saddle shovel spider
statue temple thimble tunnel turnip valley wagon walnut whistle window
""".split()  # noqa: SIM905


def export(number: int, trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One participant's file: instructions, practice, then the test, with a few timeouts."""
    old_key, new_key = ("f", "j") if number < DESIGN.participants // 2 else ("j", "f")
    test = pd.DataFrame(
        {
            "phase": "test",
            "list": np.where(trials["condition"] > 0, "deep", "shallow"),
            "word": np.array(WORDS)[trials["item"]],
            "status": np.where(trials["signal"] > 0, "old", "new"),
            "key_resp.keys": np.where(trials["response"], old_key, new_key),
            "key_resp.rt": rng.lognormal(-0.1, 0.45, len(trials)).round(3),
        }
    ).sample(frac=1, random_state=rng)
    test.loc[test["key_resp.rt"] > 2.5, ["key_resp.keys", "key_resp.rt"]] = "None", np.nan
    opening = pd.DataFrame(
        {
            "phase": ["instructions", "practice", "practice"],
            "word": ["", "table", "river"],
            "status": ["", "old", "new"],
            "key_resp.keys": ["space", old_key, new_key],
        }
    )
    rows = pd.concat([opening, test])[list(test)]
    return rows.assign(old_key=old_key, participant=f"{number + 1:03}")


if __name__ == "__main__":
    rng = np.random.default_rng(SEED)
    for number, trials in sdtlib.simulate(DESIGN, seed=SEED).groupby("participant"):
        path = Path(__file__).with_name(f"{number + 1:03}_recognition.csv")
        export(number, trials, rng).to_csv(path, index=False, lineterminator="\n")
