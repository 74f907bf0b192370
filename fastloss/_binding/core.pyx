"""The one module that links the C core."""

from .c cimport FL_ANY_ROUTE, FL_MAX_THREADS, c_bool, fl_metric, fl_route


cdef extern from "fastloss.h" nogil:
    fl_status fl_run(fl_job *job)
    fl_status fl_run_pairs(const fl_job *a, const fl_job *b, fl_metric metric, void *out)
    fl_status fl_run_tally(const fl_tally *job)
    fl_status fl_run_product(const fl_product *job)
    c_bool fl_has_bfloat16_dot()
    int fl_find_kernel(const char *name)
    const char *fl_option_names(int kernel)
    const char *fl_available_isa(int rank)
    const char *fl_current_isa()
    c_bool fl_select_isa(const char *name)
    void *fl_allocate_huge_pages(size_t size)
    void fl_set_num_threads(int count)
    int fl_get_num_threads()
    void fl_insist_on_team(c_bool insists)
    c_bool fl_has_openmp()

MAX_THREADS = FL_MAX_THREADS
ROUTES = (None, "flat", "narrow", "along", "across")
cdef fl_route forced_route = FL_ANY_ROUTE, latest_route = FL_ANY_ROUTE


cdef fl_status run_job(fl_job *job) noexcept nogil:
    global latest_route
    job.forced_route = forced_route
    cdef fl_status status = fl_run(job)
    latest_route = job.route
    return status


cdef fl_status run_pairs(fl_job *a, fl_job *b, fl_metric metric, void *out) noexcept nogil:
    return fl_run_pairs(a, b, metric, out)


cdef fl_status run_tally(const fl_tally *job) noexcept nogil:
    return fl_run_tally(job)


cdef fl_status run_product(const fl_product *job) noexcept nogil:
    return fl_run_product(job)


cdef void *allocate_huge_pages(size_t size) noexcept nogil:
    return fl_allocate_huge_pages(size)


cdef int find_kernel(str name) except -1:
    cdef int index = fl_find_kernel(name.encode())
    if index < 0:
        raise LookupError(f"the C core has no kernel named {name!r}")
    return index


cdef tuple option_names(int kernel):
    return tuple(fl_option_names(kernel).decode().replace(",", " ").split())


def available_isas():
    names = []
    while fl_available_isa(len(names)):
        names.append(fl_available_isa(len(names)).decode())
    return names


def current_isa():
    return fl_current_isa().decode()


def select_isa(str name):
    return fl_select_isa(name.encode())


def set_num_threads(int count):
    fl_set_num_threads(count)


def get_num_threads():
    return fl_get_num_threads()


def has_bfloat16_dot():
    return fl_has_bfloat16_dot()


def has_openmp():
    return fl_has_openmp()


def insist_on_team(bint insists):
    """For tests: use the threads even while they cost more than they give."""
    fl_insist_on_team(insists)


def force_route(name):
    """For tests: send every job that can go that way down one route, or with None stop that."""
    global forced_route
    forced_route = <fl_route><int>ROUTES.index(name)


def last_route():
    return ROUTES[<int>latest_route]
