/* Preloaded ahead of libfaketime, to keep it out of two places where PostgreSQL cannot have it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/*
 * It stops faking while it is inside select(). PostgreSQL 15's postmaster forks workers from a
 * signal handler there, and they would keep the real clock for good.
 */
int select(int count, fd_set *reading, fd_set *writing, fd_set *failing, struct timeval *timeout)
{
    static __typeof__(select) *real;

    if (!real)
        real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "select");
    return real(count, reading, writing, failing, timeout);
}

/*
 * It allocates memory to read its file, which corrupts the heap when PostgreSQL's handler for
 * timeouts asks the time. So that handler gets the real time, off by as much as the last answer was.
 */
static void (*alarm_handler)(int);
static volatile sig_atomic_t is_in_alarm_handler;

static void on_alarm(int signal)
{
    is_in_alarm_handler = 1;
    alarm_handler(signal);
    is_in_alarm_handler = 0;
}

int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    static __typeof__(sigaction) *next;
    struct sigaction wrapped;

    if (!next)
        next = dlsym(RTLD_NEXT, "sigaction");
    if (signal != SIGALRM || !action || action->sa_handler == SIG_IGN || action->sa_handler == SIG_DFL)
        return next(signal, action, old);
    alarm_handler = action->sa_handler;
    wrapped = *action;
    wrapped.sa_handler = on_alarm;
    return next(signal, &wrapped, old);
}

int gettimeofday(struct timeval *time, void *zone)
{
    static __typeof__(gettimeofday) *faked;
    static struct timeval offset;
    struct timeval real;
    int result;

    syscall(SYS_gettimeofday, &real, zone);
    if (is_in_alarm_handler)
    {
        timeradd(&real, &offset, time);
        return 0;
    }
    if (!faked)
        faked = dlsym(RTLD_NEXT, "gettimeofday");
    result = faked(time, zone);
    timersub(time, &real, &offset);
    return result;
}
