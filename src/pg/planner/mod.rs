//! Rewriting a query's conditions of the form `function(column) < time`.
//!
//! A planner support function is told only of its own call, not of the comparison around it. But
//! the planner calls it early, which loads the library in time to set the hook in `hook.rs`.
//! That hook runs for each table, after the conditions are simplified and before they are used.

mod expression;
mod hook;
mod tables;

pub use expression::{Expression, Operator, Planner};
use pgrx::pg_sys::{self, Node, NodeTag, Oid, PlannerInfo, RelOptInfo};

use super::allocator;
use super::call::Call;
use super::list::nodes;
use super::local::Local;

/// How many comparisons on one table are rewritten in one WHERE or ON. The rest stay as they are:
/// PostgreSQL compares each condition that an index can use with every other.
const MAX_COMPARISONS: usize = 16;

/// Returns the conditions that replace a comparison, or `None` to leave it alone. The second
/// argument lists the comparisons on the same table that are ANDed with it, itself included.
pub type Rewrite = for<'a> fn(&Comparison<'a>, &[Comparison<'a>]) -> Option<Vec<Expression<'a>>>;

/// The OID of the support function, and the rewrite for the functions that are declared with it.
static REWRITE: Local<Option<(Oid, Rewrite)>> = Local::new(None);

/// A condition `call operator time`. If the query has the time on the left, it is commuted.
pub struct Comparison<'a> {
    pub planner: Planner<'a>,
    /// The whole condition, as the query has it.
    pub whole: Expression<'a>,
    pub function: Oid,
    /// The planner support function that `function` is declared with.
    pub support: Oid,
    pub call: Expression<'a>,
    /// The call's first argument: a `bigint` column of the table.
    pub column: Expression<'a>,
    pub second_argument: Option<Expression<'a>>,
    pub operator: Operator,
    /// A `timestamptz`, `timestamp` or `date` that is the same for all rows of a scan.
    pub time: Expression<'a>,
    table: Table,
}

#[derive(Clone, Copy)]
struct Table {
    oid: Oid,
    /// Whether the query also reads its partitions or children.
    is_parent: bool,
    info: *mut RelOptInfo,
}

/// Makes the planner pass to `rewrite` each later comparison on a function whose support function
/// is `support`. Call it from that support function.
pub fn register_rewrite(support: &Call, rewrite: Rewrite) {
    REWRITE.replace(Some((support.function(), rewrite)));
    hook::install();
}

/// # Safety
/// The arguments are the planner's, which owns the query and may change it.
unsafe fn rewrite_for_table(root: *mut PlannerInfo, oid: Oid, inh: bool, info: *mut RelOptInfo) {
    let table = Table {
        oid,
        is_parent: inh,
        info,
    };
    // SAFETY: the caller guarantees that both pointers are the planner's, and may be written.
    unsafe {
        // Skip partitions, which get their conditions from their parent.
        if (*info).reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL
            && allocator::check_reserve().is_ok()
        {
            let tree = (*(*root).parse).jointree.cast();
            allocator::with_reserve(|| rewrite_join_tree(Planner::new(root), table, tree));
        }
    }
}

/// Rewrites the conditions in WHERE and in each ON. The rewrite is valid only at their top level,
/// where NULL and false mean the same. Under a NOT they would differ.
///
/// # Safety
/// `node` is part of the query's join tree, or null, as it is when CREATE INDEX plans.
unsafe fn rewrite_join_tree(planner: Planner, table: Table, node: *mut Node) {
    pg_sys::check_for_interrupts!();
    // SAFETY: each node is read as the type that its tag names.
    unsafe {
        if pgrx::is_a(node, NodeTag::T_FromExpr) {
            let from = &mut *node.cast::<pg_sys::FromExpr>();
            for item in nodes(from.fromlist) {
                rewrite_join_tree(planner, table, item);
            }
            rewrite_conditions(planner, table, &mut from.quals);
        } else if pgrx::is_a(node, NodeTag::T_JoinExpr) {
            let join = &mut *node.cast::<pg_sys::JoinExpr>();
            rewrite_join_tree(planner, table, join.larg);
            rewrite_join_tree(planner, table, join.rarg);
            rewrite_conditions(planner, table, &mut join.quals);
        }
    }
}

