"""One contender of the race, in a process of its own."""

import functools
import sys
from typing import Any

import native
from limit import bind_workload_limit
from serving import Call, serve

import fastloss as fl
from fastloss.cli._bench.workloads import Workload


def bind(name: str, work: Workload) -> Call:
    """The call to time, or None if this contender has no way to do the work."""
    arrays, options = work.make_inputs()
    if name == "limit":
        return bind_workload_limit(work, arrays, options)
    if name == "NumPy":
        return None if work.gradient else work.bind(fl.reference, arrays, options)
    if name == "JAX":
        import jax_peer

        return jax_peer.bind(work, arrays, options)
    if name.startswith("torch") or work.tensors:
        import torch_peer

        if name != "fastloss":
            return torch_peer.bind(work, arrays, options, "compile" in name)
        arrays = [torch_peer.tensor(x) for x in arrays]
    return work.bind(fl, arrays, options)


def bind_request(name: str, request: dict[str, Any]) -> Call:
    return bind(name, Workload(**request["work"] | {"shape": tuple(request["work"]["shape"])}))


if __name__ == "__main__":
    must_hide = fl.info()["isa"] == "avx2" and "avx512" in fl.info()["available_isas"]
    if must_hide and native.load("hide_avx512").hide_avx512() != 0:
        sys.exit("this CPU or kernel cannot hide AVX-512 from the peers")
    serve(functools.partial(bind_request, sys.argv[1]))
