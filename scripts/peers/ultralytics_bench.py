#!/usr/bin/env python3
"""Measures Ultralytics on a YOLO-format data set; each command prints one JSON line that starts with RESULT.

    ultralytics_bench.py train   DATA_DIR [--model yolov8n] [--tuned] [--compile MODE] [--repeat 5] [--epochs 3]
    ultralytics_bench.py predict DATA_DIR WEIGHTS
    ultralytics_bench.py score   DATA_DIR WEIGHTS [--split val]

`train` works on a copy, since Ultralytics writes caches into the data set. `score` uses pycocotools.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

START = time.perf_counter()
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
try:
    import polars  # noqa: F401
except ImportError:  # only used to embed results.csv in checkpoints
    sys.modules["polars"] = types.SimpleNamespace(read_csv=None)  # type: ignore[assignment]

import cv2
import torch
import ultralytics
import ultralytics.data.utils
import ultralytics.engine.trainer
import ultralytics.utils.torch_utils
import yaml
from ultralytics import YOLO
from ultralytics.nn.modules import SPPF

CUDA = torch.cuda.is_available()

# Both would try a download, which is no part of what is measured.
ultralytics.engine.trainer.check_amp = lambda model: CUDA
ultralytics.data.utils.check_font = lambda font: None
ultralytics.utils.torch_utils.NUM_THREADS = os.cpu_count()  # its default leaves one core idle


def sppf_with_activation(self: SPPF, *args: object, build: Callable[..., None] = SPPF.__init__) -> None:
    """8.4.25 drops the SiLU that the released YOLOv8 has in SPPF's first convolution."""
    build(self, *args)
    self.cv1.act = torch.nn.SiLU()


SPPF.__init__ = sppf_with_activation


def now() -> float:
    if CUDA:
        torch.cuda.synchronize()
    return time.perf_counter()


def staged_copy(data: Path, repeat: int) -> Path:
    root = Path(tempfile.mkdtemp())
    for kind in ("images", "labels"):
        for split, copies in (("train", repeat), ("val", 1)):
            (root / kind / split).mkdir(parents=True)
            for file in (data / kind / split).iterdir():
                for i in range(copies):
                    shutil.copy(file, root / kind / split / f"{i}_{file.name}")
    names = yaml.safe_load((data / "data.yaml").read_text())["names"]
    (root / "data.yaml").write_text(
        yaml.safe_dump(dict(path=str(root), train="images/train", val="images/val", names=names))
    )
    return root


def train(args: argparse.Namespace) -> dict[str, Any]:
    root = staged_copy(args.data, args.repeat)
    model = YOLO(f"{args.model}.yaml")
    marks: dict[str, list[float]] = {"on_train_epoch_start": [], "on_train_epoch_end": [], "on_fit_epoch_end": []}
    for event, times in marks.items():
        model.add_callback(event, lambda _, times=times: times.append(now()))
    options: dict[str, Any] = (
        dict(cache="ram", deterministic=False, workers=max(1, (os.cpu_count() or 1) - 2)) if args.tuned else {}
    )
    if args.workers:
        options["workers"] = args.workers
    if args.tuned:
        model.add_callback("on_pretrain_routine_end", lambda t: t.model.to(memory_format=torch.channels_last))
    model.train(
        data=str(root / "data.yaml"),
        epochs=args.epochs,
        batch=16,
        imgsz=640,
        optimizer="SGD",
        seed=args.seed,
        close_mosaic=10 if args.epochs > 20 else 0,
        val=not args.no_val,
        pretrained=False,
        plots=False,
        compile=args.compile or False,
        project=str(root),
        name="run",
        **options,
    )
    if args.keep:
        shutil.copy(root / "run/weights/last.pt", args.keep)
    starts, ends, saved = marks.values()
    count = len(list((root / "images/train").iterdir()))
    return dict(
        images=count,
        first_step_s=starts[0] - START,
        first_epoch_s=ends[0] - starts[0],
        train_img_s=count
        / statistics.median(e - s for s, e in zip(starts[1:] or starts, ends[1:] or ends, strict=True)),
        val_and_save_s=statistics.median(v - e for e, v in zip(ends, saved, strict=False)),
        total_s=now() - START,
        peak_gpu_mb=torch.cuda.max_memory_allocated() / 2**20 if CUDA else None,
    )


def predict(args: argparse.Namespace) -> dict[str, Any]:
    model = YOLO(args.weights, task="detect")
    images = [cv2.imread(str(p)) for p in sorted((args.data / "images/val").iterdir())[:64]]
    times = []
    for image in images[:8] + images * (3 if CUDA else 1):
        start = now()
        model.predict(image, half=CUDA, verbose=False)[0].boxes.data.cpu()
        times.append(1e3 * (now() - start))
    return dict(image_to_boxes_ms=statistics.median(times[8:]))


def score(args: argparse.Namespace) -> dict[str, Any]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    model = YOLO(args.weights, task="detect")
    truth: list[dict[str, Any]] = []
    found, files = [], sorted((args.data / "images" / args.split).iterdir())
    for i, file in enumerate(files):
        result = model.predict(str(file), conf=0.001, iou=0.7, max_det=300, rect=False, verbose=False)[0]
        height, width = result.orig_shape
        for row in (args.data / "labels" / args.split / f"{file.stem}.txt").read_text().splitlines():
            cls, x, y, w, h = map(float, row.split())
            box = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
            truth.append(
                dict(id=len(truth) + 1, image_id=i, category_id=int(cls), bbox=box, area=box[2] * box[3], iscrowd=0)
            )
        for x1, y1, x2, y2, conf, cls in result.boxes.data.tolist():
            found.append(dict(image_id=i, category_id=int(cls), bbox=[x1, y1, x2 - x1, y2 - y1], score=conf))
    coco = COCO()
    coco.dataset = dict(
        info={},
        images=[dict(id=i) for i in range(len(files))],
        annotations=truth,
        categories=[dict(id=c) for c in model.names],
    )
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
    evaluation.params.maxDets = [300]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, :, 0, 0]
    return dict(ap50=precision[0][precision[0] >= 0].mean(), ap50_95=precision[precision >= 0].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["train", "predict", "score"])
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", nargs="?")
    parser.add_argument("--model", default="yolov8n")
    parser.add_argument("--tuned", action="store_true", help="RAM cache, channels-last, all cores, non-deterministic")
    parser.add_argument("--compile", help="a torch.compile mode, such as default or reduce-overhead")
    parser.add_argument(
        "--repeat", type=int, default=5, help="copies of the training split; 5 is the WED-YOLO paper's size"
    )
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--no-val", action="store_true")
    parser.add_argument("--keep", help="where to copy the last checkpoint")
    parser.add_argument("--split", default="val")
    args = parser.parse_args()
    figures = dict(train=train, predict=predict, score=score)[args.command](args)
    rounded = {k: round(float(v), 4) for k, v in figures.items() if v is not None}
    print(
        "RESULT",
        json.dumps(dict(args=" ".join(sys.argv[1:]), ultralytics=ultralytics.__version__, **rounded)),
        flush=True,
    )


if __name__ == "__main__":
    main()
