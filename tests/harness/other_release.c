/*
 * Takes idgen's place in shared memory when it is loaded, as another build of idgen does.
 * The struct is Root, which no release changes.
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

PG_MODULE_MAGIC;

typedef struct
{
    uint64 order;
    uint64 instance;
    int tranche;
    uint32 segment;
    uint32 build;
} Root;

void _PG_init(void);

void _PG_init(void)
{
    bool found;
    Root *root = ShmemInitStruct("idgen", sizeof(Root), &found);

    *root = (Root) {.build = 0};
}
