/* Malvar-He-Cutler demosaicing in plain C. It defines the answer: every faster version matches it
 * byte for byte. */
#pragma once

#include "frame/format.h"

/* The shape is a mosaic of at least IMAGE_MIN_SIDE each way; `rgb` takes three bytes a pixel.
 * Borders mirror without repeating the edge, which keeps each tap's colour. Any thread may call. */
void debayer_plain(ImageShape shape, const uint8_t *mosaic, uint8_t *rgb);
