//! The install and update scripts, and what they make.

mod clean_ups;
mod files;
pub mod installing;
mod privileges;
pub mod signatures;
mod surface;
