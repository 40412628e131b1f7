//! A stretch of network in front of a server, which can be slow, silent or cut.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use tempfile::TempDir;

use crate::{Installation, Server, sleep_ms};

const SOCKET: &str = ".s.PGSQL.5432";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Adds this many milliseconds to each exchange.
    Delay(u64),
    /// Accepts connections, and passes nothing on.
    Silent,
    /// Lets an exchange of idgen's reach the server, and closes the connection instead of replying.
    LoseReplies,
    /// Closes every connection.
    Cut,
}

pub struct Proxy {
    folder: TempDir,
    mode: Arc<Mutex<Mode>>,
}

impl Proxy {
    pub fn to(server: &Server) -> Self {
        let proxy = Self {
            folder: Installation::scratch(),
            mode: Arc::new(Mutex::new(Mode::Delay(0))),
        };
        let (socket, target) = (
            proxy.folder.path().join(SOCKET),
            Path::new(server.host()).join(SOCKET),
        );
        let listener = UnixListener::bind(&socket).unwrap();
        std::fs::set_permissions(socket, std::fs::Permissions::from_mode(0o777)).unwrap();
        let mode = Arc::downgrade(&proxy.mode);
        std::thread::spawn(move || {
            for client in listener
                .incoming()
                .flatten()
                .take_while(|_| mode.strong_count() > 0)
            {
                let Ok(server) = UnixStream::connect(&target) else {
                    continue;
                };
                for (from, to, is_reply) in [(&client, &server, false), (&server, &client, true)] {
                    let (from, to, mode) = (
                        from.try_clone().unwrap(),
                        to.try_clone().unwrap(),
                        mode.clone(),
                    );
                    std::thread::spawn(move || pump(from, to, is_reply, &mode));
                }
            }
        });
        proxy
    }

    pub fn host(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    pub fn set(&self, mode: Mode) {
        *self.mode.lock().unwrap() = mode;
    }
}

fn pump(mut from: UnixStream, mut to: UnixStream, is_reply: bool, mode: &Weak<Mutex<Mode>>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(len @ 1..) = from.read(&mut buffer) {
        let bytes = &buffer[..len];
        match mode
            .upgrade()
            .map_or(Mode::Cut, |mode| *mode.lock().unwrap())
        {
            Mode::Cut => break,
            Mode::Silent => continue,
            Mode::LoseReplies
                if is_reply && bytes.windows(8).any(|window| window == b"\"answer\"") =>
            {
                break;
            }
            Mode::Delay(ms) if !is_reply => sleep_ms(ms),
            Mode::Delay(_) | Mode::LoseReplies => {}
        }
        if to.write_all(bytes).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Both).ok();
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // Wakes the listener, which then finds the mode gone.
        self.mode = Arc::new(Mutex::new(Mode::Cut));
        UnixStream::connect(self.folder.path().join(SOCKET)).ok();
    }
}
