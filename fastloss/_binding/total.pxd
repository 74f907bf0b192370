cimport cython


@cython.final
cdef class Total:
    cdef double sum_fraction, weight_fraction
    cdef int sum_exponent, weight_exponent

    cpdef sum(self)
    cpdef mean(self)


cdef Total total_of(double total, double weight, int exponent)
