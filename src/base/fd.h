#pragma once

#include <glib.h>
#include <unistd.h>

/* A file descriptor, or -1. `g_auto(Fd) fd = open(...)` closes it on return. */
typedef int Fd;

static inline void fd_close(Fd *fd)
{
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_close)
