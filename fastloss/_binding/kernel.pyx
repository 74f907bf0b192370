"""The C kernels, and the few shapes of call that the public functions make to them."""

import numpy as np

from .._base.domains import CLASS_INDEX, Argument, is_binary_target
from .._base.errors import binary_as_one_row, single_class, target_mismatch

cimport cython
cimport numpy as cnp
from libc.math cimport isfinite
from libc.stdint cimport int64_t

from .arrays cimport as_array
from .c cimport FL_MAX_RESULTS, FL_OUT, FL_RESULT, FL_X, FL_Y
from .core cimport find_kernel, option_names
from .job cimport Job, new_job
from .options cimport axis_bits, axis_index, number, positive
from .total cimport Total

cnp.import_array()


cdef inline array_or_scalar(cnp.ndarray array):
    return array if array.ndim else cnp.PyArray_ToScalar(cnp.PyArray_DATA(array), array)


cdef reduced(Job job, sample_weight, reduction):
    cdef bint is_text = isinstance(reduction, str)
    cdef bint is_mean = is_text and reduction == "mean"
    if not (is_mean or reduction is Total or (is_text and reduction in ("sum", "none"))):
        raise ValueError(f"reduction is {reduction!r}; expected 'mean', 'sum' or 'none'")
    if sample_weight is not None:
        job.set_weights(sample_weight)
    job.add_gradient()
    if is_mean:
        return job.total(True).mean()
    if reduction == "sum":
        return job.total(False).sum()
    if reduction is Total:
        return job.total(True)
    if job.c.class_axes:
        losses = job.output_per_sample(FL_RESULT, job.result_dtype(), False)
    else:
        losses = job.output_like(FL_RESULT, None)
    job.run_checked_first()
    return array_or_scalar(losses)


