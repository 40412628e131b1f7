/*
 * Preloaded in place of the system's resolver, so that a test decides what a name means and when.
 * A name's addresses are in the file of that name in $IDGEN_TEST_NAMES, as last digits of 127.0.0.x,
 * and a look-up hangs until the file is there. No name server is ever asked.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef __typeof__(getaddrinfo) Resolve;

static int numeric(const char *node, const char *service, const struct addrinfo *hints,
                   struct addrinfo **found)
{
    Resolve *real = dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo strict = hints ? *hints : (struct addrinfo) {0};

    strict.ai_flags |= AI_NUMERICHOST;
    return real(node, service, &strict, found);
}

int getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    char path[4096], address[16];
    FILE *file;
    unsigned char last;
    struct addrinfo **end = found;

    if (!node || !strstr(node, ".test"))
        return numeric(node, service, hints, found);

    snprintf(path, sizeof path, "%s/%s.asked", getenv("IDGEN_TEST_NAMES"), node);
    if ((file = fopen(path, "w")))
        fclose(file);
    path[strlen(path) - strlen(".asked")] = '\0';
    while (!(file = fopen(path, "r")))
        usleep(20000);

    *found = NULL;
    while (fscanf(file, "%hhu", &last) == 1)
    {
        snprintf(address, sizeof address, "127.0.0.%u", last);
        if (numeric(address, service, hints, end) == 0)
            while (*end)
                end = &(*end)->ai_next;
    }
    fclose(file);
    return *found ? 0 : EAI_NONAME;
}
