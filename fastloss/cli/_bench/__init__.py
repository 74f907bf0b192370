"""`fastloss bench`: the standard workloads against the NumPy reference."""

import json
from typing import Any

import fastloss as fl

from .measure import relative_error, sample_of, seconds_per_call
from .workloads import STANDARD, Workload


def _measure(work: Workload) -> dict[str, Any]:
    arrays, options = work.make_inputs()
    exact = work.exact(arrays, options)
    row: dict[str, Any] = {"case": str(work)}
    for name, module in (("fastloss", fl), ("reference", fl.reference)):
        call = work.bind(module, arrays, options)
        row[f"{name}_error"] = relative_error(sample_of(call()), exact)
        row[f"{name}_ms"] = 1e3 * seconds_per_call(call, 0.2)
    return row | {"speedup": row["reference_ms"] / row["fastloss_ms"]}


def run(only: str, as_json: bool) -> None:
    works = [work for work in STANDARD if only in str(work)]
    if not works:
        raise ValueError(f"no case has {only!r} in its name")
    if as_json:
        print(json.dumps({"info": fl.info(), "cases": [_measure(work) for work in works]}))
        return
    width = max(len(str(work)) for work in works)
    print(
        f"{fl.info()['isa']}, {fl.get_num_threads()} threads. The reference computes no gradients."
    )
    print(" " * width + "        ms  NumPy ms  speed-up    error  NumPy error")
    for row in map(_measure, works):
        print(
            f"{row['case']:{width}}  {row['fastloss_ms']:8.3g}  {row['reference_ms']:8.3g}  "
            f"{row['speedup']:8.1f}  {row['fastloss_error']:7.0e}  {row['reference_error']:11.0e}",
            flush=True,
        )
