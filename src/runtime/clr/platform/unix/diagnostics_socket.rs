//! Connects to the socket at which a runtime takes the commands of the diagnostics protocol.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;

use anyhow::{Result, bail, ensure};

use super::names;
use super::transport::temporary_folder;
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::{check_same_pids, is_stopped};

pub fn connect_diagnostics(process: ProcessId) -> Result<UnixStream> {
    check_same_pids(process.pid)?;
    ensure!(
        !is_stopped(process.pid),
        "it is stopped by a signal or a native debugger"
    );
    let socket = temporary_folder(process.pid).join(names::socket(process));
    match UnixStream::connect(&socket) {
        Ok(stream) => Ok(stream),
        Err(cause) if cause.kind() == ErrorKind::NotFound => bail!(
            "it has no diagnostics socket {}. So it is no .NET process, or it has diagnostics off, or another user's \
             temporary folder holds its socket",
            socket.display()
        ),
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            bail!("its diagnostics socket belongs to another user. Run as that user")
        }
        Err(cause) => bail!(
            "its diagnostics socket {} does not answer: {cause}",
            socket.display()
        ),
    }
}
