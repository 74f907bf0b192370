/* Reads one value of each row. */
#pragma once
#include "operand.h"

INLINE void pack_picks(char *packed, const uintptr_t *places, int64_t count, int size) {
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < count; i++)
        memcpy(packed + i * size, (void *)places[i], size);
}

/* Reads each sample's value at its label; a negative label reads nothing. The addresses come first,
 * so that many loads can wait for memory at once. */
static void gather(const operand *array, int64_t first, int count, const real *labels, real *tile) {
    static const char nothing[sizeof(long double)];
    char buffer[PACKED * sizeof(long double)];
    uintptr_t places[PACKED];
    const int64_t step = class_stride(array), size = array->item_size;
    run rows;
    for (int done = 0; done < count; done += rows.length) {
        rows = run_at(&array->samples, first + done, min_of(PACKED, count - done));
        uintptr_t row = (uintptr_t)array->data + rows.offset;
        for (int64_t i = 0; i < rows.length; i++, row += rows.stride) {
            /* Rows to skip come at random, so a branch would mispredict. */
            const int64_t label = (integer)labels[done + i];
            const uintptr_t at = row + label * step, is_skipped = label >> 63;
            places[i] = at + (((uintptr_t)nothing - at) & is_skipped);
        }
        char *packed = array->is_native ? (char *)(tile + done) : buffer;
        if (size == sizeof(real))
            pack_picks(packed, places, rows.length, sizeof(real));
        else if (size == 2)
            pack_picks(packed, places, rows.length, 2);
        else
            pack_picks(packed, places, rows.length, size);
        if (!array->is_native) read_packed(array, buffer, tile + done, rows.length);
    }
}
