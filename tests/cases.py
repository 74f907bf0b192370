"""The table that every function joins with a row, and the means to check a row against truth."""

import hashlib
import pickle
from dataclasses import dataclass, field

import numpy as np
import pytest

import fastloss as fl
from fastloss._base.domains import AMOUNT
from fastloss._losses.declaration import DECLARATIONS, Accuracy

RELATIVE = {np.float32: 1e-5, np.float64: 1e-13}
SMALLEST = {np.float32: 1e-30, np.float64: 1e-290}
OF_PROBABILITIES = {np.float32: 5e-7, np.float64: 2e-15}
OF_KL = {np.float32: 1e-4, np.float64: 1e-10}
_TRUTHS = {}


def needs_wider_type(dtype=np.float64):
    """For a truth that needs more digits or range. On Apple's chips, long double is double."""
    if np.finfo(np.longdouble).nmant <= np.finfo(dtype).nmant:
        pytest.skip("needs a long double that is wider than double")


def logits(rng, shape):
    """Rows that range from flat to very confident."""
    return rng.standard_normal(shape) * rng.choice([0.1, 1, 3, 12], (*shape[:-1], 1))


def normal(rng, shape):
    return 3 * rng.standard_normal(shape)


def counts(rng, shape):
    return np.exp(logits(rng, shape) / 6)


def shares(rng, shape):
    """Rows that sum to 1, or nearly."""
    x = counts(rng, shape)
    return x / x.sum(-1, keepdims=True) * rng.choice([1, 1.0001, 0.99], (*shape[:-1], 1))


def distributions(rng, shape):
    x = rng.random(shape) * (rng.random(shape) < 0.8) + (np.arange(shape[-1]) == 0)
    return x / x.sum(-1, keepdims=True)


def log_probs(rng, shape):
    return -np.abs(logits(rng, shape))


def unit(rng, shape):
    return rng.uniform(0.001, 0.999, shape)


def bits(rng, shape):
    return rng.integers(0, 2, shape).astype(float)


def variances(rng, shape):
    return rng.uniform(0.1, 4, shape)


def amounts(rng, shape):
    return np.exp(normal(rng, shape) / 3) * (rng.random(shape) < 0.7)


def labels(rng, shape):
    return np.asarray(rng.integers(0, max(shape[-1], 1), shape[:-1]))


def some_ignored(rng, shape):
    return np.where(rng.random(shape[:-1]) < 0.3, -100, labels(rng, shape))


def one_hot(rng, shape):
    return (labels(rng, shape)[..., None] == np.arange(shape[-1])).astype(float)


def per_class(width):
    return (1 + np.arange(width) % 5) / 4


