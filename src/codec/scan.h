/* A lossless JPEG stream taken apart: what its header says, and where its intervals lie. */
#pragma once

#include "codec/lossless.h"

enum { SCAN_MAX_COMPONENTS = 4, SCAN_MAX_TABLES = 4, SCAN_MAX_CODE_BITS = 16 };
enum { SCAN_MAX_CATEGORIES = 17 }; /* tables made for 16 bits list them all */

typedef struct {
    int n_codes;
    struct {
        uint16_t bits;
        uint8_t n_bits;
        uint8_t category;
    } codes[SCAN_MAX_CATEGORIES];
} ScanTable;

/* Coded bytes, still stuffed, without the marker after them. Each 0xff has a 0 after it. */
typedef struct {
    const uint8_t *begin;
    const uint8_t *end;
} ScanInterval;

typedef struct {
    LosslessLayout layout;
    ScanTable tables[SCAN_MAX_TABLES];
    int table_of[SCAN_MAX_COMPONENTS];
    ScanInterval *intervals; /* lossless_n_intervals() of them; they point into the stream */
} Scan;

/* Clear `scan` after a failure too. */
bool scan_parse(const uint8_t *stream, size_t stream_bytes, size_t pixel_bytes, Scan *scan,
                GError **error);
void scan_clear(Scan *scan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

/* Reads the code at the top of 32 `bits`, and returns how many bits it has: 0 if it is none of the
 * table's, or stands for a difference that two bytes cannot have. */
int scan_read_difference(const ScanTable *table, uint32_t bits, int *difference);

/* Sets the error for an interval whose bits do not make its samples, and returns false. */
bool scan_fail_interval(const Scan *scan, int interval, GError **error);

/* T.81, table H.1. */
static inline int scan_predict(int predictor, int left, int up, int corner)
{
    switch (predictor) {
    case 1:
        return left;
    case 2:
        return up;
    case 3:
        return corner;
    case 4:
        return left + up - corner;
    case 5:
        return left + ((up - corner) >> 1);
    case 6:
        return up + ((left - corner) >> 1);
    default:
        return (left + up) >> 1;
    }
}
