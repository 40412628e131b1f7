//! The portable edition by itself. `make test-portable` runs these on any version, with no build.

mod calls;
mod guards;
mod number;
pub mod scripts;

use harness::{Db, Edition, Server};

fn portable() -> (Server, Db) {
    let server = Edition::Portable.start(Server::builder());
    let owner = server.owner();
    (server, owner)
}
