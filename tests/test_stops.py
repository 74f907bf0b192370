"""Calls that would give a believable wrong answer stop, and their innocent neighbours do not."""

import numpy as np
import pytest
from cases import argnums, assert_close, each_case, has_gradient, is_transform, labels, log_probs
from test_evaluation import assert_same_report, batch

import fastloss as fl
from fastloss._base.domains import CLASS_TARGET

OF_ONE_MODEL = [fl.score, fl.evaluate, fl.fit_temperature]


def of_two_models(x, target, **options):
    return fl.compare(x, x, target, **options)


EVALUATIONS = [*OF_ONE_MODEL, of_two_models]


@each_case(lambda case: case.narrowest == 2 and case.makers[0] is not log_probs)
def test_a_single_class(case, rng):
    with pytest.raises(ValueError, match=r"single class.*use (binary_|hinge_loss)"):
        case.function(*case.arrays(rng, (5, 1), np.float32), **case.keywords((5, 1)))


@pytest.mark.parametrize("function", EVALUATIONS)
def test_a_single_class_in_evaluation(function):
    for target in ([0, 1], [[0], [1]]):
        with pytest.raises(ValueError, match="evaluate_binary"):
            function([[2.0], [-3.0]], target)
    with pytest.raises(ValueError, match="evaluate_binary"):
        function([2.0, -3.0, 1.0], [0, 1, 0])


@each_case(lambda case: CLASS_TARGET in case.domains and not case.options)
def test_binary_predictions_are_not_one_row(case):
    pred = [0.1, 0.8, 0.3, 0.6]
    for target in ([0, 1, 0, 1], [False, True, True, True], np.float16([1, 1, 0, 0])):
        with pytest.raises(ValueError, match=r"Use binary_cross_entropy.*\[None\]"):
            case.function(pred, target)
        case.check([np.array([pred]), np.array([target], float)], {}, np.float64)
    for target in ([0, 1, 0, 0], [1, 1, 0.5, 0]):
        case.check([np.array(pred), np.array(target, float)], {}, np.float64)


def test_two_arrays_of_one_axis():
    with pytest.raises(ValueError, match=r"reference\[None\]"):
        fl.compare([2.0, 0.0], [0.0, 2.0])
    assert fl.compare([2.0, 0.0], [0.0, 2.0], 1).count == 1


@pytest.mark.parametrize("function", EVALUATIONS)
@pytest.mark.parametrize("stored", ["f2", "f4", "f8", "two decimals"])
def test_probabilities_need_their_kind(function, stored, rng):
    x, _, target = batch(rng)
    probs = fl.softmax(x + 4 * (np.arange(9) == target[..., None]))
    probs = probs.round(2) + 1e-9 if stored == "two decimals" else probs.astype(stored) + 1e-7
    probs[target < 0] = -5  # only the samples that count are looked at
    with pytest.raises(ValueError, match=r'kind="probs".*kind="logits"'):
        function(probs, target)
    with pytest.raises(ValueError, match='kind="probs"'):
        function(np.moveaxis(probs, -1, 1), target, axis=1)
    function(probs, target, kind="logits"), function(probs, target, kind="probs")


def test_a_few_counted_rows_among_many(rng):
    probs, target = np.full((100_000, 2), 0.5), np.full(100_000, -100)
    target[77_777] = 1
    with pytest.raises(ValueError, match='kind="probs"'):
        fl.evaluate(probs, target)


def test_logits_that_happen_to_lie_in_the_unit_interval(rng):
    target = rng.integers(0, 4, 99)
    for x in (
        rng.random((99, 4)),
        np.zeros((99, 4)),
        np.r_[np.eye(4)[:1], rng.standard_normal((98, 4))],
    ):
        assert fl.evaluate(x, target).count == 99


def test_the_first_batch_settles_the_kind():
    probs, evaluation = [[0.9, 0.05, 0.05], [0.1, 0.8, 0.1]], fl.Evaluation()
    evaluation.update(probs, [-100, -100], kind="logits")  # has no samples
    evaluation.update(probs[:1], [0], kind="probs"), evaluation.update(probs[1:], [1])
    assert_close(evaluation.result().loss, -np.log(0.9 * 0.8) / 2, 1e-14)
    with pytest.raises(ValueError, match="kind is 'logits', but was 'probs'"):
        evaluation.update(probs, [0, 1], kind="logits")
    evaluation.reset()
    evaluation.update([[3.0, -1.0]], [0]), evaluation.update([[0.5, 0.5]], [0])
    assert_close(evaluation.result().total_loss, np.log1p(np.exp(-4)) + np.log(2), 1e-14)


