/* Spares large results the page faults that would cost as much as their formula. */
#include <stdlib.h>
#include <sys/mman.h>

#include "../fastloss.h"

void *fl_allocate_huge_pages(size_t bytes) {
    const size_t page = 2 << 20;
    if (bytes % page > page / 2) bytes += page - bytes % page;
    void *memory;
    if (posix_memalign(&memory, page, bytes)) return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}
