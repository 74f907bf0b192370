/* Numbers distinct items in order of appearance, through a hash table with linear probing. */
#pragma once
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct {
    const uint8_t *items;
    int64_t count, done, found;
    size_t size; /* of an item */
    int32_t *codes;
    uint8_t *distinct;
    int32_t *slots; /* 2^bits of them: 1 more than an index into `distinct`, or 0 */
    int bits;
} numbering;

ALWAYS_INLINE int32_t *slot_of(const numbering *n, const uint8_t *item, size_t size) {
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i += 8) {
        uint64_t word = 0;
        memcpy(&word, item + i, size - i < 8 ? size - i : 8);
        hash = (hash >> 29 ^ hash ^ word) * 0x9e3779b97f4a7c15;
    }
    uint64_t slot = hash >> (64 - n->bits);
    while (n->slots[slot] && memcmp(n->distinct + (n->slots[slot] - 1) * size, item, size))
        slot = (slot + 1) & ((1ULL << n->bits) - 1);
    return n->slots + slot;
}

ALWAYS_INLINE numbering with_items_of_size(numbering n, size_t size, int64_t room) {
    for (int64_t i = 0; i < n.found; i++) *slot_of(&n, n.distinct + i * size, size) = i + 1;
    for (; n.done < n.count; n.done++) {
        const uint8_t *item = n.items + n.done * size;
        int32_t *slot = slot_of(&n, item, size);
        if (!*slot) {
            if (n.found == room) break;
            memcpy(n.distinct + n.found * size, item, size);
            *slot = ++n.found;
        }
        n.codes[n.done] = *slot - 1;
    }
    return n;
}

/* Takes an empty table, and goes on until all are done or more than `room` would be distinct. */
static inline void number_items(numbering *n, int64_t room) {
    switch (n->size) { /* a constant size makes hashing and comparing a few instructions */
    case 1:
        *n = with_items_of_size(*n, 1, room);
        break;
    case 2:
        *n = with_items_of_size(*n, 2, room);
        break;
    case 4:
        *n = with_items_of_size(*n, 4, room);
        break;
    case 8:
        *n = with_items_of_size(*n, 8, room);
        break;
    case 16:
        *n = with_items_of_size(*n, 16, room);
        break;
    default:
        *n = with_items_of_size(*n, n->size, room);
    }
}
