"""Checks floret's ONNX export with ONNX's checker, and against floret's own boxes with ONNX Runtime.

    check_onnx.py FLORET IMAGE MODEL...

IMAGE has the size that the models were trained at. A model is a weights file, which is exported with fixed sizes and
with dynamic ones, which are tried at another size too, or an ONNX file, which is only checked and run.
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
    if session.get_modelmeta().custom_metadata_map["layout"] == "ultralytics":
        assert output.shape[0] == 4 + classes
        boxes, scores = output.T[:, :4], output.T[:, 4:]
    else:
        assert output.shape[1] == 5 + classes
        boxes, scores = output[:, :4], output[:, 4:5] * output[:, 5:]
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    size = np.tile(images.shape[:1:-1], 2)
    return np.column_stack([np.clip(corners / size, 0, 1), scores.max(1)]).astype(np.float32)


def run_floret(floret: str, weights: Path, image: str, size: str) -> Array:
    """The same rows from the plain path, with nothing suppressed."""
    options = ["--conf", "0", "--iou", "1", "--precision", "fp32", "--set", "runtime.path=plain", "--json"]
    options += ["--imgsz", size]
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


def as_batch(pixels: Image.Image) -> Array:
    return (np.asarray(pixels).transpose(2, 0, 1)[None] / 255).astype(np.float32)


def export_error(floret: str, weights: Path, option: str, pixels: Image.Image) -> float:
    """The largest difference between an export with that option and floret, on one image."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Saved without loss, so that both sides see the same pixels whatever their JPEG decoders.
        pixels.save(folder / "image.png")
        wide = with_wide_offsets(weights, folder / "weights.safetensors")
        expected = run_floret(floret, wide, str(folder / "image.png"), f"{pixels.width}x{pixels.height}")
        file = folder / "model.onnx"
        command = [floret, "export", "--weights", str(wide), "--format", "onnx", option, "--out", str(file)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        batch = as_batch(pixels)
        got = run_onnx(file, np.concatenate([1 - batch, batch / 2, batch]) if option == "--dynamic" else batch)
    error = max(float(np.abs(got - row).max(1).min()) for row in expected)
    compared = f"{len(expected)} of {len(got)} predictions compared"
    print(f"{weights} {option} at {pixels.width}x{pixels.height}: {compared}, largest error {error:.1e}")
    return error if len(expected) > 0.9 * len(got) else np.inf


def main(floret: str, image: str, *models: str) -> int:
    pixels = Image.open(image).convert("RGB")
    errors = [0.0]
    for model in map(Path, models):
        if model.suffix == ".onnx":
            print(f"{model}: valid, best score {run_onnx(model, as_batch(pixels))[:, 4].max():.3f}")
            continue
        trials = [("--batch=1", pixels), ("--dynamic", pixels), ("--dynamic", pixels.resize((256, 96)))]
        if any(name.endswith(".anchors") for name in load_file(model)):
            trials.append(("--set=export.output=yolov5", pixels))
        errors += [export_error(floret, model, option, picture) for option, picture in trials]
    return int(not max(errors) <= TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
