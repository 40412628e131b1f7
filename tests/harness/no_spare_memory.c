/*
 * Uses up the server's spare shared memory when it is loaded. A lock table that overflows does so
 * too, but leaves a remainder that is sometimes enough for idgen.
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/shmem.h"

PG_MODULE_MAGIC;

void _PG_init(void);

void _PG_init(void)
{
    while (ShmemAllocNoError(1))
        ;
}
