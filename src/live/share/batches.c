#include "live/share/batches.h"

#include "base/bytes.h"
#include "base/error.h"
#include "pixels/scale.h"

enum { CHARGE_PATIENCE_MS = 300 };

static PixelFormat choose_format(PixelFormat own, uint32_t flags)
{
    int depth = flags & SHARE_8_BITS ? 8 : pixel_format_depth(own);
    return flags & SHARE_RGB ? pixel_format_with(pixel_format_order(PIXEL_RGB8), depth)
                             : pixel_format_unpacked(own);
}

static bool choose_shape(const SourceCamera *camera, const ShareRequest *hello, ImageShape *shape,
                         GError **error)
{
    ImageShape from = camera->shape;
    *shape = (ImageShape){choose_format(from.format, hello->flags),
                          hello->width > 0 ? (int)hello->width : from.width,
                          hello->width > 0 ? (int)hello->height : from.height};
    if (from.width > SCALE_MOST_SHRINK * shape->width ||
        from.height > SCALE_MOST_SHRINK * shape->height) {
        return fail(error, "camera '%s' is %dx%d, and a size is at least 1/%d of that",
                    camera->name, from.width, from.height, SCALE_MOST_SHRINK);
    }
    bool is_resized = from.width != shape->width || from.height != shape->height;
    return !pixel_format_is_bayer(shape->format) || !is_resized ||
           (shape->width % 2 == 0 && shape->height % 2 == 0) ||
           fail(error, "a raw Bayer frame has an even width and height; ask for those, or for RGB");
}

static bool charge(Batches *batches, GError **error)
{
    ConsumerContext *context = batches->context;
    size_t bytes = batches->options.bytes;
    size_t before = context->n_bytes;
    /* One that has just closed, perhaps to connect again, may not be struck off yet. */
    for (int i = 0; i < CHARGE_PATIENCE_MS && bytes <= context->most_bytes &&
                    bytes > context->most_bytes - before;
         i++) {
        g_usleep(G_TIME_SPAN_MILLISECOND);
        before = context->n_bytes;
    }
    while (bytes <= context->most_bytes - before) {
        if (atomic_compare_exchange_weak(&context->n_bytes, &before, before + bytes)) {
            batches->charged_bytes = bytes;
            return true;
        }
    }
    return fail(
        error,
        "that needs %zu MB, and the recorder has %zu of its %zu MB for consumers left; ask "
        "for a smaller size or quota, let go of earlier connections' sets, or raise its --share-mb",
        (bytes + 999999) / 1000000, (context->most_bytes - before) / 1000000,
        context->most_bytes / 1000000);
}

bool batches_open(Batches *batches, ConsumerContext *context, const ShareRequest *hello, Fd *fd,
                  GError **error)
{
    const ShareSource *source = &context->source;
    bool on_gpu = hello->flags & SHARE_ON_GPU;
    BatchOptions *options = &batches->options;
    *batches = (Batches){context,
                         {source->n_cameras, .shapes = g_new0(ImageShape, source->n_cameras)},
                         .ops = backend_ops(on_gpu ? BACKEND_CUDA : BACKEND_CPU)->batches};
    for (int camera = 0; camera < source->n_cameras; camera++) {
        if (!choose_shape(&source->cameras[camera], hello, &options->shapes[camera], error)) {
            return false;
        }
        /* Frames have no gap between them, and a GPU cannot read a word at an odd address. */
        if (pixel_format_is_deep(options->shapes[camera].format) &&
            batches->buffer_bytes % 2 != 0) {
            return fail(error,
                        "the 16-bit samples of camera '%s' would follow an odd number of bytes; "
                        "ask for an even width, or for 8-bit RGB",
                        source->cameras[camera].name);
        }
        options->most_frame_bytes =
            MAX(options->most_frame_bytes, image_bytes(source->cameras[camera].shape));
        batches->buffer_bytes += image_bytes(options->shapes[camera]);
    }
    batches->buffer_bytes = round_up(batches->buffer_bytes, FRAME_PAGE_BYTES);
    options->bytes = batches->buffer_bytes * hello->n_buffers;
    if (on_gpu && source->backend != BACKEND_CUDA) {
        return fail(error,
                    "the recorder uses no GPU; ask for host memory, or see its 'backend' line");
    }
    return (!on_gpu || gpu_with_id(hello->gpu, &options->gpu, error)) && charge(batches, error) &&
           (batches->self = batches->ops->open(options, &batches->counts, fd, error)) != NULL;
}

void batches_unmap(Batches *batches)
{
    if (batches->self != NULL) {
        batches->ops->close(g_steal_pointer(&batches->self));
    }
}

void batches_clear(Batches *batches)
{
    batches_unmap(batches);
    if (batches->context != NULL) {
        batches->context->n_bytes -= batches->charged_bytes;
    }
    g_free(batches->options.shapes);
}

bool batches_fill(Batches *batches, int buffer, const Frame *const *frames, GError **error)
{
    return batches->ops->fill(batches->self, (size_t)buffer * batches->buffer_bytes, frames, error);
}