/// # Safety
/// `conditions` is null, or the conditions of a node of the join tree.
unsafe fn rewrite_conditions(planner: Planner, table: Table, conditions: &mut *mut Node) {
    let Some((support, rewrite)) = REWRITE.get() else {
        return;
    };
    // SAFETY: by now the planner has turned the conditions into an ANDed list of expressions.
    unsafe {
        if !pgrx::is_a(*conditions, NodeTag::T_List) {
            return;
        }
        let found: Vec<Comparison> = nodes(conditions.cast())
            .filter_map(|condition| comparison(planner, table, support, condition))
            .take(MAX_COMPARISONS)
            .collect();
        if found.is_empty() {
            return;
        }
        let mut rewritten: *mut pg_sys::List = std::ptr::null_mut();
        for condition in nodes(conditions.cast()) {
            let comparison = found.iter().find(|found| found.whole.node() == condition);
            let replacement = comparison.and_then(|comparison| rewrite(comparison, &found));
            for expression in replacement.unwrap_or(vec![planner.expression(condition)]) {
                rewritten = pg_sys::lappend(rewritten, expression.node().cast());
            }
        }
        *conditions = rewritten.cast();
    }
}

/// # Safety
/// `condition` is an expression of the query.
unsafe fn comparison<'a>(
    planner: Planner<'a>,
    table: Table,
    support: Oid,
    condition: *mut Node,
) -> Option<Comparison<'a>> {
    // SAFETY: each node is read as the type that its tag names.
    unsafe {
        if !pgrx::is_a(condition, NodeTag::T_OpExpr) {
            return None;
        }
        let operation = &*condition.cast::<pg_sys::OpExpr>();
        let mut sides = nodes(operation.args);
        let (left, right) = (sides.next()?, sides.next()?);
        for (call, time) in [(left, right), (right, left)] {
            if !pgrx::is_a(call, NodeTag::T_FuncExpr) {
                continue;
            }
            let function = &*call.cast::<pg_sys::FuncExpr>();
            let mut arguments = nodes(function.args);
            let Some(column) = arguments.next() else {
                continue;
            };
            if function.funcresulttype != pg_sys::TIMESTAMPTZOID
                || !is_column_of(table, column)
                || pg_sys::get_func_support(function.funcid) != support
                || pg_sys::contain_var_clause(time)
                || pg_sys::contain_volatile_functions(time)
                || pg_sys::contain_subplans(time)
            {
                continue;
            }
            let operator = Operator::on_times(operation.opno, call == right)?;
            return Some(Comparison {
                planner,
                whole: planner.expression(condition),
                function: function.funcid,
                support,
                call: planner.expression(call),
                column: planner.expression(column),
                second_argument: arguments.next().map(|node| planner.expression(node)),
                operator,
                time: planner.expression(time),
                table,
            });
        }
        None
    }
}

/// # Safety
/// `node` is an expression.
unsafe fn is_column_of(table: Table, mut node: *mut Node) -> bool {
    // SAFETY: each node is read as the type that its tag names.
    unsafe {
        // Look through the cast that wraps a column whose type is a domain.
        if pgrx::is_a(node, NodeTag::T_RelabelType) {
            node = (*node.cast::<pg_sys::RelabelType>()).arg.cast();
        }
        if !pgrx::is_a(node, NodeTag::T_Var) {
            return false;
        }
        let column = &*node.cast::<pg_sys::Var>();
        column.varlevelsup == 0 && column.varno as u32 == (*table.info).relid
    }
}
