"""`forestwalk info`."""

import argparse
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.errors import ForestwalkError
from ..core.skeleton import load_skeleton
from ..modelfile.model import load_model
from ..recordings import find_recordings, open_recording
from ..recordings.facts import recording_facts
from ..recordings.kinds import archive_kind
from .options import add_rig_option, add_source_options, bundled_names, rig_of, source_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `info`."""
    add = parser.add_argument
    kinds = "a recording, a folder of them, a model, or 'bundled'"
    add("paths", nargs="+", metavar="PATH", help=kinds)
    skeletons = f"whose labels to look for: a YAML file, or one of {bundled_names('skeleton')}"
    add("--skeleton", default="body", help=f"{skeletons} (default: body)")
    add("--json", action="store_true", help="print the facts as JSON")
    add_rig_option(parser)
    add_source_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the facts of each path. The status is 1 if one of them cannot be read."""
    paths: list[Path | None] = []
    for name in args.paths:
        paths += [None] if name == "bundled" else find_recordings([name])
    logger, found = logging.getLogger("forestwalk_ros"), []
    logger.disabled = True  # the warnings are among the facts
    try:
        for path in paths:
            try:
                facts = _facts(path, args)
            except ForestwalkError as error:
                if len(paths) == 1:
                    raise
                facts = {"error": str(error)}
            found.append({"path": str(path or "bundled"), **facts})
            if not args.json:
                print("\n" * (len(found) > 1) + _as_text(found[-1]))
    finally:
        logger.disabled = False
    if args.json:
        print(json.dumps(found if len(found) > 1 else found[0], indent=2))
    return int(any("error" in facts for facts in found))


def _facts(path: Path | None, args: argparse.Namespace) -> dict[str, Any]:
    if path is not None and archive_kind(path) != "model":
        recording = open_recording(path, source_options(args))
        return recording_facts(recording, load_skeleton(args.skeleton), rig_of(args))
    model = load_model(path)
    return {
        "kind": "model",
        "skeleton": model.skeleton.to_dict(),
        "trees": model.trees,
        "leaves": int(model.leaf_count),
        "notes": model.notes,
    }


def _as_text(facts: dict[str, Any]) -> str:
    if "error" in facts:
        return facts["error"]
    lines = _model_lines(facts) if facts["kind"] == "model" else _recording_lines(facts)
    return "\n".join([facts["path"], *(f"  {name:<12} {text}" for name, text in lines)])


def _model_lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    skeleton = facts["skeleton"]
    yield "model", f"trees per joint: {facts['trees']}; leaves in all: {facts['leaves']:,}"
    yield "skeleton", f"{skeleton['name']}, {skeleton['size']:g} m, finder {skeleton['finder']}"
    yield "joints", ", ".join(joint["name"] for joint in skeleton["joints"])
    if notes := [f"{name} {value}" for name, value in facts["notes"].items() if value != ""]:
        yield "training", ", ".join(notes)


def _recording_lines(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for index, (name, topic) in enumerate(facts.get("topics", {}).items()):
        yield "" if index else "topics", f"{name}  {topic['type']}  {topic['messages']}"
    for index, (name, count) in enumerate(facts.get("cameras", {}).items()):
        yield "" if index else "cameras", f"{name}  {count}"
    if "images" in facts:
        rate = f" at {facts['rate']:.3g} Hz" if facts.get("rate") else ""
        topic = f" on {facts['depth_topic']}" if "depth_topic" in facts else ""
        yield "depth", f"{facts['images']} image{'s' * (facts['images'] != 1)}{rate}{topic}"
    if camera := facts.get("camera"):
        span = facts["depth_range"]
        readings = f"{span[0]:.2f} to {span[1]:.2f} m" if span else "no readings"
        yield "range", f"{readings} at first"
        lens = ", ".join(f"{name} {camera[name]:.5g}" for name in ("fx", "fy", "cx", "cy"))
        lens += ", distorted" * bool(camera["distortion"])
        source = f" from {facts['info_topic']}" if facts.get("info_topic") else ""
        yield "camera", f"{camera['width']}x{camera['height']}, {lens}{source}"
        yield "frame", facts["frame_id"] or "none"
    if "labels" in facts:
        yield "labels", f"{facts['labels']}, mapped by {facts['label_map']}"
    if "labelled_images" in facts:
        images, share = facts["labelled_images"], facts["labels_on_body"]
        yield "", f"{images} images, {share:.0%} of joints on a body"
        yield "unlabelled", ", ".join(facts["unlabelled_joints"]) or "no joint"
    for warning in facts["warnings"]:
        yield "warning", warning
    running, training = facts["missing_for_running"], facts["missing_for_training"]
    yield "running", f"not ready: {running}" if running else "ready"
    yield "training", "not ready" + ("" if running else f": {training}") if training else "ready"
