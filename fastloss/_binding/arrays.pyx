"""Inputs as arrays, and arrays for results. Ordinary arrays and tensors never reach Python code."""

import os
import sys

import numpy as np

from .._base import arrays
from .._base.arrays import check_output, convert

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport strcpy

from .c cimport (FL_ALWAYS_MAPPED, FL_BFLOAT16, FL_BOOL, FL_FLOAT16, FL_FLOAT32, FL_FLOAT64,
                 FL_INT8, FL_LONG_DOUBLE, FL_MAX_AXES, FL_UINT8)
from .core cimport allocate_huge_pages

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    cnp.ndarray new_view "PyArray_NewFromDescr"(
        type, cnp.dtype, int, cnp.npy_intp *, cnp.npy_intp *, void *, int, void *)

cdef dict MODULES = sys.modules
cdef object BFLOAT16 = arrays.BFLOAT16, NDARRAY = np.ndarray

# Tensors. Their own numpy() would forbid resizing them, for good.

cdef dict TENSOR_DTYPES = {}


cpdef bint is_tensor(value) except -1:
    if cnp.PyArray_Check(value):
        return False
    torch = MODULES.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


cpdef detached(value):
    """For callers that take a tensor which autograd is recording."""
    return value.detach() if is_tensor(value) and value.requires_grad else value


cdef cnp.dtype dtype_of_tensor(dtype, str name):
    if dtype not in TENSOR_DTYPES:
        own = str(dtype).removeprefix("torch.")
        if own != "bfloat16" and (own not in np.sctypeDict or np.dtype(own).kind not in "fiub"):
            raise TypeError(f"{name} has dtype {dtype}; expected real numbers of 16 bits or more, "
                            "or integers")
        TENSOR_DTYPES[dtype] = BFLOAT16 if own == "bfloat16" else np.dtype(own)
    return TENSOR_DTYPES[dtype]


cdef cnp.ndarray view_of_tensor(tensor, str name):
    cdef cnp.npy_intp shape[FL_MAX_AXES]
    cdef cnp.npy_intp strides[FL_MAX_AXES]
    cdef int64_t first, last, stored
    cdef uintptr_t start
    if tensor.requires_grad and MODULES["torch"].is_grad_enabled():
        raise TypeError(f"{name} is a tensor that autograd is recording, and the result would drop "
                        "out of backward(); use fastloss.torch to train, or else .detach() or "
                        "torch.no_grad()")
    if not tensor.is_cpu:
        raise TypeError(f"{name} is on device '{tensor.device}'; expected a CPU tensor")
    cdef cnp.dtype dtype = dtype_of_tensor(tensor.dtype, name)
    if tensor.is_neg():
        tensor = tensor.resolve_neg()
    try:
        storage = tensor.untyped_storage()
        start, stored = storage.data_ptr(), storage.nbytes()
        sizes, steps, first = tensor.shape, tensor.stride(), tensor.storage_offset()
    except RuntimeError as error:
        raise TypeError(f"{name} is not a dense tensor with memory of its own: {error}") from None
    cdef int ndim = len(steps), size = dtype.itemsize
    if ndim > FL_MAX_AXES:
        raise ValueError(f"{name} has {ndim} axes; the limit is {FL_MAX_AXES}")
    last = first
    for axis in range(ndim):
        shape[axis], strides[axis] = sizes[axis], <int64_t>steps[axis] * size
        if shape[axis] == 0:
            return np.empty(tuple(sizes), dtype)
        last += (shape[axis] - 1) * <int64_t>steps[axis]
    if start == 0 or (last + 1) * size > stored:
        raise TypeError(f"{name} is a tensor with no memory, as when it is sharded or traced; "
                        "expected one that holds its values")
    Py_INCREF(dtype)  # stolen
    array = new_view(NDARRAY, dtype, ndim, shape, strides, <char *>start + first * size,
                     cnp.NPY_ARRAY_WRITEABLE, NULL)
    cnp.set_array_base(array, storage)  # the tensor may be given another
    return array

# Inputs


cdef inline bint is_ready(value) noexcept:
    if not cnp.PyArray_CheckExact(value):
        return False
    cdef int kind = cnp.PyArray_TYPE(value)
    return (0 <= kind <= cnp.NPY_LONGDOUBLE or kind == cnp.NPY_FLOAT16
            or (<cnp.ndarray>value).descr is BFLOAT16)


cpdef cnp.ndarray as_array(value, str name):
    if is_ready(value):
        return <cnp.ndarray>value
    return view_of_tensor(value, name) if is_tensor(value) else convert(value, name)


