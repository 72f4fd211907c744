/* XXH3's 64-bit hash of a long input. Its eight accumulators only add within a block of 1 KiB, so
 * one kernel sums all blocks at once. A second walks the chain of scrambles between them. */
#include "kernels.h"

#include <cuda_runtime.h>

namespace
{

constexpr int N_LANES = CHECKSUM_LANES;
constexpr size_t STRIPE_BYTES = N_LANES * sizeof(uint64_t);
constexpr int BLOCK_STRIPES = 16;
constexpr size_t BLOCK_BYTES = BLOCK_STRIPES * STRIPE_BYTES;
constexpr uint64_t PRIME32_1 = 0x9e3779b1;
constexpr uint64_t PRIME64_1 = 0x9e3779b185ebca87;

constexpr int THREADS = 256;
constexpr uint32_t BATCH_BLOCKS = 256;
constexpr int THREADS_PER_BLOCK = 8; /* of the input: two stripes at a time, two lanes each */

/* The last byte always belongs to a block that is not scrambled, and to a stripe of its own. */
__host__ __device__ size_t count_scrambles(size_t bytes)
{
    return (bytes - 1) / BLOCK_BYTES;
}

__device__ uint64_t load_unaligned(const uint8_t *from)
{
    uint64_t word = 0;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        word |= uint64_t{from[i]} << 8 * i;
    }
    return word;
}

template <bool ALIGNED> __device__ ulonglong2 load_lanes(const uint8_t *from)
{
    if constexpr (ALIGNED) {
        return __ldg(reinterpret_cast<const ulonglong2 *>(from));
    } else {
        return {load_unaligned(from), load_unaligned(from + 8)};
    }
}

/* What a stripe adds to one lane. */
__device__ uint64_t mix(uint64_t own, uint64_t neighbour, uint64_t key)
{
    uint64_t keyed = own ^ key;
    return neighbour + (keyed & 0xffffffff) * (keyed >> 32);
}

template <bool ALIGNED>
__global__ void __launch_bounds__(THREADS)
    sum_blocks(ChecksumKeys keys, const uint8_t *__restrict__ data, size_t bytes, uint64_t *sums)
{
    size_t block = (size_t{blockIdx.x} * THREADS + threadIdx.x) / THREADS_PER_BLOCK;
    int lane = threadIdx.x % 4 * 2;
    int first_stripe = threadIdx.x / 4 % 2;
    uint64_t even = 0;
    uint64_t odd = 0;
#pragma unroll
    for (int i = 0; i < BLOCK_STRIPES; i += 2) {
        int stripe = first_stripe + i;
        size_t at = block * BLOCK_BYTES + stripe * STRIPE_BYTES;
        if (at + STRIPE_BYTES < bytes) {
            ulonglong2 lanes = load_lanes<ALIGNED>(data + at + lane * sizeof(uint64_t));
            even += mix(lanes.x, lanes.y, keys.stripes[stripe + lane]);
            odd += mix(lanes.y, lanes.x, keys.stripes[stripe + lane + 1]);
        }
    }
    uint64_t others = __shfl_xor_sync(0xffffffff, first_stripe == 0 ? odd : even, 4);
    if (block <= count_scrambles(bytes)) {
        sums[block * N_LANES + lane + first_stripe] = (first_stripe == 0 ? even : odd) + others;
    }
}

__device__ uint64_t scramble(uint64_t accumulator, uint64_t key)
{
    return (accumulator ^ accumulator >> 47 ^ key) * PRIME32_1;
}

