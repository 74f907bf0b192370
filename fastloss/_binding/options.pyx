"""Checks of scalar arguments."""

import numpy as np

from .._base.errors import describe_range

from cpython.number cimport PyIndex_Check, PyNumber_Index
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY


cpdef double number(str name, value, double low=-INFINITY, double high=INFINITY) except? -1:
    """`value` as a float in [low, high]."""
    cdef double result
    try:
        if type(value) is not float and isinstance(value, np.complexfloating):
            raise TypeError
        result = value
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a real number, not {value!r}") from None
    if not low <= result <= high:
        raise ValueError(f"{name} is {value!r}; expected {describe_range(low, high)}")
    return result


cpdef double positive(str name, value) except? -1:
    return number(name, value, DBL_MIN, DBL_MAX)


cpdef integer(str name, value):
    if type(value) is int:
        return value
    if isinstance(value, (bool, np.bool_)) or not PyIndex_Check(value):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    return PyNumber_Index(value)


cpdef int axis_index(axis, int ndim) except -1:
    axis = integer("axis", axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return (<int>axis + ndim) % ndim


cdef int64_t axis_bits(axis, int ndim) except -1:
    """A bit for each of an axis, a tuple of them, or None for all."""
    cdef int64_t bits = 0, bit
    if axis is None:
        return ((<int64_t>1) << ndim) - 1
    if not isinstance(axis, tuple):
        return (<int64_t>1) << axis_index(axis, ndim)
    for each in axis:
        bit = (<int64_t>1) << axis_index(each, ndim)
        if bits & bit:
            raise ValueError(f"axis {axis!r} names an axis twice")
        bits |= bit
    return bits
