/* Malvar-He-Cutler, byte for byte as src/pixels/debayer/debayer.c: what the kernels share.
 *
 * A thread takes a strip of 16 pixels in each of a few rows. Every register holds two pixels of
 * one colour, eight columns apart, so one instruction filters both. A warp passes each row of RGB
 * through shared memory, so that it stores contiguous 16-byte words. */
#pragma once

#include "colour.cuh"
#include "rows.cuh"

constexpr int REACH = 2;         /* of the filter, each way */
constexpr int STRIP = 16;        /* pixels of a row for each thread */
constexpr int PAIRS = STRIP / 2; /* registers that hold them */
constexpr int THREAD_ROWS = 4;   /* even, so that each thread starts on the same colours */
constexpr int WINDOW_INTS = (STRIP + 2 * REACH) / 4;

/* Bytes -2 to 17 of a strip, as they lie in memory. */
struct Window {
    uint32_t ints[WINDOW_INTS];
};

/* The same, as pairs of pixels x and x + PAIRS. */
struct Line {
    Pair pairs[PAIRS + 2 * REACH];

    __device__ Pair operator[](int x) const
    {
        return pairs[x + REACH];
    }
};

enum class Space { GLOBAL, SHARED };

template <Space SPACE, typename T> __device__ T load(const T *from)
{
    if constexpr (SPACE == Space::GLOBAL) {
        return __ldg(from);
    } else {
        return *from;
    }
}

template <Space SPACE> __device__ Window load_aligned(const uint8_t *row, int x, int width)
{
    uint4 own = load<SPACE>(reinterpret_cast<const uint4 *>(row + x));
    auto halves = reinterpret_cast<const uint16_t *>(row + x);
    uint32_t left = x > 0 ? load<SPACE>(halves - 1) : __byte_perm(own.x, 0, 0x12);
    uint32_t right =
        x + STRIP < width ? load<SPACE>(halves + STRIP / 2) : __byte_perm(own.w, 0, 0x12);
    return {{__byte_perm(left, own.x, 0x5410), __byte_perm(own.x, own.y, 0x5432),
             __byte_perm(own.y, own.z, 0x5432), __byte_perm(own.z, own.w, 0x5432),
             __byte_perm(own.w, right, 0x5432)}};
}

/* Reads up to four bytes more than the window on either side. */
template <Space SPACE> __device__ Window load_unaligned(const uint8_t *row, int x)
{
    const uint8_t *first = row + x - REACH;
    unsigned skip = reinterpret_cast<uintptr_t>(first) % 4;
    auto ints = reinterpret_cast<const uint32_t *>(first - skip);
    Window window;
#pragma unroll
    for (int i = 0; i < WINDOW_INTS; i++) {
        window.ints[i] =
            __funnelshift_r(load<SPACE>(ints + i), load<SPACE>(ints + i + 1), 8 * skip);
    }
    return window;
}

template <Space SPACE> __device__ Window load_mirrored(const uint8_t *row, int x, int width)
{
    Window window = {};
#pragma unroll
    for (int i = 0; i < 4 * WINDOW_INTS; i++) {
        window.ints[i / 4] |= uint32_t{load<SPACE>(row + mirror(x - REACH + i, width))}
                              << 8 * (i % 4);
    }
    return window;
}

__device__ inline Line unpack(const Window &window)
{
    Line line;
#pragma unroll
    for (int i = 0; i < PAIRS + 2 * REACH; i += 2) {
        uint32_t two_pairs = __byte_perm(window.ints[i / 4], window.ints[(i + PAIRS) / 4],
                                         i % 4 == 0 ? 0x5410 : 0x7632);
        line.pairs[i] = __byte_perm(two_pairs, 0, 0x4240);
        line.pairs[i + 1] = __byte_perm(two_pairs, 0, 0x4341);
    }
    return line;
}

/* `row(i)` is where row i starts. The choice of load lies outside the loops, so that all the loads
 * are in flight at once. */
template <Space SPACE, bool ALIGNED, int N, typename Rows>
__device__ void load_windows(Rows row, int x, int width, Window (&windows)[N])
{
    if (ALIGNED || (x > 0 && x + STRIP + REACH + 4 <= width)) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            windows[i] =
                ALIGNED ? load_aligned<SPACE>(row(i), x, width) : load_unaligned<SPACE>(row(i), x);
        }
    } else {
#pragma unroll
        for (int i = 0; i < N; i++) {
            windows[i] = load_mirrored<SPACE>(row(i), x, width);
        }
    }
}

