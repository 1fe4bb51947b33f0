"""An evaluation as sentences and tables, which the terminal and the report both show."""

from collections.abc import Iterable
from typing import NamedTuple

from .evaluate import Evaluation
from .scores import Score

EVEN = 0.005  # shares that are closer than this count as equal


class Table(NamedTuple):
    """A column for each model. The first row is the header, and the first cell names a row."""

    title: str
    rows: list[list[str]]


def description(evaluation: Evaluation) -> str:
    """What was measured, on what."""
    subjects = len(next(iter(evaluation.scores(align=False).values())).per_subject)
    alignment = ", after removing each subject's mean offset per joint" * evaluation.scoring.align
    labels = " of the model-labelled ones" * evaluation.model_labelled
    return (
        f"Share of joints within {evaluation.threshold * 100:g} cm{labels}{alignment}, through "
        f"{evaluation.scoring.through}: {_count(evaluation.bodies, 'pose')} of "
        f"{_count(subjects, 'subject')} in {_count(len(evaluation.recordings), 'recording')}."
    )


def tables(evaluation: Evaluation) -> list[Table]:
    """The figures overall, by joint, by threshold and by subject."""
    scores = evaluation.scores()
    others = evaluation.scores(align=not evaluation.scoring.align)
    kind = "raw" if evaluation.scoring.align else "aligned"

    def table(title: str, corner: str, columns: Iterable[dict[str, str]]) -> Table:
        first, *rest = columns
        rows = [[name, cell, *(other[name] for other in rest)] for name, cell in first.items()]
        return Table(title, [[corner, *scores], *rows])

    return [
        table("Overall", "", (_overall(scores[name], others[name], kind) for name in scores)),
        table("By joint, with the mean error", "joint", map(_by_joint, scores.values())),
        table("By threshold", "within", map(_by_threshold, scores.values())),
        table("By subject", "subject", map(_by_subject, scores.values())),
    ]


def verdict(evaluation: Evaluation) -> str:
    """Whether the first model is better than the best other one, or alone, than the guess.

    Two models are compared aligned, since either may merely share the labels' convention.
    """
    if len(scores := evaluation.scores()) == 2:
        (name, first), (rival, guess) = scores.items()
        return f"{name} is {comparison(first.accuracy, guess.accuracy, rival)}."
    raw, aligned = (evaluation.scores(align) for align in (False, True))
    # A few gross errors move a mean offset, and then removing it does harm.
    fair = {name: max(raw[name].accuracy, aligned[name].accuracy) for name in scores}
    name, *others, _ = scores
    rival = max(others, key=fair.__getitem__)
    own, other = raw[name].accuracy, raw[rival].accuracy
    text = (
        f"{name} is {comparison(fair[name], fair[rival], rival)}, once each subject's mean offset "
        f"per joint is removed where that helps. As they are, {own:.3f} against {other:.3f}"
    )
    if abs(rest := own - other - (fair[name] - fair[rival])) < 2 * EVEN:
        return f"{text}."
    return f"{text}: {rest:+.3f} of that difference is only where the labels put the joints."


def comparison(share: float, other: float, rival: str) -> str:
    """Such as "better than bundled: 0.922 against 0.903"."""
    unequal = "better than" if share > other else "worse than"
    relation = "about as good as" if abs(share - other) < EVEN else unequal
    return f"{relation} {rival}: {share:.3f} against {other:.3f}"


def as_text(evaluation: Evaluation) -> str:
    """Everything, for a terminal."""
    parts = tables(evaluation)
    rows = [row for table in parts for row in table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [description(evaluation)]
    for table in parts:
        lines.append("")
        for name, *cells in table.rows:
            padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
            lines.append("   ".join([name.ljust(widths[0]), *padded]))
    return "\n".join([*lines, "", verdict(evaluation)])


def _overall(score: Score, other: Score, kind: str) -> dict[str, str]:
    shares = {
        "all joints": score.accuracy,
        f"all joints, {kind}": other.accuracy,
        "elbows and wrists": score.elbows_and_wrists,
        f"elbows and wrists, {kind}": other.elbows_and_wrists,
    }
    cells = {name: f"{share:.3f}" for name, share in shares.items() if share is not None}
    return cells | {"mean error": _length(score.mean_error), "people missed": str(score.missed)}


def _by_joint(score: Score) -> dict[str, str]:
    shares, errors = score.per_joint, score.per_joint_error
    return {name: f"{shares[name]:.3f} {_length(errors[name]):>8}" for name in shares}


def _by_threshold(score: Score) -> dict[str, str]:
    return {f"{at * 100:g} cm": f"{score.curve[at]:.3f}" for at in list(score.curve)[4:20:5]}


def _by_subject(score: Score) -> dict[str, str]:
    return {name: f"{share:.3f}" for name, share in score.per_subject.items()}


def _length(metres: float | None) -> str:
    return "-" if metres is None else f"{metres * 100:.1f} cm"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
