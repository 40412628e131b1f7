//! The background worker that talks to coordinators.

mod connections;
mod lifetime;
