"""Other libraries' arrays are read rightly, and left as they were found."""

import gc
import inspect
import pickle

import numpy as np
import pytest
from cases import assert_close

import fastloss as fl
from fastloss._binding.arrays import as_array


def test_writing_to_a_tensor_is_noticed_by_backward(torch):
    for write in (
        lambda x: fl.softmax(x, out=x),
        lambda x: fl.sigmoid(x[:2], out=x[:2]),
        lambda x: fl.value_and_grad(fl.norm, out=x)(x),
    ):
        w, x = torch.ones(3, requires_grad=True), torch.ones(3)
        y = (w * x).sum()
        write(x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.backward()
    with torch.inference_mode():
        x = torch.zeros(1)
        assert fl.sigmoid(x, out=x).item() == 0.5


def test_a_view_keeps_the_storage_alive(torch):
    tensor = torch.full((1 << 20,), 2.0)
    view = as_array(tensor, "x")
    tensor.data = tensor.data.double()
    gc.collect()
    assert view.sum() == 2 << 20


def test_tensors_can_still_be_resized(torch):
    for tensor in (
        torch.ones(4),
        torch.ones(4).bfloat16(),
        torch.nn.Parameter(torch.ones(4), False),
    ):
        assert fl.norm(tensor) == fl.reference.norm(tensor) == 2
        tensor.untyped_storage().resize_(1000)


def test_a_tensor_without_memory(torch):
    for part in (slice(None), slice(2, None)):
        tensor = torch.ones(4)[part]
        tensor.untyped_storage().resize_(0)
        with pytest.raises(TypeError, match="no memory"):
            fl.norm(tensor)
    for transform in (torch.func.functionalize, torch.func.vmap):
        with pytest.raises(TypeError, match="memory"):
            transform(lambda x: fl.norm(x[1:]))(torch.ones(3, 3))


def test_bfloat16_in_the_other_byte_order():
    bfloat16 = np.dtype(pytest.importorskip("ml_dtypes").bfloat16)
    swapped = np.array([3, 4], bfloat16).view(np.uint16).byteswap().view(bfloat16.newbyteorder())
    assert fl.norm(swapped) == 5


def test_a_dtype_of_numpy_s_new_kind():
    quad = pytest.importorskip("numpy_quaddtype").QuadPrecDType()
    with pytest.raises(TypeError, match="expected real numbers"):
        fl.norm(np.array([3.0, 4.0]).astype(quad))


def test_a_nullable_frame():
    frame = pytest.importorskip("pandas").DataFrame([[0.25, 0.75], [0.5, 0.5]]).convert_dtypes()
    assert_close(fl.cross_entropy_with_probs(frame, [1, 0]), -np.log(0.75 * 0.5) / 2, 1e-14)
    frame.iloc[1, 0] = None
    with pytest.raises(ValueError, match=r"probs\[1, 0\] is null"):
        fl.cross_entropy_with_probs(frame, [1, 0])


def test_a_gradient_function_pickles_and_has_its_own_help():
    function = pickle.loads(pickle.dumps(fl.value_and_grad(fl.kl_divergence, 1)))
    assert_close(function([1.0, 0], [1.0, 1])[1], [-0.5, 0.5], 1e-14)
    assert "gradient by `q`" in inspect.getdoc(function)
    signature = inspect.signature(function)
    assert signature.parameters == inspect.signature(fl.kl_divergence).parameters
    assert str(signature.return_annotation).startswith("tuple")
