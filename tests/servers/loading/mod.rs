//! Settings and shared memory, however the library comes to be loaded.

mod invalid_settings;
mod parallel;
mod settings;
mod shared_memory;
