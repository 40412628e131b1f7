//! What can be shown in SQL on one running server. These run on every supported version.
//! With `UPDATE_EXPECTED=1`, the files that hold expected output are written instead of compared.

mod arguments;
mod docs;
mod editions;
mod links;
mod plan;
mod portable;
mod reading;
mod recipes;
mod regress;
mod releases;
mod scripts;
mod set_shard;
mod support;
mod untracked;

use support::{assert_same_text, files, in_repository, is_updating, read};
