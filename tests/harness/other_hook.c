/* Another extension with the planner hook that idgen uses. It says when it is called. */
#include "postgres.h"

#include "fmgr.h"
#include "optimizer/plancat.h"

PG_MODULE_MAGIC;

void _PG_init(void);

static get_relation_info_hook_type earlier;

static void table_is_read(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *info)
{
    if (earlier)
        earlier(root, table, is_parent, info);
    elog(NOTICE, "the other hook ran");
}

void _PG_init(void)
{
    earlier = get_relation_info_hook;
    get_relation_info_hook = table_is_read;
}
