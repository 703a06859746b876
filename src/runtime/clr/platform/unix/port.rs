//! The socket at which starting runtimes wait, when `DOTNET_DiagnosticPorts` names it.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

pub type Connection = UnixStream;

/// A diagnostic port, which is a socket in our temporary folder.
pub struct Port {
    listener: UnixListener,
    pub address: PathBuf,
}

impl Port {
    /// Creates the socket. Anyone may connect, since a child that has changed its user would otherwise wait for ever.
    pub fn open() -> io::Result<Self> {
        let bind = |path: &std::path::Path| UnixListener::bind(path);
        let (listener, address) = tempfile::Builder::new()
            .prefix("mcp-discover-port-")
            .make(bind)?
            .keep()?;
        std::fs::set_permissions(&address, Permissions::from_mode(0o666))?;
        Ok(Self { listener, address })
    }

    /// Waits for the next runtime to connect.
    pub fn accept(&self) -> io::Result<Connection> {
        self.listener.accept().map(|(connection, _)| connection)
    }

    /// Removes the socket's file.
    pub fn remove(&self) {
        let _it_may_be_gone = std::fs::remove_file(&self.address);
    }
}
