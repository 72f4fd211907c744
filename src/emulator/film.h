/* The pictures that one camera shows, prepared in its format. */
#pragma once

#include "emulator/stream_setup.h"

/* Pictures that cameras have in common are read and prepared once. Any thread may use it. */
typedef struct FilmLibrary FilmLibrary;
typedef struct Film Film;

FilmLibrary *film_library_new(int n_cameras);
void film_library_free(FilmLibrary *library);
/* Reads the camera's replay files. Call it before the library is shared between threads. */
bool film_library_read(FilmLibrary *library, const CameraOptions *options, GError **error);

Film *film_new(FilmLibrary *library, const CameraOptions *options);
void film_free(Film *film);

/* Does the slow work for this size and format, unless it is done. */
void film_prepare(Film *film, const StreamSetup *setup);
int film_replay_index(const Film *film, int64_t frame);
/* stream_image_bytes(setup) bytes, which last until the next call. */
const uint8_t *film_frame(Film *film, const StreamSetup *setup, int64_t frame, PtpTime time);
