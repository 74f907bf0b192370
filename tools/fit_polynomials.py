"""Fit the polynomials of src/math and write src/math/coefficients.h.

Run: python tools/fit_polynomials.py
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
import numpy as np

mp.mp.dps = 60
Function = Callable[[mp.mpf], mp.mpf]
HEADER = Path(__file__).parent.parent / "src/math/coefficients.h"


@dataclass(frozen=True)
class Fit:
    """`function` on [low, high], where an error of e changes the result by `weight` * e."""

    name: str
    meaning: str
    function: Function
    weight: Function
    low: float
    high: float
    terms: int


def minimax(fit: Fit) -> tuple[list[mp.mpf], mp.mpf]:
    """Lawson's algorithm: least squares, reweighted until the error is level."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    count = 120
    points = [middle + radius * mp.cos(mp.pi * (i + 0.5) / count) for i in range(count)]
    rows = mp.matrix([[fit.weight(x) * x**k for k in range(fit.terms)] for x in points])
    wanted = mp.matrix([fit.weight(x) * fit.function(x) for x in points])
    emphasis = [mp.mpf(1)] * count
    for _ in range(30):
        weighted = mp.matrix(
            [[emphasis[i] * rows[i, k] for i in range(count)] for k in range(fit.terms)]
        )
        coefficients = mp.lu_solve(weighted * rows, weighted * wanted)
        errors = [abs(error) for error in rows * coefficients - wanted]
        emphasis = [old * error / max(errors) for old, error in zip(emphasis, errors, strict=True)]
    return list(coefficients), max(errors)


def exp2_fit(name: str, radius: float, terms: int) -> Fit:
    # The margin covers a reduction that rounds to the farther neighbour.
    edge = radius * 1.002
    return Fit(
        name, "(2^f - 1) / f", lambda f: (2**f - 1) / f, lambda f: f / 2**f, -edge, edge, terms
    )


def atanh_fit(name: str, high: float, terms: int) -> Fit:
    def series(z: mp.mpf) -> mp.mpf:
        return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    return Fit(name, "(2 atanh(s) / s - 2) / z, z = s^2", series, lambda z: z / 2, 0, high, terms)


def exp_remainder_fit(terms: int) -> Fit:
    def series(u: mp.mpf) -> mp.mpf:
        return (mp.expm1(u) - u) / u**2

    return Fit(
        "EXP_REMAINDER", "(e^u - 1 - u) / u^2", series, lambda u: 1 / series(u), -1, 1, terms
    )


def array(name: str, values: list[mp.mpf], bits: int) -> str:
    rounded = (float(np.dtype(f"float{bits}").type(float(value))) for value in values)
    literals = (value.hex().replace("0000000p", "p") for value in rounded)
    return f"static const real {name}[] = {{{', '.join(literals)}}};\n"


def polynomial(fit: Fit, bits: int) -> str:
    coefficients, error = minimax(fit)
    interval = f"[{fit.low:.4g}, {fit.high:.4g}]"
    comment = (
        f"/* {fit.meaning} on {interval}; relative error of the result {float(error):.1e} */\n"
    )
    return comment + array(fit.name, coefficients, bits)


def section(bits: int) -> str:
    single = bits == 32
    steps = 32 if single else 16
    return "".join(
        [
            "#if HAS_TABLE_LOOKUP\n",
            f"enum {{ EXP2_STEPS = {steps} }};\n/* 2^(i / EXP2_STEPS) */\n",
            array("EXP2_TABLE", [2 ** (mp.mpf(i) / steps) for i in range(steps)], bits),
            polynomial(exp2_fit("EXP2", 0.5 / steps, 2 if single else 6), bits),
            "#else\nenum { EXP2_STEPS = 1 };\n",
            polynomial(exp2_fit("EXP2", 0.5, 6 if single else 11), bits),
            polynomial(exp2_fit("QUICK_EXP2", 0.5, 5 if single else 10), bits),
            "#endif\n",
            polynomial(exp_remainder_fit(7 if single else 13), bits),
            polynomial(atanh_fit("ATANH", 0.0405, 3 if single else 7), bits),
            polynomial(atanh_fit("ATANH_WIDE", 1 / 9, 4 if single else 10), bits),
        ]
    )


if __name__ == "__main__":
    HEADER.write_text(
        "/* Written by tools/fit_polynomials.py. Lowest power first. */\n"
        '#pragma once\n#include "../simd/vector.h"\n\n'
        f"#if FL_BITS == 32\n{section(32)}#else\n{section(64)}#endif\n"
    )
