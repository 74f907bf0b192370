"""Fills in an fl_job from arrays, runs it, and turns its status into a result or an error."""

import numpy as np

from .._base.arrays import overwrites
from .._base.domains import WEIGHT, Argument, check_label_type, find_bad_value
from .._base.errors import shape_mismatch
from .._base.frames import check_same_order

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject_Call
from libc.math cimport NAN, fabs, ilogb, isfinite, isinf, ldexp

from .arrays cimport as_array, as_output, detached, dtype_of, empty_like, is_tensor, lie_apart
from .c cimport *
from .core cimport find_kernel, run_job
from .options cimport integer
from .total cimport total_of

cnp.import_array()

cdef extern from "Python.h":
    int check_signals "PyErr_CheckSignals"()

cdef enum:
    GIL_RELEASE_SIZE = 2048
    FLOAT32_COUNTS_TO = 1 << 23  # the kernels hold class indices in the compute type

cdef int WEIGH = find_kernel("weigh"), CHECK_WEIGHTS = find_kernel("check_weights")
cdef cnp.dtype FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)


@cython.final
cdef class Variable:
    """Marks the argument to differentiate by. The job that meets it leaves the gradient here."""

    def __init__(self, value, out=None):
        self.value, self.out = value, out


def value_of(argument):
    return (<Variable>argument).value if type(argument) is Variable else argument


def is_intact(argument):
    """Whether the argument can be read again: its gradient did not replace an input."""
    return not (type(argument) is Variable and (<Variable>argument).overwritten)


cdef class WithGradient:
    """`loss`, returning also its gradient by the argument with this position and name."""

    cdef object loss, name, out
    cdef Py_ssize_t argnum

    def __init__(self, loss, argnum, name, out):
        self.loss, self.argnum, self.name, self.out = loss, argnum, name, out

    def __call__(self, *args, **options):
        cdef Variable variable = Variable.__new__(Variable)
        cdef list given = [detached(each) for each in args]
        variable.out = self.out
        for name in options:
            options[name] = detached(options[name])
        if self.argnum < len(given):
            variable.value, given[self.argnum] = given[self.argnum], variable
        elif self.name in options:
            variable.value, options[self.name] = options[self.name], variable
        return PyObject_Call(self.loss, tuple(given), options), variable.gradient


cdef c_bool interrupted() noexcept with gil:
    return check_signals() != 0  # the handler's exception stays set until Job.run returns


cdef int raise_if_stopped(fl_status status) except -1:
    if status == FL_NO_MEMORY:
        raise MemoryError
    return -1 if status == FL_INTERRUPTED else 0


cdef inline bint is_wide_integer(fl_dtype dtype) noexcept:
    return dtype in (FL_INT32, FL_INT64, FL_UINT32, FL_UINT64)


cdef inline tuple shape_of(cnp.ndarray array):
    return (<object>array).shape


