//! The two pipes at which a recent runtime waits for its debugger. It prefers them to the semaphores, which
//! macOS 26 keeps apart for programs that different teams have signed.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::unix::names;

const STARTED: u8 = 1;
const CONTINUE: u8 = 2;

/// Dropping it lets the runtime go on.
pub struct Handshake {
    started: Pipe,
    proceed: Pipe,
}

struct Pipe(File, PathBuf);

impl Pipe {
    /// Open both ways, so that neither side waits for the other to open it.
    fn new(path: PathBuf) -> io::Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the name is a C string.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(
            File::options()
                .read(true)
                .write(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(&path)?,
            path,
        ))
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let _it_may_be_gone = std::fs::remove_file(&self.1);
    }
}

impl Handshake {
    pub fn new(process: ProcessId, temporary_folder: &Path) -> io::Result<Self> {
        let pipe = |purpose| Pipe::new(temporary_folder.join(names::pipe(process, purpose)));
        Ok(Self {
            proceed: pipe("co")?,
            started: pipe("st")?,
        })
    }

    pub fn has_started(&self) -> bool {
        let mut event = [0];
        (&self.started.0)
            .read(&mut event)
            .is_ok_and(|count| count == 1 && event == [STARTED])
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        let _it_may_not_have_come = self.proceed.0.write_all(&[CONTINUE]);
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
        assert!(!handshake.has_started());
        std::fs::write(folder.path().join("clr-debug-pipe-7-8-st"), [1]).unwrap();
        assert!(handshake.has_started());
        drop(handshake);
        let mut event = [0];
        proceed.read_exact(&mut event).unwrap();
        assert_eq!((event, folder.path().read_dir().unwrap().count()), ([2], 0));
    }
}