/* Each step waits for the one before, so all threads fetch sums and the first warp walks them. */
__device__ uint64_t walk_chain(uint64_t accumulator, uint64_t key, const uint64_t *sums,
                               uint32_t n_scrambles)
{
    __shared__ uint64_t batch[BATCH_BLOCKS * N_LANES];
    int lane = threadIdx.x % N_LANES;
    accumulator += sums[lane];
    for (uint32_t n_done = 0; n_done < n_scrambles; n_done += BATCH_BLOCKS) {
        uint32_t n_blocks = min(n_scrambles - n_done, BATCH_BLOCKS);
        const uint64_t *first = sums + size_t{n_done + 1} * N_LANES;
#pragma unroll
        for (uint32_t i = 0; i < BATCH_BLOCKS * N_LANES; i += THREADS) {
            uint32_t at = i + threadIdx.x;
            batch[at] = at < n_blocks * N_LANES ? first[at] : 0;
        }
        __syncthreads();
        if (threadIdx.x < 32) {
#pragma unroll 16
            for (uint32_t block = 0; block < n_blocks; block++) {
                accumulator = scramble(accumulator, key) + batch[block * N_LANES + lane];
            }
        }
        __syncthreads();
    }
    return accumulator;
}

/* One block, whose threads repeat the eight lanes. Only its first warp has the right result. */
__global__ void __launch_bounds__(THREADS)
    finish(ChecksumKeys keys, const uint8_t *__restrict__ data, size_t bytes,
           const uint64_t *__restrict__ sums, uint64_t *checksum)
{
    constexpr uint64_t STARTS[N_LANES] = {
        0xc2b2ae3d,         PRIME64_1,  0xc2b2ae3d27d4eb4f, 0x165667b19e3779f9,
        0x85ebca77c2b2ae63, 0x85ebca77, 0x27d4eb2f165667c5, PRIME32_1};
    int lane = threadIdx.x % N_LANES;
    uint64_t accumulator =
        walk_chain(STARTS[lane], keys.stripes[BLOCK_STRIPES + lane], sums, count_scrambles(bytes));
    const uint8_t *last = data + bytes - STRIPE_BYTES;
    accumulator += mix(load_unaligned(last + 8 * lane), load_unaligned(last + 8 * (lane ^ 1)),
                       keys.last_stripe[lane]);

    uint64_t own = accumulator ^ keys.merge[lane];
    uint64_t neighbour = __shfl_xor_sync(0xffffffff, own, 1);
    uint64_t hash = own * neighbour ^ __umul64hi(own, neighbour);
    hash += __shfl_xor_sync(0xffffffff, hash, 2);
    hash += __shfl_xor_sync(0xffffffff, hash, 4);
    hash += bytes * PRIME64_1;
    hash = (hash ^ hash >> 37) * 0x165667919e3779f9;
    if (threadIdx.x == 0) {
        *checksum = hash ^ hash >> 32;
    }
}

} // namespace

cudaError_t kernel_checksum_load(void)
{
    cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, finish);
    status = status == cudaSuccess ? cudaFuncGetAttributes(&attributes, sum_blocks<true>) : status;
    return status == cudaSuccess ? cudaFuncGetAttributes(&attributes, sum_blocks<false>) : status;
}

size_t kernel_checksum_work_bytes(size_t bytes)
{
    return (count_scrambles(bytes) + 1) * STRIPE_BYTES;
}

cudaError_t kernel_checksum(const ChecksumKeys *keys, const uint8_t *data, size_t bytes,
                            void *work_memory, uint64_t *checksum, cudaStream_t stream)
{
    bool aligned = reinterpret_cast<uintptr_t>(data) % sizeof(ulonglong2) == 0;
    unsigned grid = count_scrambles(bytes) / (THREADS / THREADS_PER_BLOCK) + 1;
    void *arguments[] = {const_cast<ChecksumKeys *>(keys), &data, &bytes, &work_memory, &checksum};
    cudaError_t status = cudaLaunchKernel(aligned ? sum_blocks<true> : sum_blocks<false>, grid,
                                          THREADS, arguments, 0, stream);
    return status == cudaSuccess ? cudaLaunchKernel(finish, 1, THREADS, arguments, 0, stream)
                                 : status;
}
