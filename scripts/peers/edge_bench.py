#!/usr/bin/env python3
"""Times floret-edge, from image to boxes, beside the forward pass alone in OpenVINO and in ncnn. They take turns.

    edge_bench.py WEIGHTS INT8_WEIGHTS DATA [--imgsz 640|1280x736] [--threads N]

DATA has images/val. It needs floret and floret-edge on the PATH, and
`pip install openvino nncf ncnn pnnx onnx opencv-python-headless`.
To cap floret and OpenVINO, set FLORET_MAX_ISA=avx2 and ONEDNN_MAX_CPU_ISA=AVX2; ncnn has no such setting.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import ncnn
import nncf
import numpy as np
import onnx
import openvino
from numpy.typing import NDArray

ROUNDS = 3
FRAMES = 12

Timer = Callable[[], float]


def median_ms(run: Callable[[], object]) -> float:
    times = []
    for _ in range(FRAMES + 2):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def write_frames(data: Path, folder: Path, width: int, height: int) -> list[NDArray[np.float32]]:
    """Writes the first images as a data set, repeated to fill an oblong input, and returns the peers' inputs."""
    inputs = []
    for kind in ("images", "labels"):
        (folder / kind / "val").mkdir(parents=True)
    (folder / "data.yaml").write_text("train: images/val\nval: images/val\nnames: [any]\n")
    for number, file in enumerate(sorted((data / "images/val").iterdir())[:FRAMES]):
        image = cv2.imread(str(file))
        if width != height:
            image = np.tile(image, (height // image.shape[0] + 1, width // image.shape[1] + 1, 1))[:height, :width]
        cv2.imwrite(str(folder / f"images/val/{number}.bmp"), image)
        (folder / f"labels/val/{number}.txt").write_text("0 0.5 0.5 0.1 0.1\n")
        inputs.append(cv2.dnn.blobFromImage(image, 1 / 255, (width, height), swapRB=True))
    return inputs


def floret_timer(weights: str, data: Path, imgsz: str, threads: int) -> Timer:
    command = ["floret-edge", "bench", "predict", "--weights", weights, "--data", str(data), "--imgsz", imgsz, "--json"]
    command += ["--frames", str(FRAMES), "--set", f"runtime.threads={threads}"]
    return lambda: float(json.loads(subprocess.check_output(command))["image_to_boxes_ms"])


def openvino_timer(model: object, image: NDArray[np.float32], threads: int) -> Timer:
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    request.get_input_tensor().data[:] = image
    return lambda: median_ms(request.infer)


def cut_at_head(whole: Path, part: Path) -> int:
    """Writes the model up to its last convolutions, and returns their number. pnnx mistranslates the rest."""
    graph = onnx.load(whole).graph
    before_conv: set[str] = set()
    outputs = []
    for node in reversed(graph.node):
        is_before_conv = not before_conv.isdisjoint(node.output)
        if node.op_type == "Conv" and not is_before_conv:
            outputs.append(node.output[0])
        if node.op_type == "Conv" or is_before_conv:
            before_conv.update(node.input)
    onnx.utils.extract_model(whole, part, [graph.input[0].name], outputs)
    return len(outputs)


def ncnn_timer(model: Path, image: NDArray[np.float32], threads: int) -> Timer:
    """The time is infinite if ncnn cannot run the model."""
    stem = model.with_name("maps")
    outputs = cut_at_head(model, stem.with_suffix(".onnx"))
    converted = subprocess.run(["pnnx", "maps.onnx", "fp16=0"], cwd=model.parent, capture_output=True, check=False)
    net = ncnn.Net()
    net.opt.num_threads = threads
    if converted.returncode or net.load_param(f"{stem}.ncnn.param") or net.load_model(f"{stem}.ncnn.bin"):
        return lambda: float("inf")

    pixels = ncnn.Mat(image[0]).clone()

    def run() -> None:
        with net.create_extractor() as extractor:
            extractor.input("in0", pixels)
            if any(extractor.extract(f"out{number}")[0] for number in range(outputs)):
                raise RuntimeError("ncnn failed")

    return lambda: median_ms(run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights")
    parser.add_argument("int8_weights")
    parser.add_argument("data", type=Path)
    parser.add_argument("--imgsz", default="640")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    sides = [int(side) for side in args.imgsz.split("x")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = write_frames(args.data, folder, sides[0], sides[-1])
        exported = folder / "model.onnx"
        export = ["floret", "export", "--weights", args.weights, "--format", "onnx", "--imgsz", args.imgsz]
        subprocess.run([*export, "--out", str(exported)], check=True, capture_output=True)
        model = openvino.Core().read_model(exported)
        quantised = nncf.quantize(model, nncf.Dataset(inputs[:4]), preset=nncf.QuantizationPreset.MIXED)
        timers = {
            "floret": floret_timer(args.weights, folder, args.imgsz, args.threads),
            "openvino": openvino_timer(model, inputs[0], args.threads),
            "ncnn": ncnn_timer(exported, inputs[0], args.threads),
            "floret_int8": floret_timer(args.int8_weights, folder, args.imgsz, args.threads),
            "openvino_int8": openvino_timer(quantised, inputs[0], args.threads),
        }
        rounds = [{runtime: timer() for runtime, timer in timers.items()} for _ in range(ROUNDS)]
    ms = {runtime: round(statistics.median(times[runtime] for times in rounds), 2) for runtime in timers}
    ratios = {
        "ratio": round(min(ms["openvino"], ms["ncnn"]) / ms["floret"], 2),
        "int8_ratio": round(ms["openvino_int8"] / ms["floret_int8"], 2),
    }
    print("RESULT", json.dumps({"ms": ms, **ratios, "openvino": openvino.__version__, "ncnn": ncnn.__version__}))


if __name__ == "__main__":
    main()
