//! One port on two loopback addresses: 127.0.0.1 is silent, and 127.0.0.2 leads to a server.

use std::io::copy;
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::path::Path;

use crate::Server;

pub struct TwoAddresses {
    /// The kernel completes connections to it, and nobody ever reads them.
    silent: TcpListener,
}

impl TwoAddresses {
    pub fn to(server: &Server) -> Self {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = silent.local_addr().unwrap().port();
        let live = TcpListener::bind(("127.0.0.2", port)).unwrap();
        let target = Path::new(server.host()).join(".s.PGSQL.5432");
        std::thread::spawn(move || {
            for client in live.incoming().flatten() {
                let Ok(server) = UnixStream::connect(&target) else {
                    return;
                };
                std::thread::spawn(move || {
                    std::thread::scope(|scope| {
                        scope.spawn(|| {
                            _ = copy(&mut &client, &mut &server);
                            _ = server.shutdown(Shutdown::Both);
                        });
                        _ = copy(&mut &server, &mut &client);
                        _ = client.shutdown(Shutdown::Both);
                    });
                });
            }
        });
        Self { silent }
    }

    pub fn port(&self) -> u16 {
        self.silent.local_addr().unwrap().port()
    }
}
