"""The matrix product for a bfloat16 weight; see src/product/product.h."""

import numpy as np

from .._base.arrays import BFLOAT16, widen

cimport numpy as cnp

from .c cimport fl_product
from .core cimport run_product
from .job cimport raise_if_stopped

cnp.import_array()


def can_read(cnp.ndarray weight):
    return weight.dtype == BFLOAT16 and weight.ndim == 2 and weight.strides[1] == 2


def product(cnp.ndarray weight, cnp.ndarray features, cnp.ndarray out):
    """Writes `weight @ features.T` to a float32 `out` whose rows are contiguous."""
    cdef cnp.ndarray rows = np.ascontiguousarray(widen(features), np.float32)
    if not (can_read(weight) and rows.ndim == 2 and rows.shape[1] == weight.shape[1]
            and (<object>out).shape == (len(weight), len(rows)) and out.dtype == np.float32
            and (out.strides[1] == 4 or len(rows) < 2)):
        raise ValueError("the arrays do not fit the product")
    cdef fl_product job
    job.features = <const float *>cnp.PyArray_DATA(rows)
    job.features_are_bfloat16 = features.dtype == BFLOAT16
    job.weight, job.class_stride = cnp.PyArray_BYTES(weight), weight.strides[0]
    job.rows, job.classes, job.width = rows.shape[0], weight.shape[0], weight.shape[1]
    job.out, job.out_pitch = <float *>cnp.PyArray_DATA(out), out.strides[0] // 4
    with nogil:
        status = run_product(&job)
    raise_if_stopped(status)
