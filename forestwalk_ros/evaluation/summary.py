"""An evaluation as sentences and tables, which the terminal and the report both show."""

from collections.abc import Callable
from typing import NamedTuple

from .evaluate import Evaluation
from .scores import Score


class Table(NamedTuple):
    """A column for each model. The first row is the header, and the first cell names a row."""

    title: str
    rows: list[list[str]]


def description(evaluation: Evaluation) -> str:
    """What was measured, on what."""
    subjects = len(next(iter(evaluation.scores(align=False).values())).per_subject)
    alignment = ", after removing each subject's mean offset per joint" * evaluation.align
    return (
        f"Share of joints within {evaluation.threshold * 100:g} cm{alignment}, through "
        f"{evaluation.through}: {_count(evaluation.bodies, 'pose')} of "
        f"{_count(subjects, 'subject')} in {_count(len(evaluation.recordings), 'recording')}."
    )


def tables(evaluation: Evaluation) -> list[Table]:
    """The figures overall, by joint, by threshold and by subject."""
    scores, raw = evaluation.scores(), evaluation.scores(align=False)
    first = next(iter(scores.values()))

    def row(name: str, cell: Callable[[Score], str], of: dict[str, Score] = scores) -> list[str]:
        return [name, *map(cell, of.values())]

    overall = [row("all joints", lambda s: _share(s.accuracy))]
    if evaluation.align:
        overall.append(row("all joints, raw", lambda s: _share(s.accuracy), raw))
    if first.elbows_and_wrists is not None:
        overall.append(row("elbows and wrists", lambda s: _share(s.elbows_and_wrists)))
        if evaluation.align:
            overall.append(
                row("elbows and wrists, raw", lambda s: _share(s.elbows_and_wrists), raw)
            )
    overall.append(row("mean error", lambda s: _length(s.mean_error)))
    overall.append(row("people missed", lambda s: str(s.missed)))
    joints = [[name, *(_joint(s, name) for s in scores.values())] for name in first.per_joint]
    thresholds = [
        [f"{at * 100:g} cm", *(_share(s.curve[at]) for s in scores.values())]
        for at in list(first.curve)[4:20:5]
    ]
    subjects = [
        [name, *(_share(s.per_subject[name]) for s in scores.values())]
        for name in first.per_subject
    ]
    return [
        Table(title, [[corner, *scores], *rows])
        for title, corner, rows in (
            ("Overall", "", overall),
            ("By joint, with the mean error", "joint", joints),
            ("By threshold", "within", thresholds),
            ("By subject", "subject", subjects),
        )
    ]


def verdict(evaluation: Evaluation) -> str:
    """Whether the first model is better than the best other one, or alone, than the guess."""
    (name, first), *others = evaluation.scores().items()
    rival, best = max(others[:-1] or others, key=lambda item: item[1].accuracy)
    lead = first.accuracy - best.accuracy
    relation = (
        "about as good as" if abs(lead) < 0.005 else "better than" if lead > 0 else "worse than"
    )
    return f"{name} is {relation} {rival}: {first.accuracy:.3f} against {best.accuracy:.3f}."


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


def _joint(score: Score, name: str) -> str:
    return f"{_share(score.per_joint[name])} {_length(score.per_joint_error[name]):>8}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _length(metres: float | None) -> str:
    return "-" if metres is None else f"{metres * 100:.1f} cm"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
