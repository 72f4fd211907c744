/* The lossless encoder's last kernel: stuffs the intervals and joins them into the stream. That may
 * lie in the host's memory, so each byte is stored once, and nearly all in whole lines. */
#pragma once

#include "block_sum.cuh"
#include "lossless_work.cuh"

#include <cuda_runtime.h>

constexpr int JOIN_THREADS = 256;
constexpr uint32_t VECTOR_BYTES = sizeof(uint4);
constexpr uint32_t LINE_BYTES = 128;
constexpr uint32_t JOIN_TILE_BYTES = JOIN_THREADS * VECTOR_BYTES;

/* Bytes on their way to the stream. `staged[0]` goes to `line`, which is aligned. */
struct Outlet {
    uint4 *staged;
    uint8_t *line;
    uint32_t begin; /* the bytes before it are another interval's */
    uint32_t end;

    __device__ uint8_t *bytes() const
    {
        return reinterpret_cast<uint8_t *>(staged);
    }

    __device__ void send_before(uint32_t limit) const
    {
#pragma unroll 1
        for (uint32_t at = threadIdx.x * VECTOR_BYTES; at < limit; at += JOIN_TILE_BYTES) {
            if (at >= begin && at + VECTOR_BYTES <= limit) {
                *reinterpret_cast<uint4 *>(line + at) = staged[at / VECTOR_BYTES];
                continue;
            }
#pragma unroll 1
            for (uint32_t i = max(at, begin); i < min(at + VECTOR_BYTES, limit); i++) {
                line[i] = bytes()[i];
            }
        }
    }

    __device__ void send_whole_lines()
    {
        uint32_t n_sent = end / LINE_BYTES * LINE_BYTES;
        if (n_sent == 0) {
            return;
        }
        send_before(n_sent);
        /* Each of these threads overwrites the vector that it has sent itself. */
        if (threadIdx.x < LINE_BYTES / VECTOR_BYTES) {
            staged[threadIdx.x] = staged[n_sent / VECTOR_BYTES + threadIdx.x];
        }
        line += n_sent;
        begin = 0;
        end -= n_sent;
    }
};

/* Up to a vector of coded bytes, with zeros after them. */
struct Piece {
    uint32_t words[4];
    uint32_t n_bytes;
};

/* The coder filled its last word up with zeros, and wrote nothing after it. */
__device__ inline Piece load_piece(const uint8_t *coded, uint32_t at, uint32_t end)
{
    if (at + VECTOR_BYTES <= end) {
        uint4 vector = *reinterpret_cast<const uint4 *>(coded + at);
        return {{vector.x, vector.y, vector.z, vector.w}, VECTOR_BYTES};
    }
    Piece piece = {{}, at < end ? end - at : 0};
#pragma unroll
    for (uint32_t i = 0; i < 4; i++) {
        if (4 * i < piece.n_bytes) {
            piece.words[i] = reinterpret_cast<const uint32_t *>(coded + at)[i];
        }
    }
    return piece;
}

__device__ inline uint32_t count_stuffed_bytes(const Piece &piece)
{
    uint32_t n_bytes = piece.n_bytes;
#pragma unroll
    for (uint32_t word : piece.words) {
        n_bytes += count_full_bytes(word);
    }
    return n_bytes;
}

__device__ inline void stuff(const Piece &piece, uint8_t *to)
{
#pragma unroll
    for (uint32_t i = 0; i < VECTOR_BYTES; i++) {
        uint32_t byte = piece.words[i / 4] >> 8 * (i % 4) & 0xff;
        if (i < piece.n_bytes) {
            to[i] = byte;
        }
        if (byte == 0xff) {
            (++to)[i] = 0;
        }
    }
}

/* The bytes of the stream before this block's interval, and of all of it. */
__device__ inline Sums<uint64_t> measure_stream(LosslessLayout layout, const IntervalSize *sizes)
{
    __shared__ uint64_t warp_totals[2][JOIN_THREADS / 32];
    uint64_t before = 0;
    uint64_t total = 0;
    for (uint32_t i = threadIdx.x; i < gridDim.x; i += JOIN_THREADS) {
        before += i < blockIdx.x ? sizes[i].sent_bytes : 0;
        total += sizes[i].sent_bytes;
    }
    uint64_t header_bytes = lossless_header_bytes(layout);
    return {header_bytes + block_sum(before, warp_totals[0]).total,
            header_bytes + block_sum(total, warp_totals[1]).total};
}

/* A block for each interval. */
static __global__ void __launch_bounds__(JOIN_THREADS)
    join_intervals(LosslessLayout layout, LosslessWork work, uint8_t *stream, size_t capacity,
                   size_t *stream_bytes)
{
    __shared__ uint4 staged[(2 * JOIN_TILE_BYTES + 2 * LINE_BYTES) / VECTOR_BYTES];
    __shared__ uint32_t warp_totals[JOIN_THREADS / 32];
    Sums<uint64_t> length = measure_stream(layout, work.sizes);
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        *stream_bytes = length.total <= capacity ? length.total : 0;
    }
    if (length.total > capacity) {
        return;
    }
    static_assert(LOSSLESS_MAX_HEADER_BYTES <= JOIN_THREADS, "a thread for each byte");
    if (blockIdx.x == 0 && threadIdx.x < length.before) {
        stream[threadIdx.x] = work.header[threadIdx.x];
    }

    uint8_t *start = stream + length.before;
    uint32_t into_line = reinterpret_cast<uintptr_t>(start) % LINE_BYTES;
    Outlet outlet = {staged, start - into_line, into_line, into_line};
    const uint8_t *coded = work.coded + blockIdx.x * work.coded_stride;
    uint32_t end = work.sizes[blockIdx.x].coded_bytes;
    Piece next = load_piece(coded, threadIdx.x * VECTOR_BYTES, end);
    for (uint32_t tile = 0; tile < end; tile += JOIN_TILE_BYTES) {
        Piece piece = next;
        next = load_piece(coded, tile + JOIN_TILE_BYTES + threadIdx.x * VECTOR_BYTES, end);
        Sums<uint32_t> stuffed = block_sum(count_stuffed_bytes(piece), warp_totals);
        stuff(piece, outlet.bytes() + outlet.end + stuffed.before);
        outlet.end += stuffed.total;
        __syncthreads();
        outlet.send_whole_lines();
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        lossless_put_pair(outlet.bytes() + outlet.end, 0xff,
                          lossless_marker_after(layout, blockIdx.x));
    }
    __syncthreads();
    outlet.send_before(outlet.end + 2);
}
