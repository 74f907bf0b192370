# Views torch tensors as arrays, without importing torch.

# The start of DLPack 1's exchange table, which describes a tensor in a tenth of numpy()'s time.
cdef struct DLTensor:
    char *data
    int32_t device_type, device_id, ndim
    uint8_t code, bits
    uint16_t lanes
    int64_t *shape
    int64_t *strides
    uint64_t byte_offset

cdef struct DLPackExchange:
    uint32_t major, minor
    void *other_entries[4]
    int (*describe)(object tensor, DLTensor *out) except -1

cdef enum:
    DL_CPU = 1

cdef dict DL_DTYPES = {
    code << 8 | 8 * dtype.itemsize: dtype
    for code, kinds in {0: "bhiq", 1: "BHIQ", 2: "efd", 4: [BFLOAT16], 6: "?"}.items()
    for dtype in map(np.dtype, kinds)
}
cdef object plain_tensor = None  # torch.Tensor, once it is known to have the table
cdef DLPackExchange *exchange = NULL


cdef int find_exchange(tensor_type) except -1:
    global plain_tensor, exchange
    capsule = getattr(tensor_type, "__dlpack_c_exchange_api__", None)
    if capsule is not None and PyCapsule_IsValid(capsule, "dlpack_exchange_api"):
        exchange = <DLPackExchange *>PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
        if exchange.major == 1 and exchange.describe != NULL:
            plain_tensor = tensor_type
    return 0


cdef cnp.ndarray view_through_dlpack(tensor):
    """None for a tensor that is not an ordinary one."""
    cdef DLTensor found
    cdef cnp.npy_intp strides[FL_MAX_AXES]
    try:
        exchange.describe(tensor, &found)
    except Exception:
        return None
    cdef cnp.dtype dtype = DL_DTYPES.get(found.code << 8 | found.bits)
    if (dtype is None or found.device_type != DL_CPU or found.lanes != 1 or found.data == NULL
            or found.strides == NULL or found.ndim > FL_MAX_AXES or tensor.is_neg()):
        return None
    for axis in range(found.ndim):
        strides[axis] = found.strides[axis] * (found.bits // 8)
    Py_INCREF(dtype)  # stolen
    array = new_view(NDARRAY, dtype, found.ndim, <cnp.npy_intp *>found.shape, strides,
                     found.data + found.byte_offset, cnp.NPY_ARRAY_WRITEABLE, NULL)
    cnp.set_array_base(array, tensor)
    return array


cdef view_through_numpy(tensor, str name, torch):
    if not tensor.is_cpu:
        raise TypeError(f"{name} is on device '{tensor.device}'; expected a CPU tensor")
    try:
        tensor = tensor.detach().resolve_neg()
        if tensor.dtype is torch.bfloat16:
            return tensor.view(torch.int16).numpy().view(BFLOAT16)
        return tensor.numpy()
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{name} is not a dense tensor of real numbers: {error}") from None


cdef view_if_tensor(value, str name):
    array = view_through_dlpack(value) if type(value) is plain_tensor else None
    if array is not None:
        return array
    torch = MODULES.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    if exchange == NULL:
        find_exchange(torch.Tensor)
    return view_through_numpy(value, name, torch)
