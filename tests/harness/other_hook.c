/* Another extension with the planner hook that idgen uses. It says when it is called. */
#include "postgres.h"

#include "fmgr.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"

PG_MODULE_MAGIC;

void _PG_init(void);

#if PG_VERSION_NUM >= 190000
#define HOOK build_simple_rel_hook
static build_simple_rel_hook_type earlier;

static void table_is_read(PlannerInfo *root, RelOptInfo *info, RangeTblEntry *entry)
{
    if (earlier)
        earlier(root, info, entry);
    elog(NOTICE, "the other hook ran");
}
#else
#define HOOK get_relation_info_hook
static get_relation_info_hook_type earlier;

static void table_is_read(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *info)
{
    if (earlier)
        earlier(root, table, is_parent, info);
    elog(NOTICE, "the other hook ran");
}
#endif

void _PG_init(void)
{
    earlier = HOOK;
    HOOK = table_is_read;
}
