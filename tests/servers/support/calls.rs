//! The calls that most tests take their values from.

pub const NEXT: &str = "snowflake_next()";
pub const FIRST_ID: &str = "SELECT snowflake_next()";
pub const JS53: &str = "snowflake_next_as('js53')";
pub const VALUE: &str = "range_next('c')";
