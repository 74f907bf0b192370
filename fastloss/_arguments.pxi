# Checks of scalar arguments, and the quick way in for ordinary arrays.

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


cdef int64_t axis_bit(axis, int ndim) except -1:
    return (<int64_t>1) << axis_index(axis, ndim)


cdef int64_t axis_bits(axis, int ndim) except -1:
    """A bit for each of an axis, a tuple of them, or None for all."""
    cdef int64_t bits = 0, bit
    if axis is None:
        return ((<int64_t>1) << ndim) - 1
    if not isinstance(axis, tuple):
        return axis_bit(axis, ndim)
    for each in axis:
        bit = axis_bit(each, ndim)
        if bits & bit:
            raise ValueError(f"axis {axis!r} names an axis twice")
        bits |= bit
    return bits


cdef enum Reduction:
    MEAN, SUM, NONE


cdef Reduction reduction_of(name) except *:
    if isinstance(name, str):
        if name == "mean":
            return MEAN
        if name == "sum":
            return SUM
        if name == "none":
            return NONE
    raise ValueError(f"reduction is {name!r}; expected 'mean', 'sum' or 'none'")


cdef inline bint is_ready(value) noexcept:
    if not cnp.PyArray_CheckExact(value):
        return False
    cdef int kind = cnp.PyArray_TYPE(value)
    return (kind <= cnp.NPY_LONGDOUBLE or kind == cnp.NPY_FLOAT16
            or (<cnp.ndarray>value).descr is BFLOAT16)


cpdef cnp.ndarray as_array(value, str name):
    """Any accepted input as an array. Ordinary arrays and tensors never reach Python code."""
    if is_ready(value):
        return <cnp.ndarray>value
    value = view_if_tensor(value, name)
    return <cnp.ndarray>value if is_ready(value) else convert(value, name)


cpdef cnp.ndarray as_output(out, cnp.ndarray like, cnp.dtype dtype):
    """`out` as an array that can take a result shaped like `like`."""
    if not cnp.PyArray_Check(out) and (not hasattr(out, "is_neg") or out.is_neg()):
        raise TypeError(f"out is a {type(out).__name__}; expected an array to write to")
    cdef cnp.ndarray array = as_array(out, "out")
    if not (array.descr is dtype and cnp.PyArray_SAMESHAPE(array, like)
            and cnp.PyArray_ISWRITEABLE(array) and cnp.PyArray_ISONESEGMENT(array)):
        check_output(array, shape_of(like), dtype)
    return array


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


cdef tuple shape_of(cnp.ndarray array):
    return (<object>array).shape