cdef fl_dtype dtype_of(cnp.ndarray array) noexcept:
    cdef int kind = cnp.PyArray_TYPE(array), size = cnp.PyArray_ITEMSIZE(array)
    if kind == cnp.NPY_FLOAT:
        return FL_FLOAT32
    if kind == cnp.NPY_DOUBLE:
        return FL_FLOAT64
    if kind == cnp.NPY_BOOL:
        return FL_BOOL
    if kind == cnp.NPY_FLOAT16:
        return FL_FLOAT16
    if kind == cnp.NPY_LONGDOUBLE:
        return FL_LONG_DOUBLE
    if not cnp.PyArray_ISINTEGER(array):
        return FL_BFLOAT16  # the only other type that as_array lets through
    cdef int log_size = (size > 1) + (size > 2) + (size > 4)
    return <fl_dtype>(<int>(FL_INT8 if cnp.PyArray_ISSIGNED(array) else FL_UINT8) + log_size)


cdef bint lie_apart(cnp.ndarray flat, cnp.ndarray other) noexcept:
    """A quick test, which says no when in doubt."""
    if other is None:
        return True
    cdef char *start = cnp.PyArray_BYTES(flat)
    cdef char *low = cnp.PyArray_BYTES(other)
    cdef char *high = low + cnp.PyArray_ITEMSIZE(other)
    for axis in range(other.ndim):
        if other.strides[axis] < 0:
            low += (other.shape[axis] - 1) * other.strides[axis]
        else:
            high += (other.shape[axis] - 1) * other.strides[axis]
    return high <= start or start + cnp.PyArray_NBYTES(flat) <= low

# Results


cpdef cnp.ndarray as_output(out, cnp.ndarray like, cnp.dtype dtype):
    """`out` as an array that is about to take a result shaped like `like`."""
    cdef bint is_a_tensor = is_tensor(out)
    if not (cnp.PyArray_Check(out) or (is_a_tensor and not out.is_neg())):
        raise TypeError(f"out is a {type(out).__name__}; expected an array to write to")
    cdef cnp.ndarray array = as_array(out, "out")
    if not (array.descr is dtype and cnp.PyArray_SAMESHAPE(array, like)
            and cnp.PyArray_ISWRITEABLE(array) and cnp.PyArray_ISONESEGMENT(array)):
        check_output(array, (<object>like).shape, dtype)
    if is_a_tensor and not out.is_inference():
        MODULES["torch"].autograd.graph.increment_version(out)  # so that backward() notices
    return array


# NumPy leaves the ends of a large array on small pages: up to 1000 page faults.
cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void *ctx
        void *(*malloc)(void *, size_t) noexcept
        void *(*calloc)(void *, size_t, size_t) noexcept
        void *(*realloc)(void *, void *, size_t) noexcept
        void (*free)(void *, void *, size_t) noexcept

    ctypedef struct PyDataMem_Handler:
        char name[127]
        uint8_t version
        PyDataMemAllocator allocator

    PyObject *PyDataMem_DefaultHandler
    object PyDataMem_GetHandler()
    object PyDataMem_SetHandler(object)
    cnp.ndarray new_like_array "PyArray_NewLikeArray"(cnp.ndarray, cnp.NPY_ORDER, cnp.dtype, int)


cdef void *allocate(void *context, size_t size) noexcept:
    return allocate_huge_pages(size)


cdef void *allocate_zeros(void *context, size_t count, size_t size) noexcept:
    return calloc(count, size)


cdef void *reallocate(void *context, void *memory, size_t size) noexcept:
    return realloc(memory, size)


cdef void release(void *context, void *memory, size_t size) noexcept:
    free(memory)


cdef PyDataMem_Handler handler
strcpy(handler.name, "fastloss")
handler.version = 1
handler.allocator = PyDataMemAllocator(NULL, allocate, allocate_zeros, reallocate, release)
cdef object HUGE_PAGES = PyCapsule_New(&handler, "mem_handler", NULL)
cdef bint MAY_USE_HUGE_PAGES = int(os.environ.get("NUMPY_MADVISE_HUGEPAGE", 1))


cpdef cnp.ndarray empty_like(cnp.ndarray like, cnp.dtype dtype):
    Py_INCREF(dtype)  # stolen
    if not (cnp.PyArray_SIZE(like) >= FL_ALWAYS_MAPPED // dtype.itemsize and MAY_USE_HUGE_PAGES
            and PyDataMem_GetHandler() is <object>PyDataMem_DefaultHandler):
        return new_like_array(like, cnp.NPY_KEEPORDER, dtype, 0)
    usual = PyDataMem_SetHandler(HUGE_PAGES)
    try:
        return new_like_array(like, cnp.NPY_KEEPORDER, dtype, 0)
    finally:
        PyDataMem_SetHandler(usual)
