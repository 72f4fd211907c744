#include "image/image_file.h"

#include "base/error.h"
#include "base/fd.h"
#include "image/formats.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef bool (*Encoder)(FILE *file, ImageShape shape, const uint8_t *pixels, GError **error);

bool image_allocate(Image *image, PixelFormat format, int64_t width, int64_t height, GError **error)
{
    if (width < 1 || height < 1 || width > IMAGE_MAX_SIDE || height > IMAGE_MAX_SIDE) {
        return fail(error, "its size is %" PRId64 "x%" PRId64 "; each side must be from 1 to %d",
                    width, height, IMAGE_MAX_SIDE);
    }
    image->shape = (ImageShape){format, (int)width, (int)height};
    image->pixels = g_try_malloc(image_bytes(image->shape));
    if (image->pixels == NULL) {
        return fail(error, "no memory for %" PRId64 "x%" PRId64 " pixels", width, height);
    }
    return true;
}

void image_set_read_error(FILE *file, GError **error)
{
    if (ferror(file)) {
        error_set_errno(error, "cannot read it");
    } else {
        error_set(error, RIGREC_ERROR_FAILED, "the file is truncated");
    }
}

static bool decode(FILE *file, Image *image, GError **error)
{
    char magic[IMAGE_MAGIC_BYTES + 1] = {0};
    if (fread(magic, IMAGE_MAGIC_BYTES, 1, file) != 1 && ferror(file)) {
        return fail_errno(error, "cannot read it");
    }
    if (g_str_equal(magic, "P5")) {
        return image_decode_pgm(file, image, error);
    }
    if (g_str_equal(magic, "\x89P")) {
        return image_decode_png(file, image, error);
    }
    if (g_str_equal(magic, "P2")) {
        return fail(error, "it is a text PGM (P2); save it as a binary one (P5)");
    }
    return fail(error, "it is neither a binary PGM (P5) nor a PNG");
}

Image *image_read(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        error_set_errno(error, "cannot open %s", path);
        return NULL;
    }
    g_autoptr(Image) image = g_new0(Image, 1);
    bool decoded = decode(file, image, error);
    (void)fclose(file);
    if (!decoded) {
        g_prefix_error(error, "%s: ", path);
        return NULL;
    }
    return g_steal_pointer(&image);
}

void image_free(Image *image)
{
    if (image != NULL) {
        g_free(image->pixels);
        g_free(image);
    }
}

/* Takes the descriptor. */
static bool encode_and_close(Fd fd, Encoder encode, ImageShape shape, const uint8_t *pixels,
                             GError **error)
{
    FILE *file = fdopen(fd, "wb");
    if (file == NULL) {
        error_set_errno(error, "cannot write it");
        fd_close(&fd);
        return false;
    }
    bool encoded = encode(file, shape, pixels, error);
    if (fclose(file) != 0 && encoded) {
        return fail_errno(error, "cannot write it");
    }
    return encoded;
}

static bool write_whole(const char *path, Encoder encode, ImageShape shape, const uint8_t *pixels,
                        GError **error)
{
    /* The rename would replace a device or a link such as /dev/stdout. */
    struct stat existing = {0};
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return fail(error, "%s exists and is not a regular file; choose another name", path);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(folder, ".rigrec-XXXXXX", NULL);
    Fd fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0) {
        return fail_errno(error, "cannot create %s", path);
    }
    if (!encode_and_close(fd, encode, shape, pixels, error)) {
        g_prefix_error(error, "%s: ", path);
    } else if (rename(temporary, path) != 0) {
        error_set_errno(error, "cannot create %s", path);
    } else {
        return true;
    }
    (void)unlink(temporary);
    return false;
}

bool image_write_png(const char *path, ImageShape shape, const uint8_t *pixels, GError **error)
{
    return write_whole(path, image_encode_png, shape, pixels, error);
}

bool image_write_pgm(const char *path, ImageShape shape, const uint8_t *pixels, GError **error)
{
    if (pixel_format_info(shape.format)->bytes_per_pixel != 1) {
        return fail(error, "%s: PGM cannot hold %s pixels; use PNG", path,
                    pixel_format_info(shape.format)->name);
    }
    return write_whole(path, image_encode_pgm, shape, pixels, error);
}