@pytest.mark.parametrize("width", [3, 100])
def test_probabilities_give_what_their_logarithms_do(width, isa, dtype, rng):
    x, y, target = batch(rng, (12, 20, width))
    x[..., 1], target[target == 1] = -np.inf, 0
    p, q = ((7 * fl.softmax(z)).astype(dtype) for z in (x, y))  # and are divided by their sum
    with np.errstate(divide="ignore"):
        x, y = np.log(p, dtype=float), np.log(q, dtype=float)
    relative, options = 1e-5 if dtype == np.float32 else 1e-12, {"temperature": 1.5}
    found, expected = fl.score(p, target, kind="probs", **options), fl.score(x, target, **options)
    for name in ("log_prob", "prediction", "rank", "confidence", "entropy", "brier"):
        assert_close(getattr(found, name), getattr(expected, name), relative)
    found, expected = (
        fl.compare(p, q, target, kind="probs", **options),
        fl.compare(x, y, target, **options),
    )
    for name in ("kl", "top1_agreement", "reference_loss", "probability_change_rms"):
        assert_close(getattr(found, name), getattr(expected, name), relative)
    target = np.where(rng.random(target.shape) < 0.7, x.argmax(-1), target)
    assert_close(
        fl.fit_temperature(p, target, kind="probs"), fl.fit_temperature(x, target), relative
    )
    p[3, 4, 2], target[3, 4] = -1, 0
    with pytest.raises(ValueError, match=r"logits\[3, 2, 4\] is -1"):
        fl.evaluate(np.moveaxis(p, -1, 1), target, kind="probs", axis=1)


def causal_model(rng, shape=(4, 30), width=500):
    """Tokens, and logits that put the next one on top a third of the time."""
    ids, x = rng.integers(0, width, shape), 2 * rng.standard_normal((*shape, width))
    following = np.roll(ids, -1, -1)[..., None]
    np.put_along_axis(x, following, rng.uniform(2, 9, following.shape), -1)
    return x, ids


@pytest.mark.parametrize("function", EVALUATIONS)
@pytest.mark.parametrize("shape", [(4, 30), (40,), (300, 9)])
def test_labels_that_were_not_shifted(function, shape, rng):
    x, ids = causal_model(rng, shape)
    with pytest.raises(ValueError, match=r"shift=1.*shift=0"):
        function(x, ids)
    with pytest.raises(ValueError, match="shift=1"):
        function(fl.softmax(x), ids, kind="probs")
    assert function(x, ids, shift=1) == function(x[..., :-1, :], ids[..., 1:])


def test_shift_lines_everything_up_with_the_target(rng):
    x, ids = causal_model(rng)
    assert fl.evaluate(x, ids, shift=0).count == ids.size
    given = {"mask": ids % 3 > 0, "sample_weight": ids / 9, "groups": ids % 2}
    by_hand = {name: array[:, 1:] for name, array in given.items()}
    assert_same_report(
        fl.evaluate(np.moveaxis(x, -1, 1), ids, axis=1, shift=1, **given),
        fl.evaluate(x[:, :-1], ids[:, 1:], **by_hand),
    )
    ids[2, 5] = 777
    with pytest.raises(ValueError, match=r"target\[2, 5\] is 777"):
        fl.evaluate(x, ids, shift=1)


def test_evidence_of_a_shift_adds_up_over_batches(rng):
    x, ids = causal_model(rng, (40, 3))
    evaluation = fl.Evaluation()
    with pytest.raises(ValueError, match="shift=1"):
        list(map(evaluation.update, x[:, None], ids[:, None], strict=False))


