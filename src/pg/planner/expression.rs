//! Reading and building the planner's expressions. Operators and functions are looked up by the
//! types of their arguments, so that no expression made here can be ill-typed.

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;

use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum, List, Node, NodeTag, Oid, PlannerInfo};

use crate::pg::call::Timestamp;
use crate::pg::{catalog, encoding};

/// The B-tree family `datetime_ops`, which pgrx has no name for.
const TIME_OPERATORS: Oid = Oid::from_u32(434);

/// A comparison operator. Its value is its B-tree strategy number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Less = 1,
    AtMost = 2,
    Equal = 3,
    AtLeast = 4,
    Greater = 5,
}

impl Operator {
    /// Identifies a built-in comparison between timestamps or dates. Returns `None` for any other.
    /// `is_commuted` asks for the operator that gives the same result with its sides exchanged.
    pub(super) fn on_times(operator: Oid, is_commuted: bool) -> Option<Self> {
        use Operator::*;
        // SAFETY: any OID can be looked up.
        let strategy = unsafe { pg_sys::get_op_opfamily_strategy(operator, TIME_OPERATORS) };
        // B-tree strategies run from 1 (<) to 5 (>), so exchanging the sides mirrors the number.
        let strategy = if is_commuted { 6 - strategy } else { strategy };
        let all = [Less, AtMost, Equal, AtLeast, Greater];
        all.into_iter().find(|known| *known as c_int == strategy)
    }
}

/// An expression in the planner's memory, which lasts for `'a`.
#[derive(Clone, Copy)]
pub struct Expression<'a>(*mut Node, PhantomData<&'a Node>);

impl PartialEq for Expression<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both expressions point to valid nodes.
        unsafe { pg_sys::equal(self.0.cast(), other.0.cast()) }
    }
}

impl Expression<'_> {
    pub(super) fn node(self) -> *mut Node {
        self.0
    }

    /// Copies the expression for use inside another, because the planner modifies nodes in place.
    fn copy(self) -> *mut pg_sys::Expr {
        // SAFETY: an `Expression` always points to a valid node.
        unsafe { pg_sys::copyObjectImpl(self.0.cast()).cast() }
    }

    pub fn sql_type(self) -> Oid {
        // SAFETY: an `Expression` always points to a valid expression node.
        unsafe { pg_sys::exprType(self.0) }
    }

    /// Returns whether the expression calls only immutable functions.
    pub fn is_immutable(self) -> bool {
        // SAFETY: an `Expression` always points to a valid expression node.
        unsafe { !pg_sys::contain_mutable_functions(self.0) }
    }

    fn constant(self, sql_type: Oid) -> Option<Datum> {
        // SAFETY: the node is read as the type that its tag names.
        unsafe {
            if !pgrx::is_a(self.0, NodeTag::T_Const) {
                return None;
            }
            let constant = &*self.0.cast::<pg_sys::Const>();
            (!constant.constisnull && constant.consttype == sql_type).then_some(constant.constvalue)
        }
    }

    pub fn constant_time(self) -> Option<Timestamp> {
        let datum = self.constant(pg_sys::TIMESTAMPTZOID)?;
        Some(Timestamp(datum.value() as i64))
    }

    /// Returns the value of a `text` constant, or `None` if this is not one. A value longer than
    /// `max_bytes` also gives `None`, and is not copied.
    pub fn constant_text(self, max_bytes: usize) -> Option<String> {
        let datum = self.constant(pg_sys::TEXTOID)?;
        // SAFETY: the datum is a `text`.
        unsafe {
            if pg_sys::toast_raw_datum_size(datum) - pg_sys::VARHDRSZ > max_bytes {
                return None;
            }
            encoding::copy_c_str(pg_sys::text_to_cstring(datum.cast_mut_ptr()))
        }
    }
}

/// One run of the planner.
#[derive(Clone, Copy)]
pub struct Planner<'a>(*mut PlannerInfo, PhantomData<&'a PlannerInfo>);

impl<'a> Planner<'a> {
    /// # Safety
    /// `root` is the planner's, and outlives `'a`.
    pub(super) unsafe fn new(root: *mut PlannerInfo) -> Self {
        Self(root, PhantomData)
    }

