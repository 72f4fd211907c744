/* Unaligned loads and stores: big endian for the wire, little endian for files. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DEFINE_BYTE_ACCESS(order, bits)                                    \
    static inline uint##bits##_t load_##order##bits(const void *from)      \
    {                                                                      \
        uint##bits##_t value = 0;                                          \
        memcpy(&value, from, sizeof value);                                \
        return order##bits##toh(value);                                    \
    }                                                                      \
    static inline void store_##order##bits(void *to, uint##bits##_t value) \
    {                                                                      \
        value = hto##order##bits(value);                                   \
        memcpy(to, &value, sizeof value);                                  \
    }

/* load_be16, store_be16, ... load_le64, store_le64 */
DEFINE_BYTE_ACCESS(be, 16)
DEFINE_BYTE_ACCESS(be, 32)
DEFINE_BYTE_ACCESS(be, 64)
DEFINE_BYTE_ACCESS(le, 16)
DEFINE_BYTE_ACCESS(le, 32)
DEFINE_BYTE_ACCESS(le, 64)

static inline size_t round_up(size_t value, size_t step)
{
    return (value + step - 1) / step * step;
}
