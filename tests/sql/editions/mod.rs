//! The two editions against each other.

mod generated_calls;
mod side_by_side;
