//! The socket at which a worker that cannot detach yet waits for a later attach to take it over.

use std::fs::Permissions;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use super::transport::temporary_folder;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::types::Duplex;

/// An offer to be taken over, which is good for one connection. Dropping it removes the socket.
pub struct Handover(ProcessId);

/// The path of the socket, which lies beside the runtime's own. Its name has our version, since the messages may change between versions.
fn path_in(temporary_folder: &Path, process: ProcessId) -> PathBuf {
    temporary_folder.join(format!(
        "mcp-discover-{}-{}-{}",
        env!("CARGO_PKG_VERSION"),
        process.pid,
        process.started
    ))
}

impl Handover {
    /// Creates the socket, and calls `serve` on another thread when a server connects.
    /// The caller is a worker, whose temporary folder is its target's.
    pub fn offer(
        process: ProcessId,
        serve: impl FnOnce(Duplex) + Send + 'static,
    ) -> io::Result<Self> {
        // The socket gets its name only when nobody else may connect to it.
        let private = tempfile::Builder::new()
            .prefix(".")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let unnamed = private.path().join("socket");
        let listener = UnixListener::bind(&unnamed)?;
        std::fs::set_permissions(&unnamed, Permissions::from_mode(0o600))?;
        std::fs::rename(&unnamed, path_in(&std::env::temp_dir(), process))?;
        std::thread::spawn(move || {
            let connection = listener.accept().and_then(|(stream, _)| duplex(stream));
            drop(listener);
            if let Ok(connection) = connection {
                serve(connection);
            }
        });
        Ok(Self(process))
    }

    /// Removes the calling worker's socket, if it has one.
    pub fn remove(process: ProcessId) {
        let _most_often_there_is_none =
            std::fs::remove_file(path_in(&std::env::temp_dir(), process));
    }

    /// Connects a server to the waiting worker of a process, if there is such a worker and it runs as our user.
    pub fn accept(process: ProcessId) -> Option<Duplex> {
        let path = path_in(&temporary_folder(process.pid), process);
        let owner = path.symlink_metadata().ok()?.uid();
        if owner != rustix::process::geteuid().as_raw() {
            return None;
        }
        UnixStream::connect(path).and_then(duplex).ok()
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        Self::remove(self.0);
    }
}

fn duplex(stream: UnixStream) -> io::Result<Duplex> {
    Ok(Duplex {
        reader: Box::new(stream.try_clone()?),
        writer: Box::new(WriteHalf(stream)),
    })
}

/// The sending direction of a socket, which is closed when this is dropped.
struct WriteHalf(UnixStream);

impl Write for WriteHalf {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Drop for WriteHalf {
    fn drop(&mut self) {
        let _the_other_end_may_be_gone = self.0.shutdown(Shutdown::Write);
    }
}
