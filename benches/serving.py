"""Answers the race's requests, one JSON line each. It runs without fastloss too."""

import json
import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

type Call = Callable[[], Any] | None

measure = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parent.parent / "fastloss/cli/_bench/measure.py"))
)


def serve(bind: Callable[[dict[str, Any]], Call]) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # libraries print too
    call: Call = None
    for line in sys.stdin:
        request, answer = json.loads(line), {}
        if "work" in request:
            call = None  # frees the last inputs first
            call = bind(request)
            answer["runs"] = call is not None
            if call and request["exact"]:
                exact = np.array(request["exact"], np.longdouble)
                answer["error"] = measure.relative_error(measure.sample_of(call()), exact)
                answer["memory"] = measure.peak_bytes(call)
        elif call:
            call()
            answer["seconds"] = measure.seconds_per_call(call, request["budget"])
        print(json.dumps(answer), file=answers)
