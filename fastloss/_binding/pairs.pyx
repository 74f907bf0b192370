"""Distances between all pairs of rows."""

import numpy as np

cimport numpy as cnp

from .arrays cimport empty_like
from .c cimport FL_BAD_VALUE, FL_COSINE, FL_L1, FL_L2, fl_metric
from .core cimport run_pairs
from .job cimport Job, new_job, raise_if_stopped

cnp.import_array()

cdef dict METRICS = {1: FL_L1, 2: FL_L2, "cosine": FL_COSINE}


cdef Job rows_of(cnp.ndarray matrix, lengths):
    cdef Job job = new_job(0, (), ("a",), True, matrix)
    job.c.class_axes = 1 << 1
    if lengths is not None:
        job.set_weights(lengths)
    return job


def all_pairs(cnp.ndarray a, cnp.ndarray b, metric, cnp.dtype dtype, a_lengths, b_lengths):
    """Computed in `dtype`, for matrices that are not empty. None if squares leave its range."""
    cdef Job first = rows_of(a, a_lengths), second = rows_of(b, b_lengths)
    cdef fl_metric code = METRICS[metric]
    cdef cnp.ndarray out = empty_like(np.broadcast_to(False, (len(a), len(b))), dtype)
    first.c.in_float64 = dtype.itemsize == 8
    with nogil:
        status = run_pairs(&first.c, &second.c, code, cnp.PyArray_DATA(out))
    raise_if_stopped(status)
    return None if status == FL_BAD_VALUE else out
