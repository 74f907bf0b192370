# A ufunc takes a few hundred nanoseconds on a small array. Keeping up leaves no time for Python.

cdef inline bint is_plain_float(value) noexcept:
    return (cnp.PyArray_CheckExact(value) and cnp.PyArray_ISNOTSWAPPED(value)
            and cnp.PyArray_TYPE(value) in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE))


@cython.final
cdef class Ufunc:
    """Stands in for `original`. Calls with more than plain, matching arrays go to `general`."""

    cdef Kernel kernel
    cdef object original, general

    def __init__(self, kernel, original, general):
        self.kernel, self.original, self.general = kernel, original, general

    def __call__(self, *args, **kwargs):
        if kwargs or len(args) != len(self.kernel.names) or not is_plain_float(args[0]):
            return self.general(self.kernel, self.original, *args, **kwargs)
        if len(args) == 1:
            return self.kernel.map_elements(args[0], None, 1, None)
        if is_plain_float(args[1]) and cnp.PyArray_SAMESHAPE(args[0], args[1]):
            return self.kernel.map_elements(args[0], None, 1, args[1])
        return self.general(self.kernel, self.original, *args)

    def __getattr__(self, name):
        return getattr(self.original, name)

    def __reduce__(self):
        return pkgutil.resolve_name, (f"fastloss.compat.scipy:{self.original.__name__}",)

    def __repr__(self):
        return f"<fastloss's {self.original.__name__}>"
