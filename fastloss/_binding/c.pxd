# The types of src/fastloss.h. Its functions are linked into core.pyx alone.
from libc.stdint cimport int64_t, uint32_t


cdef extern from "fastloss.h" nogil:
    ctypedef bint c_bool "bool"

    enum:
        FL_MAX_AXES, FL_MAX_OPTIONS, FL_MAX_THREADS, FL_ALWAYS_MAPPED
        FL_MAX_KEYS, FL_MAX_COLUMNS, FL_MAX_CELLS, FL_MAX_RESULTS

    ctypedef enum fl_dtype:
        FL_FLOAT16, FL_BFLOAT16, FL_FLOAT32, FL_FLOAT64, FL_LONG_DOUBLE, FL_BOOL
        FL_INT8, FL_INT16, FL_INT32, FL_INT64, FL_UINT8, FL_UINT16, FL_UINT32, FL_UINT64

    enum:
        FL_X, FL_Y, FL_Z, FL_OUT, FL_LABEL, FL_WEIGHT, FL_RESULT, FL_ROLES

    ctypedef enum fl_route:
        FL_ANY_ROUTE

    ctypedef struct fl_array:
        char *data
        fl_dtype dtype
        int item_size
        c_bool swapped
        int64_t strides[FL_MAX_AXES]

    ctypedef struct fl_job:
        int kernel
        c_bool in_float64
        int ndim
        int64_t shape[FL_MAX_AXES]
        uint32_t class_axes, roles
        fl_array arrays[FL_ROLES]
        double options[FL_MAX_OPTIONS]
        double order, temperature, smoothing, ignore_index, weight_scale, gradient_scale
        int gradient_of
        int64_t top_k
        c_bool reuses_output, watches_overflow, overflowed
        fl_route forced_route, route
        c_bool (*interrupted)() noexcept nogil
        double total, total_weight
        const char *broken_rule

    ctypedef enum fl_status:
        FL_OK, FL_BAD_VALUE, FL_INTERRUPTED, FL_NO_MEMORY, FL_BROKEN_RULE

    ctypedef enum fl_metric:
        FL_L1, FL_L2, FL_COSINE

    ctypedef struct fl_product:
        const float *features
        c_bool features_are_bfloat16
        const char *weight
        int64_t class_stride, rows, classes, width
        float *out
        int64_t out_pitch

    ctypedef struct fl_values:
        char *data
        fl_dtype dtype
        int item_size

    ctypedef struct fl_key:
        fl_values values
        int64_t size
        double bins_per_unit

    ctypedef struct fl_column:
        fl_values values
        const double *centres
        int power, weight_power
        c_bool is_maximum

    ctypedef struct fl_tally:
        int64_t count
        fl_values weights
        int key_count, column_count
        fl_key keys[FL_MAX_KEYS]
        fl_column columns[FL_MAX_COLUMNS]
        double *table

    void fl_start_job(fl_job *job, int kernel)
