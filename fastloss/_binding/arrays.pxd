cimport numpy as cnp

from .c cimport fl_dtype


cpdef cnp.ndarray as_array(value, str name)
cpdef cnp.ndarray as_output(out, cnp.ndarray like, cnp.dtype dtype)
cpdef cnp.ndarray empty_like(cnp.ndarray like, cnp.dtype dtype)
cpdef bint is_tensor(value) except -1
cpdef detached(value)
cdef bint lie_apart(cnp.ndarray flat, cnp.ndarray other) noexcept
cdef fl_dtype dtype_of(cnp.ndarray array) noexcept
