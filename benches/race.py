"""Races fastloss against its peers and the memory limit.

Each contender has its own process, which is stopped while the others run, because idle OpenMP
workers spin. Rounds alternate between contenders, and the median round counts. A race runs for
longer unless fastloss is clearly ahead.
"""

import argparse
import dataclasses
import json
import operator
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import report
import sweep

from fastloss.cli._bench.workloads import STANDARD, Workload

HUGE_PAGES = {"THP_MEM_ALLOC_ENABLE": "1"}
CONTENDERS = {
    "fastloss": {},
    "limit": {},
    "NumPy": {},
    "torch": {},
    "torch (THP)": HUGE_PAGES,
    "torch.compile": {},
    "torch.compile (THP)": HUGE_PAGES,
    "JAX": {},
    "ONNX Runtime": {},
    "NumKong": {},
}
RIVALS = ("ONNX Runtime", "NumKong", "rapidstats")  # see rival.py
RIVALS_ENVIRONMENT = Path(__file__).parent.parent / ".venv-rivals"
CLOSE = 1.3  # a peer's time over ours
# For the libraries that choose before contender.py hides AVX-512, or in another process.
AVX2 = {
    "FASTLOSS_ISA": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    # Its cache would hand code for one vector width to the other.
    "TORCHINDUCTOR_CACHE_DIR": str(Path(__file__).parent.parent / "build/inductor-avx2"),
}


class Contender:
    def __init__(self, name: str, environment: dict[str, str]) -> None:
        command = [sys.executable, Path(__file__).with_name("contender.py")]
        if name in RIVALS:
            command = [RIVALS_ENVIRONMENT / "bin/python", Path(__file__).with_name("rival.py")]
        self.process = subprocess.Popen(
            [*command, name],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )

    def ask(self, **request: Any) -> dict[str, Any]:
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self.process.stdin)
        answer = json.loads(self.process.stdout.readline())
        self.process.send_signal(signal.SIGSTOP)
        return answer


def can_run(name: str) -> bool:
    if name in RIVALS and not (RIVALS_ENVIRONMENT / "ready").exists():
        print(f"{name} is left out: `make bench` has not set up its environment", file=sys.stderr)
        return False
    return True


def save_for_rivals(work: Workload, folder: str) -> str | None:
    """None for work that they cannot do."""
    arrays, options = work.make_inputs()
    if work.gradient or work.layout or options.keys() - {"axis"} or work.dtype == "bfloat16":
        return None
    np.savez(f"{folder}/inputs.npz", *arrays)
    return f"{folder}/inputs.npz"


def relative_times(times: dict[str, list[float]]) -> dict[str, float]:
    """Compared round by round, because memory bandwidth drifts between rounds."""
    return {
        name: statistics.median(map(operator.truediv, each, times["fastloss"], strict=False))
        for name, each in times.items()
    }


def race(work: Workload, contenders: dict[str, Contender], rounds: int) -> dict[str, Any]:
    exact = [str(value) for value in work.exact(*work.make_inputs())]
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        request = {"work": dataclasses.asdict(work), "axis": work.axis}
        request["inputs"] = save_for_rivals(work, folder)
        for name, contender in contenders.items():
            answer = contender.ask(**request, exact=None if name == "limit" else exact)
            if answer.pop("runs"):
                results[name] = answer
    times: dict[str, list[float]] = {name: [] for name in results}

    def run_rounds(names: Iterable[str], count: int) -> None:
        for name in [*names] * count:
            times[name].append(contenders[name].ask(budget=0.04)["seconds"])

    run_rounds(results, rounds)
    peers = relative_times(times)
    del peers["fastloss"], peers["limit"]
    if min(peers.values()) < CLOSE:
        rivals = [name for name, ratio in peers.items() if ratio < CLOSE]
        run_rounds(["fastloss", *rivals, "limit"], 4 * rounds)
    for name, ratio in relative_times(times).items():
        results[name]["seconds"] = ratio * statistics.median(times["fastloss"])
    return results


def run(
    works: Iterable[Workload], threads: int, avx2: bool, rounds: int
) -> Iterable[dict[str, Any]]:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    contenders = {
        name: Contender(name, environment | (AVX2 if avx2 else {}))
        for name, environment in CONTENDERS.items()
        if can_run(name)
    }
    try:
        for work in works:
            yield {
                "case": str(work),
                "work": dataclasses.asdict(work),
                "results": race(work, contenders, rounds),
            }
    finally:
        for contender in contenders.values():
            contender.process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["standard", "others", "sweep"])
    parser.add_argument("--count", type=int, default=50, help="cases in a sweep")
    parser.add_argument("--seed", type=int, default=0, help="of the sweep")
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--avx2", action="store_true", help="force AVX2 on every side")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--save", type=Path, help="write the measurements here, for report.py")
    arguments = parser.parse_args()

    works = {
        "standard": STANDARD,
        "sweep": sweep.draw(arguments.count, arguments.seed),
        "others": sweep.OTHERS,
    }[arguments.suite]
    works = [work for work in works if arguments.only in str(work)]
    races = []
    print(report.HEADER)
    for each in run(works, arguments.threads, arguments.avx2, arguments.rounds):
        races.append(each)
        print(report.row(each), flush=True)
        if arguments.save:
            arguments.save.parent.mkdir(parents=True, exist_ok=True)
            arguments.save.write_text(json.dumps({"arguments": sys.argv[1:], "races": races}))
    print(f"\n{report.summary(races)}")
    if arguments.save:
        table = "\n".join([report.HEADER, *map(report.row, races)])
        arguments.save.with_suffix(".md").write_text(f"{table}\n", "utf-8")


if __name__ == "__main__":
    main()
