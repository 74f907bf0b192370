"""Real ufuncs on our kernels. NumPy then supplies promotion, broadcasting, out=, where=, pandas and
the methods, exactly as it does for the originals."""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Malloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int64_t

from .c cimport FL_FLOAT32, FL_FLOAT64, FL_OK, FL_RESULT, FL_X, fl_job, fl_start_job
from .core cimport find_kernel, run_job

cnp.import_array()
cnp.import_ufunc()

cdef extern from "<fenv.h>" nogil:
    int FE_ALL_EXCEPT
    int feclearexcept(int flags)

cdef extern from "numpy/ufuncobject.h":
    ctypedef void (*LoopFunction "PyUFuncGenericFunction")(
        char **, const cnp.npy_intp *, const cnp.npy_intp *, void *) noexcept nogil
    ctypedef struct PyUFuncObject:
        int nin, nargs, ntypes, identity
        LoopFunction *functions
        void **data
        const char *types
        const char *name
    object PyUFunc_FromFuncAndData(LoopFunction *, void **, const char *, int, int, int, int,
                                   const char *, const char *, int)

cdef enum:
    MAX_LOOPS = 8
    MAX_ARRAYS = 3
    SHORTEST_VECTOR_LOOP = 128  # the original finishes fewer values before a job has started

cdef struct Loop:
    LoopFunction original
    void *original_data
    PyObject *is_watched
    int kernel, inputs, type_number

cdef struct Loops:
    LoopFunction functions[MAX_LOOPS]
    void *data[MAX_LOOPS]
    Loop loops[MAX_LOOPS]


cdef bint run_as_job(Loop *loop, char **arrays, int64_t count,
                     const cnp.npy_intp *steps) noexcept nogil:
    cdef fl_job job
    cdef int i, role
    fl_start_job(&job, loop.kernel)
    job.in_float64 = loop.type_number == cnp.NPY_DOUBLE
    job.ndim, job.shape[0] = 1, count
    job.options[0] = 1  # logit gives NaN outside its domain
    for i in range(loop.inputs + 1):
        role = FL_RESULT if i == loop.inputs else FL_X + i
        job.roles |= 1 << role
        job.arrays[role].data, job.arrays[role].strides[0] = arrays[i], steps[i]
        job.arrays[role].dtype = FL_FLOAT64 if job.in_float64 else FL_FLOAT32
        job.arrays[role].item_size = 8 if job.in_float64 else 4
        job.arrays[role].swapped = False
    return run_job(&job) == FL_OK


cdef bint depends_on_order(Loop *loop, char **arrays, int64_t count,
                           const cnp.npy_intp *steps) noexcept nogil:
    """NumPy lets the output overlap an input if that suits a loop which runs forwards, and reduce
    and accumulate feed each result into the next step."""
    cdef int out = loop.inputs
    cdef int64_t last = count - 1, size = 8 if loop.type_number == cnp.NPY_DOUBLE else 4
    cdef char *low = arrays[out] + min(last * steps[out], 0)
    cdef char *high = arrays[out] + max(last * steps[out], 0) + size
    for i in range(loop.inputs):
        if arrays[i] == arrays[out] and steps[i] == steps[out]:
            continue
        if (arrays[i] + min(last * steps[i], 0) < high
                and low < arrays[i] + max(last * steps[i], 0) + size):
            return True
    return steps[out] == 0


cdef bint is_watched(Loop *loop) noexcept with gil:
    return (<object>loop.is_watched)()


cdef void ufunc_loop(char **arrays, const cnp.npy_intp *size, const cnp.npy_intp *steps,
                     void *data) noexcept nogil:
    cdef Loop *loop = <Loop *>data
    cdef char *own[MAX_ARRAYS]
    if (size[0] >= SHORTEST_VECTOR_LOOP and not depends_on_order(loop, arrays, size[0], steps)
            and not is_watched(loop) and run_as_job(loop, arrays, size[0], steps)):
        feclearexcept(FE_ALL_EXCEPT)  # NumPy would warn of what the kernel's spare lanes did
        return
    # SciPy's loops advance the pointers that they are given, and NumPy's where= goes on from them.
    for i in range(loop.inputs + 1):
        own[i] = arrays[i]
    loop.original(own, size, steps, loop.original_data)


def accelerate(original, str kernel, is_watched):
    """A ufunc with the original's name and types, whose float32 and float64 loops are a kernel.

    While `is_watched()`, the original runs, so that it can report floating-point errors.
    """
    cdef PyUFuncObject *model = <PyUFuncObject *>original
    if type(original) is not np.ufunc or model.ntypes > MAX_LOOPS or model.nargs > MAX_ARRAYS:
        return original
    cdef Loops *own = <Loops *>PyMem_Malloc(sizeof(Loops))  # a ufunc keeps these for good
    if own == NULL:
        raise MemoryError
    Py_INCREF(original)
    Py_INCREF(is_watched)
    cdef int i, kind
    for i in range(model.ntypes):
        kind = model.types[i * model.nargs]
        own.functions[i], own.data[i] = model.functions[i], model.data[i] if model.data else NULL
        if kind in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE):
            own.loops[i] = Loop(own.functions[i], own.data[i], <PyObject *>is_watched,
                                find_kernel(kernel), model.nin, kind)
            own.functions[i], own.data[i] = ufunc_loop, &own.loops[i]
    return PyUFunc_FromFuncAndData(own.functions, own.data, model.types, model.ntypes, model.nin, 1,
                                   model.identity, model.name, "SciPy's function, on fastloss.", 0)
