//! The install and update scripts, and what they make.

mod clean_ups;
mod files;
mod installing;
mod privileges;
mod signatures;
mod surface;
