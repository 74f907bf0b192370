from libc.stdint cimport int64_t


cpdef double number(str name, value, double low=*, double high=*) except? -1
cpdef double positive(str name, value) except? -1
cpdef integer(str name, value)
cpdef int axis_index(axis, int ndim) except -1
cdef int64_t axis_bits(axis, int ndim) except -1
