"""Workloads drawn at random, over every function, gradient, dtype, option and layout."""

import math
import random

from fastloss.cli._bench.workloads import SIGNATURES, TRANSFORMS, Workload

# Widths on either side of these give full and nearly empty last vectors, batches and spans.
SWITCHES = [4, 8, 16, 32, 40, 56, 64, 72, 128, 256, 512, 2048, 4096, 8192, 131072]
WIDTHS = [
    Workload("cross_entropy", ((1 << 24) // width, width))
    for width in (2, 5, 10, 21, 32, 33, 65, 130, 1000, 4100, 50257, 262144)
]


def log_uniform(rng: random.Random, low: float, high: float) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def draw_one(function: str, rng: random.Random) -> Workload:
    def sometimes(share: float, *choices: object) -> object:
        return rng.choice(choices) if choices and rng.random() < share else ""

    probe = Workload(function, ())
    dtype = rng.choices(["float32", "float64", "bfloat16", "float16"], [5, 2, 1, 1])[0]
    # One case in eight is out of any cache, up to 1 GB in float32.
    size = (
        log_uniform(rng, 1 << 24, 1 << 28)
        if rng.random() < 1 / 8
        else log_uniform(rng, 10, 1 << 24)
    )
    size = min(size, (1 << 28) // len(SIGNATURES[function]) // (8 if dtype == "float64" else 1))
    width = (
        rng.choice(SWITCHES) + rng.choice([-1, 0, 1])
        if rng.random() < 0.3
        else log_uniform(rng, 2, 262144)
    )
    width = min(width, log_uniform(rng, 2, size) if width > size else width)

    kinds, options, targets, weights = SIGNATURES[function], {}, [], []
    if probe.takes("reduction"):
        options["reduction"] = sometimes(0.4, "sum", "none")
        weights.append("sample_weight")
    if "labels" in kinds:
        targets = ["int32"] + (["soft", "ignored"] if "hinge" not in function else [])
        options["variant"] = "hinge" in function and sometimes(0.3, "max")
    if "bits" in kinds:
        targets = ["bool", "int64"] + (["soft"] if "hinge" not in function else [])
    target = sometimes(0.5, *targets)
    if function == "cross_entropy":
        options |= {"label_smoothing": sometimes(0.25, 0.1), "temperature": sometimes(0.15, 0.7)}
    if probe.takes("class_weight") and target != "soft" and not options.get("label_smoothing"):
        weights.append("class_weight")
    if function == "binary_cross_entropy_with_logits":
        weights.append("pos_weight")
    if probe.takes("ord"):
        options["ord"] = sometimes(0.5, 1, 2.5, math.inf)
    if function == "lp_penalty":
        options["p"] = sometimes(0.5, 1, 1.5)

    awkward = []
    if kinds[0] == "logits":
        awkward = ["confident"]
        if (
            function in ("softmax", "logsumexp", "cross_entropy")
            and target != "soft"
            and not options.get("label_smoothing")
        ):
            awkward.append("masked")
        if probe.takes("ord") and dtype != "float16":
            awkward += ["huge", "subnormal"]
    gradient = function not in (*TRANSFORMS, "logsumexp") and rng.random() < 0.35
    return Workload(
        function,
        (max(size // width, 1), width),
        dtype,
        {name: value for name, value in options.items() if value},
        target=target,
        weights="" if target == "ignored" else sometimes(0.3, *weights),
        values=sometimes(0.25, *awkward),
        layout=sometimes(0.4, "sliced", "fortran", *["class first"] * probe.takes("axis")),
        gradient=gradient,
        out=(gradient or function in TRANSFORMS) and rng.random() < 0.3,
        tensors=rng.random() < 0.2,
    )


def draw(count: int, seed: int) -> list[Workload]:
    """Goes through the functions in turn, so that each is drawn equally often."""
    rng, functions = random.Random(seed), sorted(SIGNATURES)
    rng.shuffle(functions)
    return [draw_one(functions[i % len(functions)], rng) for i in range(count)]
