#!/usr/bin/env python3
"""Times an ONNX model's forward pass (no pre- or post-processing) in ONNX Runtime and OpenVINO on the CPU.

    cpu_runtimes_bench.py MODEL.onnx

Run it in a conda environment with onnxruntime and libopencv, which brings OpenVINO's C library.
"""

import ctypes
import glob
import json
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import onnxruntime
from numpy.typing import NDArray


def median_ms(run: Callable[[], object]) -> float:
    times = []
    for _ in range(70):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return round(statistics.median(times[10:]), 2)


def openvino(model: str, image: NDArray[np.float32], *properties: bytes) -> Callable[[], None]:
    library = ctypes.CDLL(glob.glob(f"{sys.prefix}/lib/libopenvino_c.so*")[0])

    def call(name: str, *args: object) -> None:
        if status := getattr(library, name)(*args):
            raise RuntimeError(f"{name} returned {status}")

    core, compiled, request, tensor, data = (ctypes.c_void_p() for _ in range(5))
    call("ov_core_create", ctypes.byref(core))
    call(
        "ov_core_compile_model_from_file",
        core,
        model.encode(),
        b"CPU",
        ctypes.c_size_t(len(properties)),
        ctypes.byref(compiled),
        *properties,
    )
    call("ov_compiled_model_create_infer_request", compiled, ctypes.byref(request))
    call("ov_infer_request_get_input_tensor", request, ctypes.byref(tensor))
    call("ov_tensor_data", tensor, ctypes.byref(data))
    ctypes.memmove(data, image.ctypes.data, image.nbytes)
    return lambda: call("ov_infer_request_infer", request)


def main() -> None:
    model = sys.argv[1]
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    port = session.get_inputs()[0]
    image = np.random.default_rng(0).random(port.shape, dtype=np.float32)
    print(
        "RESULT",
        json.dumps(
            dict(
                onnxruntime_ms=median_ms(lambda: session.run(None, {port.name: image})),
                openvino_f32_ms=median_ms(openvino(model, image, b"INFERENCE_PRECISION_HINT", b"f32")),
                openvino_default_ms=median_ms(openvino(model, image)),
            )
        ),
    )


if __name__ == "__main__":
    main()