@dataclass
class Case:
    name: str
    makers: tuple
    options: dict = field(default_factory=dict)

    def __str__(self):
        words = [self.name, *(maker.__name__ for maker in self.makers[1:])]
        return "-".join(
            words + [f"{k}={getattr(v, '__name__', v)}" for k, v in self.options.items()]
        )

    @property
    def declaration(self):
        return DECLARATIONS[self.name]

    @property
    def function(self):
        return self.declaration.function

    @property
    def domains(self):
        return [argument.domain for argument in self.declaration.arguments]

    @property
    def narrowest(self):
        """Most losses refuse a single class."""
        return 2 if self.takes("axis") and self.takes("reduction") and len(self.makers) > 1 else 1

    def takes(self, option):
        return self.declaration.takes(option)

    def arrays(self, rng, shape, dtype):
        made = [make(rng, shape) for make in self.makers]
        return [x.astype(dtype) if x.dtype.kind == "f" else x for x in made]

    def keywords(self, shape, **more):
        """Options for per-sample results along the last axis."""
        options = {k: v(shape[-1]) if callable(v) else v for k, v in self.options.items()}
        general = {"axis": -1, "reduction": "none", **more}
        return options | {k: v for k, v in general.items() if self.takes(k)}

    def exact(self, arrays, options):
        """Remembered, since it takes most of a test's time and each instruction set asks for it."""
        given = [(x.dtype.str, x.shape, x.tobytes()) for x in arrays]
        key = hashlib.sha256(pickle.dumps([self.name, given, options])).digest()
        if key not in _TRUTHS:
            if len(_TRUTHS) > 200:
                del _TRUTHS[next(iter(_TRUTHS))]
            wide = [x.astype(np.longdouble) if x.dtype.kind == "f" else x for x in arrays]
            _TRUTHS[key] = getattr(fl.reference, self.name)(*wide, **options)
        return _TRUTHS[key].copy()

    def check(self, arrays, options, dtype, result=None):
        """Holds a result to the promised accuracy."""
        if result is None:
            result = self.function(*arrays, **options)
        is_kl = self.declaration.accuracy is Accuracy.OF_DIVERGENCE
        of_probabilities = self.declaration.accuracy is Accuracy.OF_PROBABILITIES
        relative, exact = (OF_KL if is_kl else RELATIVE)[dtype], self.exact(arrays, options)
        # Below this size, the error is relative to it instead of to the result.
        floor = 1e-9 if is_kl else SMALLEST[dtype]
        if self.declaration.accuracy is Accuracy.OF_OPERANDS:
            floor = largest_operands(arrays, options, np.shape(exact))
        absolute = relative * np.maximum(floor - np.abs(exact), 0)
        if of_probabilities:
            absolute = OF_PROBABILITIES[dtype]
        if AMOUNT in self.domains and np.finfo(np.longdouble).eps == np.finfo(dtype).eps:
            absolute = 4e-15 * np.sqrt(np.abs(exact))  # neither side has a wider logarithm
        assert_close(result, exact, relative, absolute, SMALLEST[dtype])


def largest_operands(arrays, options, shape):
    """Of each sample, or of all where they are reduced. Margins and constants are about 1."""
    sizes = np.abs(arrays[0].astype(float))
    sizes = np.where(np.isfinite(sizes), sizes, 1)
    if not shape or options.get("sample_weight") is not None:
        return sizes.max(initial=1)
    return sizes.max(options.get("axis", ()), initial=1).reshape(shape)


def assert_close(result, exact, relative, absolute=0.0, smallest=0.0):
    """`smallest` is the size below which a result need only be that small."""
    assert np.shape(result) == np.shape(exact)
    with np.errstate(all="ignore"):
        overflowed = np.asarray(exact).astype(np.asarray(result).dtype)
        result, exact = np.asarray(result, np.longdouble), np.asarray(exact, np.longdouble)
        good = np.isfinite(exact) & (np.abs(result - exact) <= relative * np.abs(exact) + absolute)
        good |= (np.abs(exact) <= smallest) & (np.abs(result) <= 2 * smallest)
        good |= (result == overflowed) | (np.isnan(result) & np.isnan(exact))
    assert good.all(), (
        f"at {np.argwhere(~good)[:3].tolist()}: {result[~good][:3]} for {exact[~good][:3]}"
    )


