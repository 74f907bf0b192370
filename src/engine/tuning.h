/* Every threshold of the engine, with its reason. Sizes count elements unless they say otherwise.
 */
#pragma once
#include "../memory/integers.h"

enum {
    /* Inner loops */
    GROUP = 4,  /* vectors at a time: enough independent work to hide a formula's latency */
    CHAIN = 16, /* plain additions in a row, which keeps a sum within a few ULP */

    /* Caches */
    TILE = 8192 / sizeof(real), /* a tile, its buffer and the next tile share L1 */
    MAX_TILE_ROWS = 1024,       /* so do the labels, weights and results */
    CACHED_BYTES = 16 << 20,    /* a smaller input is likely to be in the last cache */
    UNCACHED_BYTES = 24 << 20,  /* a larger output will not stay there, so stores may bypass it */
    MAX_KEPT_BYTES = 1 << 20,   /* the terms of a longer row would leave L2 before its map */

    /* FLAT */
    FLAT_GROUP = GROUP * LANES,
    FLAT_CHAIN = CHAIN * FLAT_GROUP,
    FLAT_BUFFER = TILE / 2,           /* several arrays may be buffered at once */
    MAX_FLAT_TILE = 16 * FLAT_BUFFER, /* with nothing buffered, only the cost of a tile counts */
    MIN_RUN_IN_PLACE = LANES <= 4 ? LANES : LANES / 2 + 1, /* shorter runs are quicker to pack */
    MIN_REPEATED_RUN = LANES / 4, /* and so is a weight that repeats fewer times */

    /* FLAT, with a transposed target */
    CROSSWISE_ROWS = 32,            /* per tile, so that whole cache lines of it are used */
    MAX_CROSSWISE_TILE = 16 * TILE, /* its buffers stay in L2 */

    /* NARROW */
    MAX_NARROW = FL_BITS == 32 && LANES >= 8 ? 56 : 40, /* wider rows cost more to transpose */
    MAX_STRIDED_NARROW = 72,  /* columns that need no transpose, but must share L1 */
    MAX_WRITTEN_NARROW = 16,  /* rows that are only written gain nothing once they fill a vector */
    MAX_SEARCHED = LANES + 4, /* searching so few columns for the label beats a gather */
    MIN_TRANSPOSED_ON_LOAD = 8, /* with labels, which then have to be gathered */

    /* ALONG */
    ALONG_BATCH_BYTES = 32768, /* a batch waits in L1 for its next pass */
    ALONG_CHUNK = 512 * LANES, /* bounds a buffer, and the plain additions of a row's sum */
    MAX_PREFETCHED_ROW_BYTES = 2 << 20, /* a longer row would be evicted before its turn */
    MAX_FIRST_CLASSES = 128,            /* enough to guess a row's scale */

    /* ACROSS */
    MIN_INTERLEAVED = 4,     /* fewer rows between the classes would leave most lanes idle */
    ACROSS_CHUNK = 32,       /* columns in flight; more outrun the TLB and the CPU's prefetcher */
    CROWDED_CHUNK = 8,       /* written columns that one set of L1 holds */
    MAX_ACROSS_BATCHES = 32, /* per tile, so that each visit to a page reads whole lines of it */

    /* Threads */
    MIN_TASK = 4096,         /* about a microsecond, against the cost of claiming it */
    MAX_TASKS = 512,         /* bounds the totals that are kept to be added in order */
    MAX_SEGMENTS = 64,       /* the same, for one row */
    AMPLE_SEGMENTS = 8,      /* to keep the threads evenly busy */
    POLL_INTERVAL = 1 << 18, /* between looks at the clock for Ctrl-C */
};

_Static_assert(FLAT_BUFFER % FLAT_CHAIN == 0, "tiles are cut between chains");
