"""Checks floret's ONNX export with ONNX's checker, and against floret's own boxes with ONNX Runtime.

    check_onnx.py FLORET IMAGE MODEL...

IMAGE has the size that the models were trained at. A model is a weights file, which is exported with a fixed and with a
dynamic batch, or an ONNX file, which is only checked and run.
"""

import ast
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

Array = NDArray[np.float32]
TOLERANCE = 1e-3  # of a score, and of a corner as a share of the image


def run_onnx(file: Path, images: Array) -> Array:
    """Rows of corners and best score, for the last image."""
    onnx.checker.check_model(str(file), full_check=True)
    session = onnxruntime.InferenceSession(str(file))
    classes = len(ast.literal_eval(session.get_modelmeta().custom_metadata_map["names"]))
    output = session.run(["output0"], {"images": images})[0][-1]
    if output.shape[0] == 4 + classes:
        boxes, scores = output.T[:, :4], output.T[:, 4:]
    else:
        boxes, scores = output[:, :4], output[:, 4:5] * output[:, 5:]
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    size = np.tile(images.shape[:1:-1], 2)
    return np.column_stack([np.clip(corners / size, 0, 1), scores.max(1)]).astype(np.float32)


def run_floret(floret: str, weights: Path, image: str) -> Array:
    """The same rows from the plain path, with nothing suppressed."""
    options = ["--conf", "0", "--iou", "1", "--precision", "fp32", "--set", "runtime.path=plain", "--json"]
    found = json.loads(subprocess.check_output([floret, "predict", "--weights", weights, image, *options]))
    rows = np.array([[*row["box"], row["score"]] for row in found["detections"]])
    return np.asarray(rows / [found["width"], found["height"], found["width"], found["height"], 1], np.float32)


def with_wide_offsets(source: Path, target: Path) -> Path:
    """A short training leaves DySample's offsets too small to show a fault."""
    tensors = {
        name: value * 30 if name.endswith("offset.weight") else value for name, value in load_file(source).items()
    }
    with safe_open(source, "numpy") as file:
        save_file(tensors, target, file.metadata())
    return target


def main(floret: str, image: str, *models: str) -> int:
    # Saved without loss, so that both sides see the same pixels whatever their JPEG decoders.
    pixels = Image.open(image).convert("RGB")
    batch = (np.asarray(pixels).transpose(2, 0, 1)[None] / 255).astype(np.float32)
    worst = 0.0
    for model in map(Path, models):
        if model.suffix == ".onnx":
            print(f"{model}: valid, best score {run_onnx(model, batch)[:, 4].max():.3f}")
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            pixels.save(folder / "image.png")
            weights = with_wide_offsets(model, folder / "weights.safetensors")
            expected = run_floret(floret, weights, str(folder / "image.png"))
            for option, images in (("--batch=1", batch), ("--dynamic", np.concatenate([1 - batch, batch / 2, batch]))):
                file = folder / f"{option}.onnx"
                command = [floret, "export", "--weights", str(weights), "--format", "onnx", option, "--out", str(file)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                got = run_onnx(file, images)
                error = max(float(np.abs(got - row).max(1).min()) for row in expected)
                print(
                    f"{model} {option}: {len(expected)} of {len(got)} predictions compared, largest error {error:.1e}"
                )
                worst = max(worst, error if len(expected) > 0.9 * len(got) else np.inf)
    return int(not worst <= TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
