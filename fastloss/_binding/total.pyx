"""The summed loss and weight of some samples, in a form that adds up without leaving the range."""

import warnings

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport NAN, frexp, isfinite, ldexp, sqrt

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object new_scalar "PyArray_Scalar"(void *, cnp.dtype, object)

cdef cnp.dtype FLOAT64 = np.dtype(np.float64)


cdef inline float64(double value, int scale=0):
    value = ldexp(value, scale) if scale else value
    return new_scalar(&value, FLOAT64, None)


cdef inline double split(double value, int scale, int *exponent) noexcept:
    """The fraction of value·2^scale. A zero gets an exponent that any other outweighs."""
    cdef int own = 0
    cdef double fraction = frexp(value, &own) if isfinite(value) else value
    exponent[0] = own + scale if value else -100_000
    return fraction


cdef inline double add(double a, int of_a, double b, int of_b, int *exponent) noexcept:
    a, b = split(a, of_a, &of_a), split(b, of_b, &of_b)
    cdef int larger = max(of_a, of_b)
    return split(ldexp(a, of_a - larger) + ldexp(b, of_b - larger), larger, exponent)


@cython.final
@cython.freelist(4)
cdef class Total:
    """What a loss returns for `reduction=Total`. Totals of parts add up to that of the whole."""

    def __init__(self, double total=0, double weight=0, int scale=0, int weight_scale=0):
        """Of total·2^scale and weight·2^weight_scale."""
        self.sum_fraction = split(total, scale, &self.sum_exponent)
        self.weight_fraction = split(weight, weight_scale, &self.weight_exponent)

    def __reduce__(self):
        return Total, (self.sum_fraction, self.weight_fraction, self.sum_exponent,
                       self.weight_exponent)

    def __add__(self, Total other not None):
        cdef Total both = Total.__new__(Total)
        both.sum_fraction = add(self.sum_fraction, self.sum_exponent, other.sum_fraction,
                                other.sum_exponent, &both.sum_exponent)
        both.weight_fraction = add(self.weight_fraction, self.weight_exponent,
                                   other.weight_fraction, other.weight_exponent,
                                   &both.weight_exponent)
        return both

    def scaled(self, int scale):
        """With each loss multiplied by 2^scale."""
        return Total(self.sum_fraction, self.weight_fraction, self.sum_exponent + scale,
                     self.weight_exponent)

    def is_weightless(self):
        return self.weight_fraction == 0

    cpdef sum(self):
        return float64(self.sum_fraction, self.sum_exponent)

    cpdef mean(self):
        if self.weight_fraction == 0:
            warnings.warn("the mean of no samples is NaN", RuntimeWarning)
            return float64(NAN)
        return float64(self.sum_fraction / self.weight_fraction,
                       self.sum_exponent - self.weight_exponent)

    def root_mean(self):
        cdef Total own = self.scaled(0)
        cdef int half = (own.sum_exponent - own.weight_exponent) // 2
        return float64(sqrt(own.scaled(-2 * half).mean()), half)


cdef Total total_of(double total, double weight, int exponent):
    cdef Total made = Total.__new__(Total)
    made.sum_fraction, made.weight_fraction = total, weight  # any size will do for one mean
    made.sum_exponent = made.weight_exponent = exponent
    return made
