"""What the compiler cannot check of an elementwise kernel: its `bad` lanes, and the flags
`saturates` and `shares_scale`. Every declared loss is held to each."""

import numpy as np
import pytest
from cases import RELATIVE, assert_close, each_case

SUSPECTS = [-np.inf, -2, -0.5, 0, 0.5, 2, np.inf]
SHAPE = (3, 70)


def is_elementwise_loss(case):
    return case.takes("sample_weight") and not case.takes("axis")


@each_case(lambda case: any(case.domains))
def test_a_value_outside_a_domain_is_refused(case, isa, dtype, rng):
    for place, argument in enumerate(case.declaration.arguments[: len(case.makers)]):
        arrays = case.arrays(rng, SHAPE, dtype)
        if argument.domain is None or arrays[place].shape != SHAPE:
            continue
        for value in np.compress(argument.domain.is_outside(np.array(SUSPECTS)), SUSPECTS):
            arrays[place][1, 66] = value
            with pytest.raises(ValueError, match=rf"{argument.name}\[1, 66\]"):
                case.function(*arrays, **case.keywords(SHAPE))


@each_case(is_elementwise_loss)
def test_one_loss_beyond_float32_leaves_the_mean_finite(case, isa, rng):
    """Without `saturates`, the run in float64 waits for a flag that the CPU may not raise."""
    for extreme in (100, 150, 200, 300, 1e10, 1e25, 3e38):
        for value in (extreme, -extreme):
            arrays, options = (
                case.arrays(rng, SHAPE, np.float32),
                case.keywords(SHAPE, reduction="mean"),
            )
            is_allowed = case.domains[0] is None
            arrays[0][1, 66] = value if is_allowed else arrays[0][1, 66]
            with np.errstate(all="ignore"):
                exact = case.exact(arrays, options).astype(np.float64)
            assert_close(case.function(*arrays, **options), exact, 3 * RELATIVE[np.float32])


@each_case(lambda case: is_elementwise_loss(case) and case.domains[:2] == [None, None])
def test_an_integer_target_is_not_rounded_to_float32(case, rng):
    """Without `shares_scale`, 2²⁴ + 1 would be read as 2²⁴."""
    arrays, options = case.arrays(rng, SHAPE, np.float32), case.keywords(SHAPE)
    arrays[:2] = np.full(SHAPE, 2**24, np.float32), np.full(SHAPE, 2**24 + 1)
    case.check(arrays, options, np.float32)
