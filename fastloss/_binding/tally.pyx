"""Sums of per-sample values in the cells of a table; see fl_tally in src/fastloss.h."""

import numpy as np

from .._base.arrays import flat

cimport numpy as cnp

from .arrays cimport dtype_of
from .c cimport FL_MAX_CELLS, FL_MAX_COLUMNS, FL_MAX_KEYS, FL_OK, fl_status, fl_tally, fl_values
from .core cimport run_tally

cnp.import_array()


cdef int point_at(fl_values *values, array, Py_ssize_t count, list alive) except -1:
    values.data = NULL
    if array is None:
        return 0
    cdef cnp.ndarray contiguous = array
    if not cnp.PyArray_ISCARRAY_RO(contiguous):
        contiguous = flat(array)
    if cnp.PyArray_SIZE(contiguous) != count:
        raise ValueError(f"{cnp.PyArray_SIZE(contiguous)} values for {count} samples")
    alive.append(contiguous)
    values.data, values.dtype = cnp.PyArray_BYTES(contiguous), dtype_of(contiguous)
    values.item_size = cnp.PyArray_ITEMSIZE(contiguous)
    return 0


def tally(Py_ssize_t count, weights, keys, columns):
    """A table with an axis for the columns, and then one for each key."""
    cdef fl_tally job
    cdef fl_status status
    cdef list alive = []
    cdef cnp.ndarray centres, table = np.zeros((len(columns), *[key.size for key in keys]))
    if len(keys) > FL_MAX_KEYS or len(columns) > FL_MAX_COLUMNS or table[0].size > FL_MAX_CELLS:
        raise ValueError(f"a table of shape {(<object>table).shape} is too large")
    if not (count and table.size):
        return table
    job.count, job.key_count, job.column_count = count, len(keys), len(columns)
    job.table = <double *>cnp.PyArray_DATA(table)
    point_at(&job.weights, weights, count, alive)
    for i, key in enumerate(keys):
        point_at(&job.keys[<int>i].values, key.values, count, alive)
        job.keys[<int>i].size, job.keys[<int>i].bins_per_unit = key.size, key.bins_per_unit
    for i, column in enumerate(columns):
        own = &job.columns[<int>i]
        point_at(&own.values, column.values, count, alive)
        own.power, own.weight_power = column.power, column.weight_power
        own.is_maximum, own.centres = column.is_maximum, NULL
        if column.centres is not None:
            centres = np.array(column.centres, np.float64).reshape(keys[0].size if keys else 1)
            alive.append(centres)
            own.centres = <double *>cnp.PyArray_DATA(centres)
    with nogil:
        status = run_tally(&job)
    if status != FL_OK:
        raise MemoryError
    return table
