/*
 * Preloaded ahead of libfaketime, which stops faking while it is inside select(). PostgreSQL 15's
 * postmaster forks workers from a signal handler there, and they would keep the real clock for good.
 */
#include <dlfcn.h>
#include <sys/select.h>

int select(int count, fd_set *reading, fd_set *writing, fd_set *failing, struct timeval *timeout)
{
    static __typeof__(select) *real;

    if (!real)
        real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "select");
    return real(count, reading, writing, failing, timeout);
}
