"""An evaluation as one HTML file that needs no other."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..core.files import PathLike, atomic_output
from .evaluate import CENTRE_GUESS, Evaluation, Miss
from .pictures import from_the_front, from_the_side
from .scores import Score
from .summary import Table, description, tables, verdict

_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 1040px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h2 { font-size: 1.15em; margin: 1.8em 0 .5em }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; display: block;
        overflow-x: auto }
th, td { padding: .2em .8em; text-align: right; border-bottom: 1px solid #d8dee4; white-space: pre }
th:first-child { text-align: left; padding-left: 0 }
tbody th { font-weight: normal }
figure { margin: 0; font-size: .87em }
.verdict { font-size: 1.15em; font-weight: 600 }
figure img { width: 50%; box-sizing: border-box; padding-right: 2px }
dt { font-weight: 600 }
.side { display: flex; flex-wrap: wrap; gap: 1em 2.5em; align-items: flex-start }
.side img { width: 480px }
.frames { display: grid; gap: 1em;
          grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)) }
"""


def write_report(
    path: PathLike,
    evaluation: Evaluation,
    *,
    title: str = "Evaluation",
    findings: Sequence[str] = (),
    notes: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Write the figures, plots and worst frames.

    `findings` stand at the top in place of the verdict, and `notes` at the end, as text.
    """
    headline, *more = map(escape, findings or [verdict(evaluation)])
    scores = evaluation.scores()
    overall, by_joint, by_threshold, by_subject = tables(evaluation)
    facts = {**(notes or {}), "recordings": ", ".join(Path(r).name for r in evaluation.recordings)}
    listed = "".join(f"<dt>{escape(k)}</dt><dd>{escape(str(v))}</dd>" for k, v in facts.items())
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p class="verdict">{headline}</p>{"".join(f"<p>{text}</p>" for text in more)}
<p>{escape(description(evaluation))} A missed person counts as all misses, and is not in the mean
error. The {CENTRE_GUESS} puts every joint at the body's centre: what no model at all scores.</p>
{_section(overall)}
{_section(by_joint, _joint_plot(scores))}
{_section(by_threshold, _threshold_plot(scores, evaluation.threshold))}
{_section(by_subject)}
<h2>The worst frames of {escape(next(iter(scores)))}</h2>
<p>Those with the largest mean error, each from the front and from the side, with the camera to
the left. Labels are blue and estimates orange, with no alignment. Nearer is lighter.</p>
<div class="frames">{"".join(_frame(miss, evaluation) for miss in evaluation.worst)}</div>
<h2>Details</h2><dl>{listed}</dl>
</html>
"""
    with atomic_output(path, overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _section(table: Table, plot: str = "") -> str:
    header, *rows = ([escape(cell) for cell in row] for row in table.rows)
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(
        f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for name, *cells in rows
    )
    return (
        f'<h2>{table.title}</h2><div class="side"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table>{plot}</div>"
    )


def _joint_plot(scores: dict[str, Score]) -> str:
    names = list(next(iter(scores.values())).per_joint)
    figure = Figure(figsize=(5, 1 + 0.27 * len(names)), layout="constrained")
    axes, thickness = figure.subplots(), 0.8 / len(scores)
    for index, (name, figures) in enumerate(scores.items()):
        places = np.arange(len(names)) - 0.4 + (index + 0.5) * thickness
        axes.barh(places, list(figures.per_joint.values()), thickness, color=_colour(name, index))
    axes.set_yticks(range(len(names)), [_literal(name) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="share within the threshold")
    axes.grid(axis="x", alpha=0.3)
    return _plot(figure, axes.containers, scores, "The share within the threshold, by joint")


def _threshold_plot(scores: dict[str, Score], threshold: float) -> str:
    figure = Figure(figsize=(5, 3.6), layout="constrained")
    axes, lines = figure.subplots(), []
    for index, (name, figures) in enumerate(scores.items()):
        centimetres = [0, *(100 * at for at in figures.curve)]
        lines += axes.plot(centimetres, [0, *figures.curve.values()], color=_colour(name, index))
    axes.axvline(100 * threshold, color="black", linewidth=0.6, linestyle=":")
    axes.set(xlim=(0, 300 * threshold), ylim=(0, 1), xlabel="threshold (cm)", ylabel="share within")
    axes.grid(alpha=0.3)
    return _plot(figure, lines, scores, "The share within each threshold")


def _plot(figure: Figure, handles: Any, scores: dict[str, Score], text: str) -> str:
    names = [f" {_literal(name)}" for name in scores]  # a leading _ would hide an entry
    figure.axes[0].legend(
        handles, names, loc="lower center", bbox_to_anchor=(0.4, 1), ncol=2, frameon=False
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=160, metadata={"Software": None})
    return _image(picture, text)


def _frame(miss: Miss, evaluation: Evaluation) -> str:
    error = "person missed" if miss.joints is None else f"mean error {miss.error * 100:.1f} cm"
    caption = f"{Path(miss.example.recording).name} at {miss.example.stamp:.2f} s"
    pictures = ""
    for side, view in (("front", from_the_front), ("side", from_the_side)):
        view(miss, evaluation.skeleton).save(data := io.BytesIO(), "PNG")
        pictures += _image(data, f"{caption}, from the {side}")
    return f"<figure>{pictures}<figcaption>{escape(caption)}: {error}</figcaption></figure>"


def _image(png: io.BytesIO, text: str) -> str:
    data = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{escape(text)}" src="data:image/png;base64,{data}">'


def _colour(name: str, index: int) -> str:
    return "#a8b0b9" if name == CENTRE_GUESS else _COLOURS[index % len(_COLOURS)]


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # or matplotlib reads it as a formula