cdef int weight_exponent_for(fl_job *job) noexcept:
    """Of a power of two for the weights that keeps a mean's two totals within float64."""
    if isinf(job.total) or isinf(job.total_weight):
        return -80
    return 400 if 0 < job.total_weight < 1e-100 else 0


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Job:
    cdef cnp.dtype result_dtype(self):
        return FLOAT32 if self.has_float32 and not self.has_float64 else FLOAT64

    cdef tuple shape(self, bint with_classes=True):
        return tuple([self.c.shape[axis] for axis in range(self.c.ndim)
                      if with_classes or not self.is_class_axis(axis)])

    cdef int64_t width(self) noexcept:
        cdef int64_t width = 1
        for axis in range(self.c.ndim):
            if self.is_class_axis(axis):
                width *= self.c.shape[axis]
        return width

    # Arrays

    cdef bint place(self, int role, cnp.ndarray array, int64_t axes, bint broadcasts) noexcept:
        """Lines the array's axes up with the first of `axes`, and says whether they fit."""
        cdef fl_array *placed = &self.c.arrays[role]
        cdef int own = 0
        for axis in range(self.c.ndim):
            placed.strides[axis] = 0
            if not axes >> axis & 1 or (own == array.ndim and broadcasts):
                continue
            if own == array.ndim:
                return False
            if array.shape[own] == self.c.shape[axis]:
                placed.strides[axis] = array.strides[own]
            elif array.shape[own] != 1 or not broadcasts:
                return False
            own += 1
        if own < array.ndim:
            return False
        placed.data = cnp.PyArray_BYTES(array)
        placed.dtype = dtype_of(array)
        placed.item_size = cnp.PyArray_ITEMSIZE(array)
        placed.swapped = cnp.PyArray_ISBYTESWAPPED(array)
        self.c.roles |= 1 << role
        return True

    cdef void count_precision(self, int role) noexcept:
        cdef fl_dtype dtype = self.c.arrays[role].dtype
        self.has_float32 |= dtype in (FL_FLOAT16, FL_BFLOAT16, FL_FLOAT32)
        self.has_float64 |= dtype in (FL_FLOAT64, FL_LONG_DOUBLE)
        if is_wide_integer(dtype) and (role == FL_X or self.shares_scale):
            self.c.in_float64 = True

    cdef cnp.ndarray argument(self, value, int role):
        if type(value) is Variable:
            self.variable, self.c.gradient_of = value, role
            value = self.variable.value
        return as_array(value, self.names[role])

    cdef int check_columns(self, value) except -1:
        if not cnp.PyArray_Check(value) and not is_tensor(value):
            check_same_order(self.names, value_of(self.x_as_given), value_of(value))

    cdef int set_y(self, value) except -1:
        self.check_columns(value)
        self.y = self.argument(value, FL_Y)
        if not self.place(FL_Y, self.y, -1, False):
            raise shape_mismatch(self.names, self.shape(), shape_of(self.y))
        self.count_precision(FL_Y)

    cdef int set_z(self, value) except -1:
        """An array that broadcasts against the prediction by NumPy's rule."""
        self.z = as_array(value, self.names[FL_Z])
        cdef int missing = self.c.ndim - self.z.ndim
        if missing < 0 or not self.place(FL_Z, self.z, -((<int64_t>1) << missing), True):
            raise ValueError(f"{self.names[FL_Z]} has shape {shape_of(self.z)}, which does "
                             f"not broadcast to {self.names[FL_X]}'s {self.shape()}")
        if self.shares_scale and type(value) is not float:
            self.count_precision(FL_Z)

    cdef int set_class_weights(self, value) except -1:
        self.z = as_array(value, "class_weight")
        if not self.place(FL_Z, self.z, self.c.class_axes, False):
            raise ValueError(f"class_weight has shape {shape_of(self.z)}; expected "
                             f"{(self.width(),)}, a weight per class")
        check_weights(self.z, "class_weight")

    cdef int set_weights(self, value) except -1:
        self.weights = as_array(value, "sample_weight")
        if not self.place(FL_WEIGHT, self.weights, ~<int64_t>self.c.class_axes, True):
            raise ValueError(f"sample_weight has shape {shape_of(self.weights)}, which does not "
                             f"line up with the leading axes of the samples' {self.shape(False)}")

    cdef bint set_labels(self, cnp.ndarray labels, ignore_index) except -1:
        """Says whether the array has the shape of labels."""
        self.c.ignore_index = NAN if ignore_index is None else integer("ignore_index", ignore_index)
        self.c.in_float64 |= self.width() > FLOAT32_COUNTS_TO
        if not self.place(FL_LABEL, labels, ~<int64_t>self.c.class_axes, False):
            return False
        self.labels = labels
        if self.c.arrays[<int>FL_LABEL].dtype <= FL_FLOAT32:
            check_label_type(labels.dtype, self.width())
        self.c.in_float64 |= fabs(self.c.ignore_index) > FLOAT32_COUNTS_TO
        return True

    cdef double setting(self, double value) noexcept:
        """An option that is too extreme for float32 moves the job to float64."""
        self.c.in_float64 |= not (value == 0 or 1e-15 < fabs(value) < 1e15 or isinf(value))
        return value

    # Outputs

    cdef cnp.ndarray output_like(self, int role, out):
        cdef cnp.dtype dtype = self.result_dtype()
        cdef cnp.ndarray array
        if out is None:
            array = empty_like(self.x, dtype)
        else:
            array = as_output(out, self.x, dtype)
            if not (cnp.PyArray_ISONESEGMENT(array) and lie_apart(array, self.x)
                    and lie_apart(array, self.y) and lie_apart(array, self.z)
                    and lie_apart(array, self.labels) and lie_apart(array, self.weights)):
                self.overwrites_input = overwrites(array, (self.x, self.y),
                                                   (self.z, self.labels, self.weights))
            self.c.reuses_output = not self.overwrites_input
        self.place(role, array, -1, False)
        return array

    cdef cnp.ndarray output_per_sample(self, int role, cnp.dtype dtype, bint keepdims):
        cdef cnp.npy_intp shape[FL_MAX_AXES]
        cdef int ndim = 0
        for axis in range(self.c.ndim):
            if keepdims or not self.is_class_axis(axis):
                shape[ndim] = 1 if self.is_class_axis(axis) else self.c.shape[axis]
                ndim += 1
        cdef cnp.ndarray array = cnp.PyArray_EMPTY(ndim, shape, dtype.type_num, 0)
        self.place(role, array, -1 if keepdims else ~<int64_t>self.c.class_axes, True)
        return array

    cdef int add_gradient(self) except -1:
        if self.variable is not None:
            gradient = self.output_like(FL_OUT, self.variable.out)
            self.variable.gradient = gradient if self.variable.out is None else self.variable.out
            self.variable.overwritten = self.overwrites_input

    # Running

    cdef int run(self) except -1:
        cdef fl_status status
        self.c.in_float64 |= self.has_float64 or not self.has_float32
        if self.size < GIL_RELEASE_SIZE:
            status = run_job(&self.c)
        else:
            with nogil:
                status = run_job(&self.c)
        if status == FL_OK:
            return 0
        raise_if_stopped(status)
        if status == FL_BROKEN_RULE:
            raise RuntimeError(f"the formula breaks a rule: {self.c.broken_rule.decode()}")
        for role in (FL_Z, FL_WEIGHT):  # a valid weight may be 0 or infinite in float32
            if not self.c.in_float64 and self.has(role) and self.c.arrays[role].item_size > 4:
                self.c.in_float64 = True
                return self.run()
        class_axes = tuple([axis for axis in range(self.c.ndim) if self.is_class_axis(axis)])
        raise find_bad_value(self.arguments, (self.x, self.y, self.z), self.labels, self.weights,
                             class_axes, self.c.ignore_index)

    cdef int run_without(self, uint32_t roles) except -1:
        cdef uint32_t all_roles = self.c.roles
        self.c.roles &= ~roles
        self.run()
        self.c.roles = all_roles
        return 0

    cdef int run_checked_first(self) except -1:
        """A call that fails must not have overwritten its input."""
        if self.overwrites_input and (len(self.names) > 1 or self.has(FL_WEIGHT)
                                      or self.arguments[0].domain is not None):
            self.run_without(1 << FL_OUT | 1 << FL_RESULT)
        return self.run()

    # Totals

    cdef int run_with_weights_scaled(self, int exponent) except -1:
        self.c.weight_scale = ldexp(1, exponent)
        self.run_without(1 << FL_OUT)
        self.c.weight_scale = 1
        return 0

    cdef Total run_in_range(self, bint for_mean):
        """Runs again with more range where the totals need that. Only the first run writes the
        gradient, whose bits must not depend on other samples."""
        self.c.watches_overflow = not self.saturates
        self.run()
        cdef bint was_float64 = self.c.in_float64
        cdef int exponent = 0
        cdef bint may_have_underflowed = (self.has(FL_WEIGHT) or self.has(FL_Z)) and (
            fabs(self.c.total) < 1e-25 * max(self.c.total_weight, 1))
        cdef bint has_overflowed = self.c.overflowed and not isfinite(
            self.c.total + self.c.total_weight)
        if not self.c.in_float64 and (may_have_underflowed or has_overflowed):
            self.c.in_float64 = True
            self.run_without(1 << FL_OUT)
        if for_mean and self.c.weight_scale == 1 and self.c.in_float64:
            exponent = weight_exponent_for(&self.c)
        if exponent:
            self.run_with_weights_scaled(exponent)
        if exponent and isinf(self.c.total) and self.c.total_weight > 1:  # both are huge
            exponent = max(exponent - ilogb(self.c.total_weight) - 1, -1074)
            self.run_with_weights_scaled(exponent)
        self.c.in_float64 = was_float64
        return total_of(self.c.total, self.c.total_weight, -exponent)

    cdef int find_total_weight(self) except -1:
        """Without labels, weights that are broadcast along an axis are added once and
        multiplied."""
        cdef int kernel = self.c.kernel
        cdef double repeats = 1
        for axis in range(self.c.ndim):
            if not (self.has(FL_LABEL) or self.is_class_axis(axis) or self.size == 0
                    or self.c.arrays[<int>FL_WEIGHT].strides[axis]):
                repeats *= self.c.shape[axis]
                self.c.shape[axis] = 1
        self.c.kernel = WEIGH
        self.run_without(1 << FL_X | 1 << FL_Y | 1 << FL_OUT)
        self.c.kernel = kernel
        self.c.total_weight *= repeats
        for axis in range(self.c.ndim):
            self.c.shape[axis] = self.x.shape[axis]
        return 0

    cdef int divide_gradient_by_total_weight(self) except -1:
        self.c.total_weight = self.size // max(self.width(), 1)
        if self.has(FL_LABEL) or self.has(FL_WEIGHT):
            self.find_total_weight()
            if not 1e-15 < self.c.total_weight < 1e15:
                self.c.in_float64 = True
                self.find_total_weight()
                self.c.weight_scale = ldexp(1, weight_exponent_for(&self.c))
                self.find_total_weight()
        self.c.gradient_scale = 1 / self.c.total_weight if self.c.total_weight else 0
        return 0

    cdef Total total(self, bint for_mean):
        cdef uint32_t roles = self.c.roles
        if for_mean and self.has(FL_OUT):
            self.divide_gradient_by_total_weight()
        if not self.overwrites_input:
            return self.run_in_range(for_mean)
        self.c.roles &= ~(1 << FL_OUT)  # settle the value while the input is whole
        total = self.run_in_range(for_mean)
        self.c.roles = roles
        self.run()
        return total


cdef Job new_job(int kernel, tuple arguments, tuple names, bint shares_scale, value):
    cdef Job job = Job.__new__(Job)
    fl_start_job(&job.c, kernel)
    job.arguments, job.names, job.shares_scale = arguments, names, shares_scale
    job.x_as_given, job.x = value, job.argument(value, FL_X)
    if job.x.ndim > FL_MAX_AXES:
        raise ValueError(f"{names[FL_X]} has {job.x.ndim} axes; the limit is {FL_MAX_AXES}")
    job.c.ndim = job.x.ndim
    job.size = 1
    for axis in range(job.c.ndim):
        job.c.shape[axis] = job.x.shape[axis]
        job.size *= job.x.shape[axis]
    job.c.interrupted = interrupted
    job.place(FL_X, job.x, -1, False)
    job.count_precision(FL_X)
    return job


cpdef check_weights(weights, str name):
    new_job(CHECK_WEIGHTS, (Argument(name, WEIGHT),), (name,), False, weights).run()
