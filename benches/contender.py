"""One contender in a process of its own. It answers the race's requests, one JSON line each."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

import native
import numpy as np
from limit import bind_workload_limit

import fastloss as fl
from fastloss._base.types import Array
from fastloss.cli._bench.measure import peak_bytes, relative_error, sample_of, seconds_per_call
from fastloss.cli._bench.workloads import Workload

Call = Callable[[], Any] | None


def bind_onnx(work: Workload, x: Array, axis: int) -> Call:
    import onnx
    import onnxruntime

    if work.function != "log_softmax" or x.dtype != np.float32:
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


def bind_numkong(work: Workload, arrays: list[Array], options: dict[str, Any]) -> Call:
    import numkong

    is_plain = not (work.gradient or work.layout) and options.keys() <= {"axis"}
    if not is_plain or work.dtype == "bfloat16":
        return None
    if work.function == "kl_divergence":
        return lambda: np.mean(numkong.kullbackleibler(*arrays))
    if work.function == "distance":
        return lambda: np.sqrt(numkong.sqeuclidean(*arrays))
    if work.function == "mse_loss":
        flat = [x.ravel() for x in arrays]
        return lambda: numkong.sqeuclidean(*flat) / flat[0].size
    return None


def bind(name: str, work: Workload) -> Call:
    """The call to time, or None if this contender has no way to do the work."""
    arrays, options = work.make_inputs()
    if name == "limit":
        return bind_workload_limit(work, arrays, options)
    if name == "NumPy":
        return None if work.gradient else work.bind(fl.reference, arrays, options)
    if name == "ONNX Runtime":
        return bind_onnx(work, arrays[0], work.axis)
    if name == "NumKong":
        return bind_numkong(work, arrays, options)
    if name == "JAX":
        import jax_peer

        return jax_peer.bind(work, arrays, options)
    if name.startswith("torch") or work.tensors:
        import torch_peer

        if name != "fastloss":
            return torch_peer.bind(work, arrays, options, "compile" in name)
        arrays = [torch_peer.tensor(x) for x in arrays]
    return work.bind(fl, arrays, options)


def serve(name: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print too
    call: Call = None
    for line in sys.stdin:
        request, answer = json.loads(line), {}
        if "work" in request:
            call = None  # frees the last inputs first
            call = bind(
                name, Workload(**request["work"] | {"shape": tuple(request["work"]["shape"])})
            )
            answer["runs"] = call is not None
            if call and name != "limit":
                exact = np.array(request["exact"], np.longdouble)
                answer["error"] = relative_error(sample_of(call()), exact)
                answer["memory"] = peak_bytes(call)
        elif call:
            call()
            answer["seconds"] = seconds_per_call(call, request["budget"])
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    must_hide = fl.info()["isa"] == "avx2" and "avx512" in fl.info()["available_isas"]
    if must_hide and native.load("hide_avx512").hide_avx512() != 0:
        sys.exit("this CPU or kernel cannot hide AVX-512 from the peers")
    serve(sys.argv[1])
