//! The two pipes at which a recent runtime waits for its debugger. It prefers them to the semaphores, which
//! macOS 26 keeps apart for programs that different teams have signed.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::unix::names::Pipe;

const STARTED: u8 = 1;
const CONTINUE: u8 = 2;

/// The two pipes of a starting runtime. Dropping them lets the runtime go on.
pub struct Handshake {
    started: Fifo,
    proceed: Fifo,
}

/// A named pipe that we have made, and that is removed when this is dropped.
struct Fifo {
    file: File,
    path: PathBuf,
}

impl Fifo {
    /// Makes the pipe and opens it in both directions, so that neither side waits for the other to open it.
    fn new(path: PathBuf) -> io::Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the name is a C string.
        let code = unsafe { libc::mkfifo(name.as_ptr(), 0o600) };
        if code != 0 {
            return Err(io::Error::last_os_error());
        }
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(&path)?;
        Ok(Self { file, path })
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        let _it_may_be_gone = std::fs::remove_file(&self.path);
    }
}

impl Handshake {
    pub fn new(process: ProcessId, temporary_folder: &Path) -> io::Result<Self> {
        let create = |pipe: Pipe| Fifo::new(temporary_folder.join(pipe.name(process)));
        Ok(Self {
            proceed: create(Pipe::Proceed)?,
            started: create(Pipe::Started)?,
        })
    }

    /// Takes the runtime's word that it has started, and returns whether that word had come.
    pub fn poll_start(&self) -> bool {
        let mut event = [0];
        let count = (&self.started.file).read(&mut event);
        matches!(count, Ok(1)) && event == [STARTED]
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        let _it_may_not_have_come = self.proceed.file.write_all(&[CONTINUE]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_other_end_waits_until_it_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let handshake = Handshake::new(ProcessId { pid: 7, started: 8 }, folder.path()).unwrap();
        let mut proceed = File::open(folder.path().join("clr-debug-pipe-7-8-co")).unwrap();
        assert!(!handshake.poll_start());
        std::fs::write(folder.path().join("clr-debug-pipe-7-8-st"), [1]).unwrap();
        assert!(handshake.poll_start());
        drop(handshake);
        let mut event = [0];
        proceed.read_exact(&mut event).unwrap();
        assert_eq!((event, folder.path().read_dir().unwrap().count()), ([2], 0));
    }
}