def test_no_false_alarm_of_a_shift(rng):
    def sure_of(predicted, width):
        return 9 * np.eye(width)[predicted] + rng.standard_normal((*predicted.shape, width))

    stripes, flips = np.tile(np.arange(64) // 8, (9, 1)), rng.integers(0, 2, (9, 64))
    repeats, in_turn = rng.integers(0, 50, (9, 16)).repeat(4, 1), np.tile([0, 1], (9, 32))
    for x, target in [
        (sure_of(np.roll(stripes, -1, 1), 8), stripes),  # a segmentation that is a pixel off
        (sure_of(repeats, 50), repeats),
        (sure_of(1 - flips, 2), flips),  # a model that is always wrong
        (sure_of(1 - in_turn, 2), in_turn),
        *(
            (30 * rng.standard_normal((2, 6, width)), rng.integers(0, width, (2, 6)))
            for width in [2, 5, 500] * 100
        ),
    ]:
        assert fl.evaluate(x, target).count == target.size


@pytest.mark.parametrize("function", EVALUATIONS)
def test_a_mask_holds_only_0_and_1(function):
    for mask in ([-100, -100, 1], [0.5, 1, 1], [np.nan, 1, 1]):
        with pytest.raises(ValueError, match=r"mask\[0\] is .*expected 0 or 1"):
            function(np.zeros((3, 2)), [0, 1, 0], mask=mask)


def test_labels_in_16_bits():
    fl.cross_entropy(np.zeros((1, 2049)), np.float16([2048]))
    for function in (
        fl.cross_entropy,
        fl.nll_loss,
        fl.multiclass_hinge_loss,
        fl.log_probs,
        *EVALUATIONS,
    ):
        with pytest.raises(TypeError, match="float16, which rounds class indices above 2048"):
            function(np.zeros((1, 2050)), np.float16([7]))


def test_labels_in_bfloat16(torch):
    with pytest.raises(TypeError, match="bfloat16, which rounds class indices above 256"):
        fl.cross_entropy(torch.zeros(1, 300), torch.ones(1).bfloat16())


@each_case()
def test_a_tensor_that_autograd_is_recording(case, torch, rng):
    arrays, options = case.arrays(rng, (3, 4), np.float32), case.keywords((3, 4))
    for i in range(len(arrays) - (arrays[-1].dtype.kind != "f")):
        tensors = [torch.tensor(x, requires_grad=i == j) for j, x in enumerate(arrays)]
        with pytest.raises(TypeError, match=r"fastloss\.torch.*\.detach\(\).*no_grad"):
            case.function(*tensors, **options)
        with torch.no_grad():
            case.check(arrays, options, np.float32, case.function(*tensors, **options))
        for argnum in argnums(case):
            case.check(
                arrays,
                options,
                np.float32,
                fl.value_and_grad(case.function, argnum)(*tensors, **options)[0],
            )
    out = torch.zeros(3, 4, requires_grad=True)
    if is_transform(case):
        with pytest.raises(TypeError, match="out is a tensor that autograd"):
            case.function(*arrays, **options, out=out)
    if has_gradient(case):
        with pytest.raises(TypeError, match="out is a tensor that autograd"):
            fl.value_and_grad(case.function, out=out)(*arrays, **options)


def test_evaluation_takes_a_recorded_tensor(torch, rng):
    x, target = torch.randn(9, 4, requires_grad=True), labels(rng, (9, 4))
    assert fl.evaluate(x, target, sample_weight=x[:, 0] ** 2).count == 9
    assert fl.evaluate_binary(x, x > 0).auc == fl.evaluate_regression(x, x).r2 == 1
    assert fl.linear_cross_entropy(x, x, target) > 0


def test_messages_that_say_what_to_do():
    sparse = pytest.importorskip("scipy.sparse")
    for call, error, message in [
        (
            lambda: fl.softmax(sparse.eye(3).tocsr()),
            TypeError,
            r"sparse matrix; pass its \.toarray",
        ),
        (lambda: fl.evaluate(np.eye(2) * 3, sparse.eye(2).tocsr()), TypeError, "toarray"),
        (lambda: fl.evaluate(np.eye(2) * 3, ["a", "b"]), TypeError, "classes="),
        (lambda: fl.evaluate(np.zeros((2, 3, 4)), np.zeros((2, 4))), ValueError, "pass axis=1"),
        (lambda: fl.evaluate(np.eye(2) * 3, np.ma.masked_equal([0, 1], 1)), ValueError, "mask="),
        (lambda: fl.evaluate_binary(np.ones((3, 2)), [0, 1, 1]), ValueError, r"pred\[\.\.\., 1\]"),
    ]:
        with pytest.raises(error, match=message):
            call()
