"""The self-checks in a student's notebook."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from IPython.display import Markdown, display

from sdtlib.base.errors import InputError
from sdtlib.base.markup import escape, listing

#: A miss by up to this many tolerances is close.
CLOSE = 3


@dataclass(frozen=True)
class Feedback:
    """A verdict in a word or two, such as ``"correct"`` or ``"sign"``, and what a student reads."""

    verdict: str
    message: str


@dataclass(frozen=True)
class Answer:
    """The numbers that a solution gave, how far from each a student may be, and the hint."""

    name: str
    values: list[float]
    tolerances: list[float]
    hint: str = ""

    @classmethod
    def of(
        cls,
        name: str,
        value: Any,
        hint: str = "",
        simulated: bool = False,
        tolerance: float | None = None,
    ) -> Self:
        """The answer, with the stated tolerance or else one that suits its kind.

        A computed answer may be out by 2% or by 0.015, which covers two z scores read from a
        table. One with Monte Carlo error may be out by 4% or by 0.03. The fixed allowances shrink
        for small answers, which they would swamp. A count must be right to 1 in 1,000.

        Examples
        --------
        >>> Answer.of("scores", [2.0, 0.1]).tolerances, Answer.of("se", 0.02).tolerances
        ([0.04, 0.015], [0.001])
        """
        values = _numbers(value)
        if values is None or not values.size or not np.isfinite(values).all():
            raise InputError(f"`{name}` must be one or more finite numbers, not {value!r}.")
        size = np.abs(values)
        if tolerance is not None:
            allowed = np.full(size.shape, tolerance)
        elif simulated:
            allowed = np.maximum(0.04 * size, np.clip(0.25 * size.max(), 0.005, 0.03))
        elif np.asarray(value).dtype.kind in "iub":
            allowed = np.maximum(0.001 * size, 0.01)
        else:
            allowed = np.maximum(0.02 * size, np.clip(0.05 * size.max(), 0.0001, 0.015))
        return cls(name, values.tolist(), allowed.tolist(), hint)

    def seal(self) -> str:
        """The answer as text that cannot be read by eye. It is scrambled, which is not secrecy."""
        return base64.b64encode(_scramble(json.dumps(asdict(self)).encode())).decode()

    @classmethod
    def unseal(cls, seal: str) -> Self:
        """The reverse of `seal`."""
        try:
            return cls(**json.loads(_scramble(base64.b64decode(seal))))
        except ValueError:
            raise InputError("This check was edited. Copy it from a fresh notebook.") from None

    def judge(self, attempt: Any) -> Feedback:
        """What to tell a student, without giving the answer away.

        Examples
        --------
        >>> [Answer.of("p", 0.25).judge(one).verdict for one in (..., 0.251, -0.25, 25, 0.28, 9)]
        ['blank', 'correct', 'sign', 'percentage', 'close', 'wrong']
        """
        parts = attempt if isinstance(attempt, list | tuple) else [attempt]
        if any(part is ... or part is None for part in parts):
            advice = f"Replace the `...` in `{self.name} = ...`, and run both cells again."
            return Feedback("blank", f"**Not filled in yet.** {advice} Any try earns a hint.")
        verdict, advice = self._diagnose(_numbers(attempt))
        if verdict == "correct":
            return Feedback(verdict, "**✓ Correct.**")
        hint = f"\n\n*Hint:* {escape(self.hint)}" if self.hint else ""
        return Feedback(verdict, f"**✗ Not yet.** {advice}{hint}")

    def _diagnose(self, given: np.ndarray | None) -> tuple[str, str]:
        values = np.array(self.values)
        wanted = "one number" if len(values) == 1 else f"a list of {len(values)} numbers"

        def near(numbers: np.ndarray, slack: float = 1) -> np.ndarray:
            return np.abs(numbers - values) <= slack * np.array(self.tolerances)

        if given is None:
            return "type", f"`{self.name}` should be {wanted}, and holds something else."
        if given.size != values.size:
            return "shape", f"`{self.name}` should be {wanted}, but it holds {given.size:,}."
        if not np.isfinite(given).all():
            return "not finite", "You have an infinity or a NaN. Did you take z of 0 or 1?"
        right = near(given)
        if right.all():
            return "correct", ""
        where = ""
        if right.any():
            where = f" Look again at value {listing(np.flatnonzero(~right) + 1)}; the rest will do."
        if (right | near(-given)).all():
            return "sign", f"The size is right, but the sign is wrong.{where}"
        if (np.abs(values) <= 1).all() and (right | near(given / 100)).all():
            return "percentage", "That looks like a percentage. Give a proportion: divide by 100."
        if near(np.sort(given)[values.argsort().argsort()]).all():
            return "order", "These are the right numbers in the wrong order."
        if near(given, CLOSE).all():
            return "close", f"You are close. Did you round too early, or skip a step?{where}"
        return "wrong", f"That is not the answer.{where}"


def check(attempt: Any, seal: str) -> None:
    """Show feedback on an attempt at the exercise whose answer is sealed."""
    display(Markdown(Answer.unseal(seal).judge(attempt).message))


def _numbers(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
        return None if array.dtype.kind in "US" else array.astype(float).ravel()
    except (TypeError, ValueError):
        return None


def _scramble(data: bytes) -> bytes:
    """Its own inverse."""
    mask = hashlib.shake_256(b"sdt course").digest(len(data))
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))
