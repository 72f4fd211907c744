/* Debayers frames in the GPU's own memory, plainly at the speed of that memory. */
#include "filter.cuh"

namespace
{

constexpr int BLOCK_WARPS = 4; /* stacked, so that they share their border rows in cache */
constexpr int STEP_ROWS = 2;
constexpr int BAND_ROWS = 16;

template <int RED_X, bool ALIGNED>
__global__ void __launch_bounds__(WARP *BLOCK_WARPS)
    debayer(const uint8_t *__restrict__ mosaic, uint8_t *__restrict__ rgb, int width, int height,
            int red_y, Uncorrected finish)
{
    __shared__ Stage stages[BLOCK_WARPS];
    int warp_x = blockIdx.x * WARP * STRIP;
    int top = int(blockIdx.y * BLOCK_WARPS + threadIdx.y) * THREAD_ROWS - red_y;
    if (top >= height) {
        return;
    }
    size_t frame_start = size_t{blockIdx.z} * width * height;
    auto row = [=](int i) {
        return mosaic + frame_start + size_t(mirror(top - REACH + i, height)) * width;
    };
    constexpr int N_LINES = THREAD_ROWS + 2 * REACH;
    Line lines[N_LINES];
    load_lines<Space::GLOBAL, ALIGNED, N_LINES>(row, strip_start(warp_x, width), width, lines);
    filter_rows<RED_X, ALIGNED>(lines, stages[threadIdx.y], rgb + 3 * frame_start, width, height,
                                warp_x, top, finish);
}

/* With colour, instructions set the pace. So a warp goes down a band and unpacks each row once, in
 * steps whose code fits the cache, and as many blocks share a multiprocessor as registers allow. */
template <int RED_X, bool ALIGNED>
__global__ void __launch_bounds__(WARP *BLOCK_WARPS, ALIGNED ? 5 : 3)
    debayer(const uint8_t *__restrict__ mosaic, uint8_t *__restrict__ rgb, int width, int height,
            int red_y, Corrected finish)
{
    __shared__ Stage stages[BLOCK_WARPS];
    const Correction correction = finish.begin();
    int warp_x = blockIdx.x * WARP * STRIP;
    int x = strip_start(warp_x, width);
    int top = int(blockIdx.y * BLOCK_WARPS + threadIdx.y) * BAND_ROWS - red_y;
    size_t frame_start = size_t{blockIdx.z} * width * height;
    auto rows_from = [=](int y) {
        return [=](int i) { return mosaic + frame_start + size_t(mirror(y + i, height)) * width; };
    };
    Line lines[STEP_ROWS + 2 * REACH];
    Window next[STEP_ROWS];
    load_lines<Space::GLOBAL, ALIGNED, 2 * REACH>(rows_from(top - REACH), x, width,
                                                  lines + STEP_ROWS);
    load_windows<Space::GLOBAL, ALIGNED>(rows_from(top + REACH), x, width, next);
#pragma unroll 1
    for (int y = top; y < min(top + BAND_ROWS, height); y += STEP_ROWS) {
#pragma unroll
        for (int i = 0; i < STEP_ROWS + 2 * REACH; i++) {
            lines[i] = i < 2 * REACH ? lines[STEP_ROWS + i] : unpack(next[i - 2 * REACH]);
        }
        load_windows<Space::GLOBAL, ALIGNED>(rows_from(y + STEP_ROWS + REACH), x, width, next);
        filter_rows<RED_X, ALIGNED>(lines, stages[threadIdx.y], rgb + 3 * frame_start, width,
                                    height, warp_x, y, correction);
    }
}

template <typename Finish>
using Kernel = void (*)(const uint8_t *, uint8_t *, int, int, int, Finish);

template <typename Finish>
cudaError_t launch(ImageShape shape, int n_frames, Finish finish, int warp_rows,
                   const uint8_t *mosaic, uint8_t *rgb, cudaStream_t stream)
{
    int red_x = pixel_format_order(shape.format).red_x;
    int red_y = pixel_format_order(shape.format).red_y;
    const Kernel<Finish> kernels[2][2] = {{debayer<0, false>, debayer<0, true>},
                                          {debayer<1, false>, debayer<1, true>}};
    Kernel<Finish> kernel = kernels[red_x][is_aligned(shape, mosaic, rgb)];
    dim3 grid(blocks_for(shape.width, WARP * STRIP),
              blocks_for(shape.height + red_y, BLOCK_WARPS * warp_rows), n_frames);
    void *arguments[] = {&mosaic, &rgb, &shape.width, &shape.height, &red_y, &finish};
    return cudaLaunchKernel(kernel, grid, dim3(WARP, BLOCK_WARPS), arguments, 0, stream);
}

} // namespace

cudaError_t kernel_debayer_check(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, Kernel<Uncorrected>{debayer<0, true>});
}

cudaError_t kernel_debayer(ImageShape shape, int n_frames, const Colour *colour,
                           const uint8_t *mosaic, uint8_t *rgb, cudaStream_t stream)
{
    return colour == nullptr
               ? launch(shape, n_frames, Uncorrected{}, THREAD_ROWS, mosaic, rgb, stream)
               : launch(shape, n_frames, Corrected{colour}, BAND_ROWS, mosaic, rgb, stream);
}