@cython.final
cdef class Kernel:
    """A C kernel, with the names and domains of its arrays. `options` gives the kernel's
    own OPTIONS by name; they are 0 unless given.

    soft: the kernel that takes distributions and smoothed labels in its place.
    shares_scale: all its arrays are on the prediction's scale, and so need its precision.
    binary: the function for one score per sample, which errors suggest.
    needs_two_classes: with one class the result would be 0, whatever the input holds.
    saturates: a power or an exponential may give infinity without the CPU's overflow flag.
    """

    cdef readonly tuple arguments
    cdef tuple names, options
    cdef int index, soft_index
    cdef bint shares_scale, needs_two_classes, saturates
    cdef str binary

    def __init__(self, str name, *arguments, str soft=None, bint shares_scale=False,
                 str binary=None, bint needs_two_classes=False, bint saturates=False):
        self.index, self.soft_index = find_kernel(name), find_kernel(soft or name)
        self.arguments = tuple([Argument(a) if isinstance(a, str) else a for a in arguments])
        self.names = tuple([argument.name for argument in self.arguments])
        self.options = option_names(self.index)
        self.shares_scale, self.needs_two_classes = shares_scale, needs_two_classes
        self.binary, self.saturates = binary, saturates

    cdef Job start(self, x, dict options):
        cdef Job job = new_job(self.index, self.arguments, self.names, self.shares_scale, x)
        job.saturates = self.saturates
        if options:
            for name, value in options.items():
                if name not in self.options:
                    raise TypeError(f"the kernel has the options {self.options}, not {name!r}")
                job.c.options[<int>self.options.index(name)] = job.setting(value)
        return job

    cdef Job start_rows(self, x, axis, temperature, dict options):
        cdef Job job = self.start(x, options)
        job.c.class_axes = 1u << axis_index(axis, job.c.ndim)
        job.c.temperature = job.setting(positive("temperature", temperature))
        if self.needs_two_classes and job.width() == 1:
            raise single_class(self.names[FL_X], job.shape(), axis, self.binary)
        return job

    def map_elements(self, x, *, out=None):
        cdef Job job = self.start(x, None)
        result = job.output_like(FL_RESULT, out)
        job.run_checked_first()
        return array_or_scalar(result) if out is None else out

    def map_rows(self, x, *, axis, out=None, temperature=1.0, dict options=None):
        cdef Job job = self.start(x, options)
        job.c.class_axes = axis_bits(axis, job.c.ndim)
        job.c.temperature = job.setting(positive("temperature", temperature))
        result = job.output_like(FL_OUT, out)
        job.run_checked_first()
        return array_or_scalar(result) if out is None else out

    def reduce_rows(self, x, y=None, *, axis, bint keepdims=False, double order=0,
                    bint is_loss=False, bint in_float64=False, bint with_second=False,
                    bint finite=False):
        """A result per row. With `is_loss`, the result of a single row is a float64.

        With `finite`, any other result raises ValueError.
        """
        cdef Job job = self.start(x, None)
        if y is not None:
            job.set_y(y)
        job.c.class_axes = axis_bits(axis, job.c.ndim)
        job.c.order = job.setting(order)
        job.c.in_float64 |= in_float64
        job.add_gradient()
        if is_loss and not keepdims and job.c.class_axes == axis_bits(None, job.c.ndim):
            return job.total(False).sum()
        first = job.output_per_sample(FL_RESULT, job.result_dtype(), keepdims)
        if with_second:
            second = job.output_per_sample(FL_RESULT + 1, job.result_dtype(), keepdims)
        job.run()
        if finite and not isfinite(job.c.total):
            raise ValueError("a result is not finite")
        if with_second:
            return array_or_scalar(first), array_or_scalar(second)
        return array_or_scalar(first)

    def element_loss(self, x, y=None, z=None, *, sample_weight, reduction, label_smoothing=0.0,
                     double order=0, bint in_float64=False, dict options=None):
        cdef Job job = self.start(x, options)
        if len(self.names) > 1:
            job.set_y(y)
        if z is not None:
            job.set_z(z)
        job.c.smoothing = number("label_smoothing", label_smoothing, 0, 1)
        job.c.order = job.setting(order)
        job.c.in_float64 |= in_float64
        return reduced(job, sample_weight, reduction)

    def row_loss(self, x, y=None, *, axis, sample_weight, reduction, temperature=1.0,
                 dict options=None):
        cdef Job job = self.start_rows(x, axis, temperature, options)
        if len(self.names) > 1:
            job.set_y(y)
        return reduced(job, sample_weight, reduction)

    def class_loss(self, x, target, *, axis, sample_weight, reduction, class_weight=None,
                   ignore_index=None, label_smoothing=0.0, temperature=1.0, double order=0,
                   bint in_float64=False, dict options=None):
        """A loss whose target holds class indices, or has the prediction's shape."""
        cdef Job job = self.start_rows(x, axis, temperature, options)
        cdef cnp.ndarray targets = as_array(target, self.names[FL_Y])
        job.c.smoothing = number("label_smoothing", label_smoothing, 0, 1)
        job.c.order = job.setting(order)
        job.c.in_float64 |= in_float64
        if not job.set_labels(targets, ignore_index):
            domain = self.arguments[FL_Y].domain
            takes_rows = domain is not None and domain is not CLASS_INDEX
            if not (takes_rows and cnp.PyArray_SAMESHAPE(targets, job.x)):
                raise target_mismatch(self.names, job.shape(), (<object>targets).shape, axis,
                                      takes_rows)
            if targets.ndim == 1 and self.soft_index != self.index and is_binary_target(targets):
                raise binary_as_one_row(self.names[FL_X], self.binary)
            job.check_columns(target)
            job.set_y(targets)
        if job.has(FL_Y) or job.c.smoothing:
            job.c.kernel = self.soft_index
        if class_weight is not None:
            job.set_class_weights(class_weight)
        return reduced(job, sample_weight, reduction)

    def statistics(self, x, y=None, *, labels, mask, dtypes, ignore_index, temperature,
                   dict options=None):
        """An array per entry of `dtypes`, where None stands for the result's floating type.

        The classes are on the last axis.
        """
        if len(dtypes) > FL_MAX_RESULTS:
            raise ValueError(f"a kernel has at most {FL_MAX_RESULTS} results per row")
        cdef Job job = self.start_rows(x, -1, temperature, options)
        if y is not None:
            job.set_y(y)
        job.c.in_float64 |= job.width() > 1 << 23  # class indices are held in the compute type
        if labels is not None and not job.set_labels(labels, ignore_index):
            raise target_mismatch((self.names[FL_X], "target"), job.shape(), labels.shape, -1,
                                  False)
        if mask is not None:
            job.set_weights(mask)
        results = [
            job.output_per_sample(FL_RESULT + i, job.result_dtype() if dtype is None else dtype,
                                  False)
            for i, dtype in enumerate(dtypes)
        ]
        job.run()
        return results

    def top_k(self, x, Py_ssize_t k, *, temperature):
        """The indices and log-probabilities of the best classes, which are on the last axis, and
        the log-probability of the rest."""
        cdef Job job = self.start_rows(x, -1, temperature, None)
        job.c.top_k = k
        job.c.in_float64 |= job.width() > 1 << 23 or job.result_dtype().itemsize == 8
        shape, real = job.shape(False), "f8" if job.c.in_float64 else "f4"
        results = (np.empty((*shape, k), np.int64), np.empty((*shape, k), real),
                   np.empty(shape, real))
        for i, result in enumerate(results):
            first = result if i == 2 else result[..., 0]
            job.place(FL_RESULT + i, first, (<int64_t>1 << job.c.ndim - 1) - 1, False)
        job.run()
        return [results[0], *[each.astype(job.result_dtype(), copy=False) for each in results[1:]]]