    /// # Safety
    /// `node` is an expression in this planner's memory.
    pub(super) unsafe fn expression(self, node: *mut Node) -> Expression<'a> {
        Expression(node, PhantomData)
    }

    /// Builds a constant of the value's SQL type. `None` gives a NULL.
    pub fn constant<T: IntoDatum>(self, value: Option<T>) -> Expression<'a> {
        let (mut len, mut is_by_value): (i16, bool) = (0, false);
        let datum = value.into_datum();
        // SAFETY: the datum has the type that it is declared with.
        unsafe {
            pg_sys::get_typlenbyval(T::type_oid(), &mut len, &mut is_by_value);
            let constant = pg_sys::makeConst(
                T::type_oid(),
                -1,
                pg_sys::get_typcollation(T::type_oid()),
                len.into(),
                datum.unwrap_or(Datum::null()),
                datum.is_none(),
                is_by_value,
            );
            self.expression(constant.cast())
        }
    }

    /// Builds `left operator right`. Returns `None` unless both sides have integer types.
    pub fn compare(
        self,
        left: Expression,
        operator: Operator,
        right: Expression,
    ) -> Option<Expression<'a>> {
        // SAFETY: the operator is the one for these two types.
        unsafe {
            let (family, strategy) = (pg_sys::INTEGER_BTREE_FAM_OID, operator as i16);
            let operator =
                pg_sys::get_opfamily_member(family, left.sql_type(), right.sql_type(), strategy);
            let operator = catalog::if_valid(operator)?;
            let (left, right, none) = (left.copy(), right.copy(), Oid::INVALID);
            let clause =
                pg_sys::make_opclause(operator, pg_sys::BOOLOID, false, left, right, none, none);
            pg_sys::set_opfuncid(clause.cast());
            Some(self.expression(clause.cast()))
        }
    }

    /// Builds `first OR second` from two conditions. PostgreSQL tests them in that order.
    pub fn either(self, first: Expression, second: Expression) -> Expression<'a> {
        // SAFETY: the list has two expressions.
        unsafe {
            let list = pg_sys::lappend(std::ptr::null_mut(), first.copy().cast());
            let list = pg_sys::lappend(list, second.copy().cast());
            self.expression(pg_sys::make_orclause(list).cast())
        }
    }

    /// Builds a call of the function `name` that is in the schema of the function `sibling` and has
    /// exactly these argument types. Returns `None` if there is none, or the user may not call it.
    pub fn call(self, sibling: Oid, name: &CStr, args: &[Expression]) -> Option<Expression<'a>> {
        let types: Vec<Oid> = args.iter().map(|argument| argument.sql_type()).collect();
        // SAFETY: that cache is keyed by a name, the argument types and a schema, and its first
        // column is the OID. The call gets the result type that the catalog has.
        unsafe {
            let function = pg_sys::GetSysCacheOid(
                pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as c_int,
                1,
                name.as_ptr().into(),
                pg_sys::buildoidvector(types.as_ptr(), types.len() as c_int).into(),
                pg_sys::get_func_namespace(sibling).into(),
                Datum::null(),
            );
            if function == Oid::INVALID || !self.may_call(function) {
                return None;
            }
            let mut list: *mut List = std::ptr::null_mut();
            for argument in args {
                list = pg_sys::lappend(list, argument.copy().cast());
            }
            let (result, none) = (pg_sys::get_func_rettype(function), Oid::INVALID);
            let form = pg_sys::CoercionForm::COERCE_EXPLICIT_CALL;
            let call = pg_sys::makeFuncExpr(function, result, list, none, none, form);
            // This inlines a function that is written in SQL.
            Some(self.expression(pg_sys::eval_const_expressions(self.0, call.cast())))
        }
    }

    /// Returns whether the user may call the function. Also marks the plan, so that it is made
    /// again for another role or when the function changes.
    pub fn may_call(self, function: Oid) -> bool {
        let (user, execute) = (catalog::user(), pg_sys::AclMode::from(pg_sys::ACL_EXECUTE));
        // SAFETY: the planner's record is ours to write, and the function exists.
        unsafe {
            (*(*self.0).glob).dependsOnRole = true;
            pg_sys::record_plan_function_dependency(self.0, function);
            #[cfg(feature = "pg15")]
            let result = pg_sys::pg_proc_aclcheck(function, user, execute);
            #[cfg(not(feature = "pg15"))]
            let result =
                pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, function, user, execute);
            result == pg_sys::AclResult::ACLCHECK_OK
        }
    }
}
