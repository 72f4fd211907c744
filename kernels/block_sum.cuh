/* Sums over the threads of a one-dimensional block. */
#pragma once

#include <stdint.h>

template <typename T> struct Sums {
    T before; /* of the threads before this one */
    T total;
};

/* Every thread of the block calls, and the call is a barrier. Another barrier must pass before
 * `warp_totals` is used again. */
template <typename T, int N_WARPS> __device__ Sums<T> block_sum(T own, T (&warp_totals)[N_WARPS])
{
    constexpr unsigned ALL_LANES = 0xffffffff;
    int lane = threadIdx.x % 32;
    int warp = threadIdx.x / 32;
    T through = own;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        T earlier = __shfl_up_sync(ALL_LANES, through, distance);
        through += lane >= distance ? earlier : 0;
    }
    if (lane == 31) {
        warp_totals[warp] = through;
    }
    __syncthreads();
    T warps_through = lane < N_WARPS ? warp_totals[lane] : 0;
#pragma unroll
    for (int distance = 1; distance < N_WARPS; distance *= 2) {
        T earlier = __shfl_up_sync(ALL_LANES, warps_through, distance);
        warps_through += lane >= distance ? earlier : 0;
    }
    T later_in_warp = warp_totals[warp] - through;
    return {__shfl_sync(ALL_LANES, warps_through, warp) - later_in_warp - own,
            __shfl_sync(ALL_LANES, warps_through, N_WARPS - 1)};
}
