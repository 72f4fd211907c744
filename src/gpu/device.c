#include "gpu/gpu.h"
#include "gpu/runtime.h"

#ifdef RIGREC_CUDA

static bool find_device(GError **error)
{
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        return fail(error, "no NVIDIA driver is installed");
    }
    int n_devices = 0;
    cudaError_t status = cudaGetDeviceCount(&n_devices);
    if (status == cudaErrorInsufficientDriver) {
        return fail(error, "the NVIDIA driver supports CUDA %d.%d, but this build needs %d",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    }
    if (status == cudaErrorNoDevice) {
        return fail(error, "the NVIDIA driver shows no GPU");
    }
    return cuda_ok(status, "start", error);
}

static bool check_kernels(const struct cudaDeviceProp *device, GError **error)
{
    cudaError_t status = kernel_debayer_check();
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
        status == cudaErrorUnsupportedPtxVersion) {
        return fail(error,
                    "this build has no code for %s (it needs cmake "
                    "-DCMAKE_CUDA_ARCHITECTURES=%d%d)",
                    device->name, device->major, device->minor);
    }
    return cuda_ok(status, "load the kernels", error);
}

char *gpu_probe(GError **error)
{
    struct cudaDeviceProp device = {0};
    /* By default CUDA spins while it waits, which takes a core from the receivers. */
    bool usable = find_device(error) &&
                  cuda_ok(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "start", error) &&
                  cuda_ok(cudaGetDeviceProperties(&device, 0), "describe itself", error) &&
                  check_kernels(&device, error);
    return usable ? g_strdup(device.name) : NULL;
}

bool gpu_pin(void *memory, size_t bytes, GError **error)
{
    return cuda_ok(cudaHostRegister(memory, bytes, cudaHostRegisterPortable),
                   "register the frame memory", error);
}

void gpu_unpin(void *memory)
{
    (void)cudaHostUnregister(memory);
}

#endif
