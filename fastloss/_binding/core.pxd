from .c cimport fl_job, fl_metric, fl_product, fl_status, fl_tally


cdef fl_status run_job(fl_job *job) noexcept nogil
cdef fl_status run_pairs(fl_job *a, fl_job *b, fl_metric metric, void *out) noexcept nogil
cdef fl_status run_tally(const fl_tally *job) noexcept nogil
cdef fl_status run_product(const fl_product *job) noexcept nogil
cdef void *allocate_huge_pages(size_t size) noexcept nogil
cdef int find_kernel(str name) except -1
cdef tuple option_names(int kernel)