template <Space SPACE, bool ALIGNED, int N, typename Rows>
__device__ void load_lines(Rows row, int x, int width, Line *lines)
{
    Window windows[N];
    load_windows<SPACE, ALIGNED>(row, x, width, windows);
#pragma unroll
    for (int i = 0; i < N; i++) {
        lines[i] = unpack(windows[i]);
    }
}

/* `line` points at the pixels' own row, with REACH more on either side. Returns the channel that
 * was measured; the others are in sixteenths. */
__device__ inline int interpolate(const Line *line, int x, bool at_green, bool red_row, Pair *rgb)
{
    Pair centre = line[0][x];
    Pair h1 = line[0][x - 1] + line[0][x + 1];
    Pair h2 = line[0][x - 2] + line[0][x + 2];
    Pair v1 = line[-1][x] + line[1][x];
    Pair v2 = line[-2][x] + line[2][x];
    Pair diagonals = (line[-1][x - 1] + line[1][x - 1]) + (line[-1][x + 1] + line[1][x + 1]);
    int own = red_row ? 0 : 2;
    if (at_green) {
        Pair common = 10 * centre - 2 * diagonals;
        rgb[own] = common + 8 * h1 - 2 * h2 + v2;
        rgb[1] = centre;
        rgb[2 - own] = common + 8 * v1 - 2 * v2 + h2;
        return 1;
    }
    rgb[own] = centre;
    rgb[1] = 8 * centre + 4 * (h1 + v1) - 2 * (h2 + v2);
    rgb[2 - own] = 12 * centre + 4 * diagonals - 3 * (h2 + v2);
    return own;
}

/* The low lanes make the first half of the strip's 48 bytes, and the high lanes the second. */
__device__ inline void pack(const Pair (&samples)[3 * PAIRS], uint4 *words)
{
    constexpr int HALF = 3 * PAIRS / 4;
    uint32_t ints[2 * HALF];
#pragma unroll
    for (int i = 0; i < HALF; i++) {
        uint32_t front = __byte_perm(samples[4 * i], samples[4 * i + 1], 0x6240);
        uint32_t back = __byte_perm(samples[4 * i + 2], samples[4 * i + 3], 0x6240);
        ints[i] = __byte_perm(front, back, 0x5410);
        ints[HALF + i] = __byte_perm(front, back, 0x7632);
    }
#pragma unroll
    for (int i = 0; i < 3; i++) {
        words[i] = {ints[4 * i], ints[4 * i + 1], ints[4 * i + 2], ints[4 * i + 3]};
    }
}

/* Threads beyond the right edge still help to store. They repeat the last strip till then. */
__device__ inline int strip_start(int warp_x, int width)
{
    return min(warp_x + int(threadIdx.x) * STRIP, (width - 1) / STRIP * STRIP);
}

/* A warp makes a few rows from `top` on. That row holds red, so that two instances serve all
 * four orders; where red lies in odd rows, the first `top` is therefore -1. */
template <int RED_X, bool ALIGNED, int N_LINES, typename Finish>
__device__ void filter_rows(const Line (&lines)[N_LINES], Stage &stage, uint8_t *rgb, int width,
                            int height, int warp_x, int top, Finish finish)
{
    int warp_bytes = 3 * min(WARP * STRIP, width - warp_x);
#pragma unroll
    for (int row = 0; row < N_LINES - 2 * REACH; row++) {
        Pair samples[3 * PAIRS];
#pragma unroll
        for (int i = 0; i < PAIRS; i++) {
            Pair *pair = samples + 3 * i;
            finish(pair,
                   interpolate(lines + REACH + row, i, (i + row) % 2 != RED_X, row % 2 == 0, pair));
        }
        pack(samples, stage + 3 * threadIdx.x);
        __syncwarp();
        int y = top + row;
        if (y >= 0 && y < height) {
            uint8_t *to = rgb + 3 * (size_t(y) * width + warp_x);
            ALIGNED ? store_aligned(stage, to, warp_bytes) : store_unaligned(stage, to, warp_bytes);
        }
        __syncwarp();
    }
}

inline bool is_aligned(ImageShape shape, const uint8_t *mosaic, const uint8_t *rgb)
{
    uintptr_t addresses = reinterpret_cast<uintptr_t>(mosaic) | reinterpret_cast<uintptr_t>(rgb);
    return addresses % WORD == 0 && shape.width % STRIP == 0;
}
