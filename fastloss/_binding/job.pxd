cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t

from .c cimport fl_job, fl_status
from .total cimport Total


@cython.final
cdef class Variable:
    cdef public object value, out, gradient
    cdef readonly bint overwritten


@cython.final
cdef class Job:
    cdef fl_job c
    cdef tuple arguments, names
    cdef cnp.ndarray x, y, z, labels, weights
    cdef object x_as_given
    cdef Variable variable
    cdef bint shares_scale, saturates, has_float32, has_float64, overwrites_input
    cdef int64_t size

    cdef inline bint has(self, int role) noexcept:
        return self.c.roles >> role & 1

    cdef inline bint is_class_axis(self, int axis) noexcept:
        return self.c.class_axes >> axis & 1

    cdef cnp.dtype result_dtype(self)
    cdef tuple shape(self, bint with_classes=*)
    cdef int64_t width(self) noexcept

    cdef bint place(self, int role, cnp.ndarray array, int64_t axes, bint broadcasts) noexcept
    cdef void count_precision(self, int role) noexcept
    cdef cnp.ndarray argument(self, value, int role)
    cdef int check_columns(self, value) except -1
    cdef int set_y(self, value) except -1
    cdef int set_z(self, value) except -1
    cdef int set_class_weights(self, value) except -1
    cdef int set_weights(self, value) except -1
    cdef bint set_labels(self, cnp.ndarray labels, ignore_index) except -1
    cdef double setting(self, double value) noexcept

    cdef cnp.ndarray output_like(self, int role, out)
    cdef cnp.ndarray output_per_sample(self, int role, cnp.dtype dtype, bint keepdims)
    cdef int add_gradient(self) except -1

    cdef int run(self) except -1
    cdef int run_without(self, uint32_t roles) except -1
    cdef int run_checked_first(self) except -1
    cdef int run_with_weights_scaled(self, int exponent) except -1
    cdef Total run_in_range(self, bint for_mean)
    cdef int find_total_weight(self) except -1
    cdef int divide_gradient_by_total_weight(self) except -1
    cdef Total total(self, bint for_mean)


cdef int raise_if_stopped(fl_status status) except -1
cdef Job new_job(int kernel, tuple arguments, tuple names, bint shares_scale, value)
