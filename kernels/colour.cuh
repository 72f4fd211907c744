/* What a kernel does to its pixels between the filter and the store. Every thread of a block calls
 * begin() before any returns, and uses what that gives on red, green and blue of a pair. The
 * measured one comes in levels, and the others in sixteenths. Each ends in its lane's low byte. */
#pragma once

#include "kernels.h"

/* Two 16-bit lanes, with a pixel in each. */
using Pair = uint32_t;
constexpr Pair BOTH = 0x00010001;

/* From 0 to `most`. */
__device__ inline Pair subtract_and_clip(Pair from, int less, int most)
{
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
    return __viaddmin_s16x2_relu(from, uint16_t(-less) * BOTH, most * BOTH);
#else
    return __vminu2(__vsubus2(from, less * BOTH), most * BOTH);
#endif
}

/* Still in sixteenths, but rounded once those are cut off. */
__device__ inline Pair clip_sixteenths(Pair sum, int black)
{
    /* No sum is below -12 * 255. Lifted above zero, the low lane borrows nothing from the high. */
    constexpr int BIAS = 4096;
    return subtract_and_clip(sum + (BIAS + 8) * BOTH, BIAS + 16 * black, 4095 - 16 * black);
}

struct Uncorrected {
    __device__ Uncorrected begin() const
    {
        return {};
    }

    __device__ void operator()(Pair *rgb, int measured) const
    {
#pragma unroll
        for (int channel = 0; channel < 3; channel++) {
            if (channel != measured) {
                rgb[channel] = clip_sixteenths(rgb[channel], 0) >> 4;
            }
        }
    }
};

/* Gives the bytes of colour_pixel. The count of instructions sets the pace, not memory. */
struct Correction {
    const uint8_t *curve; /* in shared memory */
    int black;
    float gains[3];
    int32_t matrix[3][3];

    /* An integer below 2^23, read as a float, is a denormal. So one instruction multiplies it and
     * rounds, in a unit that is otherwise idle. This must not be built with --ftz. */
    __device__ static int32_t balance(uint32_t above_black, float gain)
    {
        return min(__float_as_int(__fmul_rn(__uint_as_float(above_black), gain)), COLOUR_WHITE);
    }

    __device__ uint32_t mix(const int32_t (&row)[3], const int32_t (&light)[3]) const
    {
        constexpr int32_t MOST = COLOUR_WHITE << COLOUR_MATRIX_BITS;
        int32_t rounded = (1 << (COLOUR_MATRIX_BITS - 1)) + row[0] * light[0] + row[1] * light[1] +
                          row[2] * light[2];
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
        return curve[uint32_t(__vimin_s32_relu(rounded, MOST)) >> COLOUR_MATRIX_BITS];
#else
        return curve[uint32_t(max(min(rounded, MOST), 0)) >> COLOUR_MATRIX_BITS];
#endif
    }

    __device__ void operator()(Pair *rgb, int measured) const
    {
        int32_t low[3], high[3];
#pragma unroll
        for (int channel = 0; channel < 3; channel++) {
            float gain = gains[channel];
            if (channel == measured) {
                Pair levels = subtract_and_clip(rgb[channel], black, 255);
                low[channel] = balance(levels & 0xFF, gain);
                high[channel] = balance(levels >> 16, gain);
            } else {
                Pair sixteenths = clip_sixteenths(rgb[channel], black);
                low[channel] = balance(sixteenths & 0xFF0, gain / 16);
                high[channel] = balance(sixteenths >> 20, gain);
            }
        }
#pragma unroll
        for (int channel = 0; channel < 3; channel++) {
            rgb[channel] = mix(matrix[channel], low) + mix(matrix[channel], high) * 0x10000;
        }
    }
};

struct Corrected {
    const Colour *colour; /* at a multiple of 16 */

    /* Each thread reads another place of the curve, which only shared memory does quickly. */
    __device__ Correction begin() const
    {
        constexpr unsigned N_WORDS = COLOUR_CURVE_BYTES / sizeof(uint4);
        __shared__ uint4 curve[N_WORDS];
        for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x; i < N_WORDS;
             i += blockDim.x * blockDim.y) {
            curve[i] = reinterpret_cast<const uint4 *>(colour->curve)[i];
        }
        Correction correction;
        correction.curve = reinterpret_cast<const uint8_t *>(curve);
        correction.black = colour->black;
#pragma unroll
        for (int channel = 0; channel < 3; channel++) {
            /* A hair more, so that halves round up and not to even. */
            correction.gains[channel] = float(colour_bounded_gain(colour, channel)) *
                                        ((1 + 0x1p-22F) / (1 << COLOUR_GAIN_BITS));
#pragma unroll
            for (int from = 0; from < 3; from++) {
                correction.matrix[channel][from] = colour->matrix[channel][from];
            }
        }
        __syncthreads();
        return correction;
    }
};
