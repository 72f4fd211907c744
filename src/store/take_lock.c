#include "store/take_lock.h"

#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

/* A recorder that was just killed takes a moment to give back its memory and its files. */
#define PATIENCE_NS (2 * NS_PER_S)
#define RETRY_NS (20 * NS_PER_MS)

/* A filesystem without locks is no reason to refuse a take. */
static bool is_refused(Fd folder, int kind)
{
    return flock(folder, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

Fd take_lock(const char *dir, GError **error)
{
    Fd folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        error_set_errno(error, "give the folder of a take: cannot open %s", dir);
    }
    MonoTime deadline = mono_after(mono_now(), PATIENCE_NS);
    while (folder >= 0 && is_refused(folder, LOCK_EX)) {
        if (mono_now().ns >= deadline.ns) {
            error_set(error, RIGREC_ERROR_FAILED,
                      "%s is still being recorded or recovered; wait for that rigrec to end", dir);
            fd_close(&folder);
        }
        mono_sleep_until(mono_after(mono_now(), RETRY_NS));
    }
    return folder;
}

bool take_is_locked(const char *dir)
{
    g_auto(Fd) folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && is_refused(folder, LOCK_SH);
}
