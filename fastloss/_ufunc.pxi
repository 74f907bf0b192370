# Real ufuncs on our kernels. NumPy then supplies promotion, broadcasting, out=, where=, pandas and
# the methods, exactly as it does for the originals.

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
    SHORTEST_VECTOR_LOOP = 40  # the original finishes fewer values before a job has been planned

cdef struct Loop:
    LoopFunction original
    void *original_data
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
    job.options[0] = 1  # NaN outside the domain
    for i in range(loop.inputs + 1):
        role = FL_RESULT if i == loop.inputs else FL_X + i
        job.roles |= 1 << role
        job.arrays[role].data, job.arrays[role].strides[0] = arrays[i], steps[i]
        job.arrays[role].dtype = FL_FLOAT64 if job.in_float64 else FL_FLOAT32
        job.arrays[role].item_size = 8 if job.in_float64 else 4
        job.arrays[role].swapped = False
    return fl_run(&job) == FL_OK


cdef void ufunc_loop(char **arrays, const cnp.npy_intp *size, const cnp.npy_intp *steps,
                     void *data) noexcept nogil:
    cdef Loop *loop = <Loop *>data
    cdef int out = loop.inputs
    # reduce and accumulate feed each result into the next step.
    cdef bint feeds_back = steps[out] == 0 or arrays[0] + steps[0] == arrays[out]
    if size[0] < SHORTEST_VECTOR_LOOP or feeds_back or not run_as_job(loop, arrays, size[0], steps):
        loop.original(arrays, size, steps, loop.original_data)
    else:
        feclearexcept(FE_ALL_EXCEPT)  # NumPy would warn of what the kernel's spare lanes did


def accelerate(original, str kernel):
    """A ufunc with the original's name and types, whose float32 and float64 loops are a kernel."""
    cdef PyUFuncObject *model = <PyUFuncObject *>original
    if type(original) is not np.ufunc or not 0 < model.ntypes <= MAX_LOOPS:
        return original
    cdef Loops *own = <Loops *>PyMem_Malloc(sizeof(Loops))  # a ufunc keeps these for good
    if own == NULL:
        raise MemoryError
    Py_INCREF(original)
    cdef int i, kind
    for i in range(model.ntypes):
        kind = model.types[i * model.nargs]
        own.functions[i], own.data[i] = model.functions[i], model.data[i] if model.data else NULL
        if kind in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE):
            own.loops[i] = Loop(own.functions[i], own.data[i], find_kernel(kernel), model.nin, kind)
            own.functions[i], own.data[i] = ufunc_loop, &own.loops[i]
    return PyUFunc_FromFuncAndData(own.functions, own.data, model.types, model.ntypes, model.nin, 1,
                                   model.identity, model.name, "SciPy's function, on fastloss.", 0)
