"""The contenders that have no build for Python 3.15. They read their inputs from a file."""

import functools
import os
import sys
from typing import Any

import native
import numpy as np
from numpy.typing import NDArray
from serving import Call, serve

type Array = NDArray[Any]


def bind_onnx(function: str, arrays: list[Array], axis: int) -> Call:
    import onnx
    import onnxruntime

    x = arrays[0]
    if function != "log_softmax" or x.dtype != np.float32:
        return None
    ends = (
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, x.shape)] for name in "xy"
    )
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("LogSoftmax", ["x"], ["y"], axis=axis)], "g", *ends
    )
    model = onnx.helper.make_model(
        graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", 13)]
    )
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    feed = {"x": np.ascontiguousarray(x)}
    return lambda: session.run(None, feed)[0]


def bind_numkong(function: str, arrays: list[Array]) -> Call:
    import numkong

    if function == "kl_divergence":
        return lambda: np.mean(numkong.kullbackleibler(*arrays))
    if function == "distance":
        return lambda: np.sqrt(numkong.sqeuclidean(*arrays))
    if function == "mse_loss":
        flat = [x.ravel() for x in arrays]
        return lambda: numkong.sqeuclidean(*flat) / flat[0].size
    return None


def bind_rapidstats(arrays: list[Array]) -> Call:
    import polars
    import rapidstats.metrics

    return functools.partial(rapidstats.metrics.roc_auc, *map(polars.Series, arrays))


def bind(name: str, request: dict[str, Any]) -> Call:
    if request["inputs"] is None:
        return None
    with np.load(request["inputs"]) as file:
        arrays = list(file.values())
    if name == "rapidstats":
        return bind_rapidstats(arrays)
    if name == "NumKong":
        return bind_numkong(request["work"]["function"], arrays)
    return bind_onnx(request["work"]["function"], arrays, request["axis"])


if __name__ == "__main__":
    if os.environ.get("FASTLOSS_ISA") == "avx2" and native.load("hide_avx512").hide_avx512() != 0:
        sys.exit("this CPU or kernel cannot hide AVX-512 from the peers")
    serve(functools.partial(bind, sys.argv[1]))
