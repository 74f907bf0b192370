"""The same values in other arrangements of memory."""

import numpy as np


def padded(x):
    whole = np.full([size + 3 for size in x.shape], 77, x.dtype)
    part = whole[(*(slice(1, 1 + size) for size in x.shape), ...)]
    part[...] = x
    return part


def strided(x):
    return np.repeat(x[..., None], 2, -1)[..., 0]


def reversed_(x):
    return np.flip(np.flip(x).copy()) if x.ndim else x


def class_axis_second(x):
    return np.moveaxis(np.moveaxis(x, -1, 1).copy(), 1, -1) if x.ndim > 1 else x


def unaligned(x):
    moved = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def big_endian(x):
    return x.astype(x.dtype.newbyteorder())


def fortran(x):
    return np.array(x, order="F")


def contiguous(x):
    return x


LAYOUTS = [
    contiguous,
    padded,
    strided,
    reversed_,
    class_axis_second,
    fortran,
    unaligned,
    big_endian,
]