CASES = [
    Case("log_softmax", (logits,)),
    Case("log_softmax", (logits,), {"temperature": 0.7}),
    Case("softmax", (logits,)),
    Case("softmax", (logits,), {"temperature": 3.0}),
    Case("logsumexp", (logits,)),
    Case("sigmoid", (logits,)),
    Case("log_sigmoid", (logits,)),
    Case("logit", (unit,)),
    Case("cross_entropy", (logits, labels)),
    Case("cross_entropy", (logits, some_ignored), {"class_weight": per_class, "temperature": 0.3}),
    Case(
        "cross_entropy", (logits, some_ignored), {"label_smoothing": 0.1, "class_weight": per_class}
    ),
    Case("cross_entropy", (logits, distributions)),
    Case("cross_entropy", (logits, one_hot), {"label_smoothing": 0.2, "class_weight": per_class}),
    Case("nll_loss", (log_probs, some_ignored), {"class_weight": per_class}),
    Case("nll_loss", (log_probs, distributions), {"class_weight": per_class}),
    Case("cross_entropy_with_probs", (counts, labels)),
    Case(
        "cross_entropy_with_probs", (counts, some_ignored), {"eps": 0.01, "class_weight": per_class}
    ),
    Case("cross_entropy_with_probs", (counts, distributions)),
    Case("cross_entropy_with_probs", (counts, distributions), {"eps": 0.01}),
    Case("binary_cross_entropy_with_logits", (logits, bits)),
    Case(
        "binary_cross_entropy_with_logits",
        (logits, unit),
        {"pos_weight": per_class, "label_smoothing": 0.1},
    ),
    Case("binary_cross_entropy", (unit, bits)),
    Case(
        "binary_cross_entropy",
        (unit, unit),
        {"pos_weight": per_class, "label_smoothing": 0.1, "eps": 0.05},
    ),
    Case("focal_loss", (logits, labels)),
    Case("focal_loss", (logits, some_ignored), {"gamma": 0.5, "class_weight": per_class}),
    Case("binary_focal_loss", (logits, bits)),
    Case("binary_focal_loss", (logits, unit), {"gamma": 1.5, "alpha": 0.25}),
    Case("kl_divergence", (counts, counts)),
    Case("kl_divergence", (distributions, counts)),
    Case("kl_divergence", (shares, shares)),
    Case("kl_divergence_with_logits", (logits, logits)),
    Case("kl_divergence_with_logits", (logits, normal), {"temperature": 2.0}),
    *(
        Case("js_divergence_with_logits", (logits, logits), options)
        for options in ({}, {"beta": 0.99, "temperature": 2.0})
    ),
    Case("entropy", (counts,)),
    Case("entropy", (distributions,)),
    Case("entropy_with_logits", (logits,)),
    Case("entropy_with_logits", (logits,), {"temperature": 0.6}),
    Case("multiclass_hinge_loss", (normal, some_ignored)),
    Case("multiclass_hinge_loss", (normal, one_hot), {"squared": True, "margin": 0.5}),
    Case("multiclass_hinge_loss", (normal, labels), {"variant": "max"}),
    Case(
        "multiclass_hinge_loss",
        (normal, labels),
        {"variant": "max", "squared": True},
    ),
    Case("hinge_loss", (normal, bits)),
    Case("hinge_loss", (normal, bits), {"squared": True, "margin": 2.0}),
    *(Case("norm", (normal,), {"ord": p}) for p in (0, 1, 2, 2.5, 0.5, 30, -1.5, np.inf, -np.inf)),
    *(Case("distance", (normal, normal), {"ord": p}) for p in (1, 2, 3, np.inf)),
    Case("cosine_distance", (normal, normal)),
    Case("pinball_loss", (normal, normal), {"quantile": 0.9}),
    Case("log_cosh_loss", (normal, normal)),
    Case("poisson_loss", (normal, amounts)),
    Case("tweedie_loss", (normal, amounts)),
    Case("tweedie_loss", (normal, amounts), {"power": 1.3}),
    Case("tweedie_loss", (normal, variances), {"power": 2}),
    Case("mae_loss", (normal, normal)),
    Case("mse_loss", (normal, normal)),
    Case("rmse_loss", (normal, normal)),
    Case("huber_loss", (normal, normal), {"delta": 1.5}),
    Case("gaussian_nll_loss", (normal, normal)),
    Case("gaussian_nll_loss", (normal, normal, variances)),
    *(Case("lp_penalty", (normal,), {"p": p, "strength": 0.25}) for p in (0, 1, 1.5, 2)),
]


def each_case(condition=lambda case: True):
    return pytest.mark.parametrize("case", [case for case in CASES if condition(case)], ids=str)


def has_gradient(case):
    return bool(case.declaration.differentiable)


def is_per_sample(case):
    return case.declaration.finish is None


def argnums(case):
    return range(len(case.declaration.differentiable))


def is_transform(case):
    return case.declaration.is_transform


def takes_several_axes(case):
    return case.takes("axis") and not case.takes("reduction")
