"""Workloads drawn at random, over every function, gradient, dtype, option and layout."""

import math
import random

from fastloss._losses.declaration import DECLARATIONS
from fastloss.cli._bench.workloads import Workload

# Widths on either side of these give full and nearly empty last vectors, batches and chunks.
SWITCHES = [4, 8, 16, 32, 40, 56, 64, 72, 128, 256, 512, 2048, 4096, 8192, 131072]
OTHERS = [
    Workload("focal_loss", (20000, 1000)),
    Workload("focal_loss", (1_000_000, 10)),
    Workload("js_divergence_with_logits", (256, 50257)),
    Workload("cosine_distance", (16384, 768)),
    *(
        Workload(f"{name}_loss", (1 << 24,))
        for name in ("binary_focal", "poisson", "tweedie", "pinball", "log_cosh")
    ),
]
"""A large batch of the losses that have no standard case."""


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
    size = min(size, (1 << 28) // len(probe.kinds) // (8 if dtype == "float64" else 1))
    width = (
        rng.choice(SWITCHES) + rng.choice([-1, 0, 1])
        if rng.random() < 0.3
        else log_uniform(rng, 2, 262144)
    )
    width = min(width, log_uniform(rng, 2, size) if width > size else width)

    kinds, options, targets, weights = probe.kinds, {}, [], []
    if probe.takes("reduction"):
        options["reduction"] = sometimes(0.4, "sum", "none")
        weights.append("sample_weight")
    if "labels" in kinds:
        targets = ["int32"] + (
            [] if "hinge" in function or "focal" in function else ["soft", "ignored"]
        )
        options["variant"] = "hinge" in function and sometimes(0.3, "max")
    if "bits" in kinds:
        targets = ["bool", "int64"] + (["soft"] if "hinge" not in function else [])
    target = sometimes(0.5, *targets)
    if function == "cross_entropy":
        options |= {"label_smoothing": sometimes(0.25, 0.1), "temperature": sometimes(0.15, 0.7)}
    if (
        probe.takes("class_weight")
        and "focal" not in function
        and target != "soft"
        and not options.get("label_smoothing")
    ):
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
    gradient = bool(probe.declaration.differentiable) and rng.random() < 0.35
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
        out=(gradient or probe.declaration.is_transform) and rng.random() < 0.3,
        tensors=rng.random() < 0.2,
    )


def draw(count: int, seed: int) -> list[Workload]:
    """Goes through the functions in turn, so that each is drawn equally often."""
    rng, functions = random.Random(seed), sorted(DECLARATIONS)
    rng.shuffle(functions)
    return [draw_one(functions[i % len(functions)], rng) for i in range(count)]
