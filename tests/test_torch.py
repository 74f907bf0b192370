"""fastloss.torch against numerical derivatives, torch's own losses and its checks of operators."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
from cases import argnums, distributions, each_case, has_gradient

import fastloss as fl

torch = pytest.importorskip("torch")
flt = pytest.importorskip("fastloss.torch")
F = torch.nn.functional

SHAPE = (3, 4, 5)


def tensors_of(case, rng, dtype=np.float64):
    tensors = [torch.tensor(x) for x in case.arrays(rng, SHAPE, dtype)]
    for argnum in argnums(case):
        tensors[argnum].requires_grad_()
    return tensors


def layer(rng, rows=(2, 7), dtype=torch.float64):
    shapes = [(*rows, 4), (9, 4), (9,)]
    arrays = [torch.tensor(rng.standard_normal(s), dtype=dtype, requires_grad=True) for s in shapes]
    labels = torch.tensor(rng.integers(0, 9, rows))
    labels.view(-1)[1::3] = -100
    return *arrays, labels


def test_importing_fastloss_leaves_torch_alone():
    code = "import sys, fastloss; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_signatures_are_those_of_fastloss():
    assert len(flt.__all__) > 25
    for name in flt.__all__:
        assert inspect.signature(getattr(flt, name)) == inspect.signature(getattr(fl, name))


@each_case(lambda case: has_gradient(case) and case.makers[0] is not distributions)
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_gradcheck(case, reduction, rng):
    tensors = tensors_of(case, rng)
    options = case.keywords(SHAPE, reduction=reduction, sample_weight=rng.random(SHAPE[0]))
    function = getattr(flt, case.name)
    with torch.no_grad():
        assert np.array_equal(function(*tensors, **options), case.function(*tensors, **options))
    assert torch.autograd.gradcheck(
        lambda *x: -3 * function(*x, **options), tensors, fast_mode=True
    )


def operator_calls(function, *args, **options):
    """The operators that a compiler would see, with their arguments."""
    calls = []

    def backend(graph, inputs):
        def run(*values):
            interpreter = torch.fx.Interpreter(graph, garbage_collect_values=False)
            result = interpreter.run(*values)
            for node in graph.graph.nodes:
                if "fastloss" in str(node.target):
                    given = interpreter.fetch_args_kwargs_from_env(node)[0]
                    calls.append((node.target, [leaf(each) for each in given]))
            return result

        return run

    def leaf(x):
        if isinstance(x, torch.Tensor):
            return x.detach().clone().requires_grad_(x.requires_grad)
        return list(x) if isinstance(x, list) else x

    torch.compiler.reset()
    torch.compile(function, backend=backend, fullgraph=True)(*args, **options)
    return calls


@pytest.mark.parametrize("name", sorted(set(flt.__all__) - {"log_probs", "linear_cross_entropy"}))
def test_opcheck(name, rng):
    case = next(case for case in each_case().args[1] if case.name == name)
    tensors, options = tensors_of(case, rng, np.float32), case.keywords(SHAPE)
    options = {k: torch.tensor(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
    ((operator, arguments),) = operator_calls(getattr(flt, name), *tensors, **options)
    torch.library.opcheck(operator, arguments)


@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_opcheck_of_the_others(reduction, rng):
    features, weight, bias, labels = layer(rng)
    index = labels.clamp(max=3)
    calls = operator_calls(
        flt.linear_cross_entropy, features, weight, labels, bias=bias, reduction=reduction
    )
    calls += operator_calls(
        flt.log_probs, features, index if reduction == "mean" else index[..., None]
    )
    assert len(calls) == 2
    for operator, arguments in calls:
        torch.library.opcheck(operator, arguments)


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_a_compiled_step_under_autocast(backend, rng):
    features, weight, bias, labels = layer(rng, dtype=torch.float32)

    def step(rows):
        logits = F.linear(features[:, :rows], weight, bias)
        loss = flt.cross_entropy(logits.transpose(1, 2), labels[:, :rows], axis=1)
        loss = loss - 0.5 * flt.kl_divergence_with_logits(
            logits.detach() * 2, logits, temperature=2
        )
        return loss + flt.linear_cross_entropy(features, weight, labels, bias=bias)

    compiled = torch.compile(step, backend=backend, fullgraph=True)
    for rows in (7, 5):
        with torch.autocast("cpu", torch.bfloat16):
            losses = step(rows), compiled(rows)
        assert losses[0].dtype == torch.float32
        torch.testing.assert_close(*losses)
        gradients = [torch.autograd.grad(loss, [features, weight, bias]) for loss in losses]
        torch.testing.assert_close(*gradients, rtol=0.02, atol=0.01)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_gradients_have_their_inputs_dtype_and_survive_loss_scaling(dtype, rng):
    x = torch.tensor(rng.standard_normal((4000, 300)), dtype=dtype, requires_grad=True)
    labels, wide = torch.tensor(rng.integers(0, 300, 4000)), x.detach().double().requires_grad_()
    (ours,) = torch.autograd.grad(flt.cross_entropy(x, labels) * 65536, x)
    (exact,) = torch.autograd.grad(F.cross_entropy(wide, labels) * 65536, wide)
    torch.testing.assert_close(ours, exact.to(dtype))


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("rows", [(), (5,), (3, 400)])
def test_linear_cross_entropy_is_torchs(reduction, rows, rng):
    *arrays, labels = layer(rng, rows)
    class_weight = torch.tensor(rng.random(9))
    options = {"reduction": reduction, "label_smoothing": 0.1}
    soft = torch.tensor(distributions(rng, (*rows, 9)))
    for target, flat in [(labels, labels.reshape(-1)), (soft, soft.reshape(-1, 9))]:
        ours = flt.linear_cross_entropy(
            *arrays[:2], target, bias=arrays[2], class_weight=class_weight, **options
        )
        theirs = F.cross_entropy(F.linear(*arrays).reshape(-1, 9), flat, class_weight, **options)
        theirs, upstream = theirs.reshape(ours.shape), torch.tensor(rng.standard_normal(ours.shape))
        torch.testing.assert_close(ours, theirs)
        for _ in range(2):
            torch.testing.assert_close(
                *(
                    torch.autograd.grad(loss, arrays, upstream, retain_graph=True)
                    for loss in (ours, theirs)
                )
            )


def test_linear_gradcheck_and_a_frozen_head(rng):
    features, weight, bias, labels = layer(rng)

    def loss(features, weight, bias):
        return flt.linear_cross_entropy(features, weight, labels, bias=bias, temperature=2.0)

    assert torch.autograd.gradcheck(loss, (features, weight, bias))
    assert torch.autograd.gradcheck(loss, (features, weight.detach(), None))


@pytest.mark.parametrize("index_shape", [(2, 4), (2, 3, 4), (1, 3, 1)])
def test_log_probs(index_shape, rng):
    logits, index = layer(rng)[0], torch.tensor(rng.integers(0, 7, index_shape))
    index.view(-1)[1] = -100
    assert torch.autograd.gradcheck(
        lambda x: flt.log_probs(x, index, axis=1, temperature=0.7), logits
    )


def test_broadcast_distances(rng):
    a = torch.tensor(rng.standard_normal((3, 1, 5)), requires_grad=True)
    for function in (flt.distance, flt.cosine_distance):
        assert torch.autograd.gradcheck(function, (a, torch.tensor(rng.standard_normal((4, 5)))))


def test_a_gradient_that_cannot_be_had_raises(rng):
    x, y = (torch.ones(3, requires_grad=True) for _ in range(2))
    for call, name in [
        (lambda: flt.mse_loss(x, y), "target"),
        (lambda: flt.mse_loss(x, y.detach(), sample_weight=y), "sample_weight"),
        (lambda: flt.gaussian_nll_loss(x, y.detach(), y), "var"),
    ]:
        with pytest.raises(TypeError, match=f"{name} requires a gradient"):
            call()
        with torch.no_grad():
            assert not call().requires_grad


def test_a_second_derivative_raises(rng):
    features, weight, _, labels = layer(rng)
    for loss in (flt.norm(features), flt.linear_cross_entropy(features, weight, labels)):
        (gradient,) = torch.autograd.grad(loss, features, create_graph=True)
        with pytest.raises(RuntimeError, match="no second derivative"):
            (gradient.square().sum() + features.sum()).backward()


def test_a_changed_input_is_noticed():
    x = torch.ones(3, requires_grad=True) * 2
    loss = flt.mse_loss(x, [0.0, 0.0, 0.0])
    x += 1
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_mistakes_are_named():
    x = torch.ones(2, 3)
    with pytest.raises(TypeError, match="weight"):
        flt.cross_entropy(x, [0, 1], weight=None)
    with pytest.raises(ValueError, match=r"target\[1\] is 3"):
        flt.cross_entropy(x, [0, 3])
    with pytest.raises(TypeError, match="LinearLogits"):
        flt.nll_loss(fl.LinearLogits(x, x), [0, 1])
