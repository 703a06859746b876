//! A hidden folder for a dump that is being written, or for the files of the compiler.
//!
//! A dump holds the process's secrets, and its writer is another process, which goes on when we are killed.
//! So a small process of our own, the sweeper, removes the folder as soon as we are gone. A writer that has
//! opened its file then writes to one with no name, and a writer that has not cannot create it.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{on_termination, own_group, own_program};
use crate::runtime::helper_commands::SWEEPER_COMMAND;

/// Windows cannot remove a file that is being written, so the sweeper keeps trying for this long.
const SWEEP_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const SWEEP_INTERVAL: Duration = Duration::from_millis(100);

/// A folder for one job. It is removed when this is dropped, or when our process ends in any way.
pub struct Scratch {
    folder: PathBuf,
    sweeper: Child,
}

impl Scratch {
    /// Makes the folder inside `parent`. Only our own user can enter it.
    pub fn new_in(parent: &Path) -> Result<Self> {
        let created = tempfile::Builder::new()
            .prefix(".mcp-discover-")
            .disable_cleanup(true)
            .make_in(parent, Self::create)
            .with_context(|| format!("cannot write in {}", parent.display()))?;
        Ok(created.into_file())
    }

    /// Makes the folder, which must not exist yet, and starts its sweeper.
    fn create(folder: &Path) -> io::Result<Self> {
        let mut command = Command::new(own_program()?);
        command
            .arg(SWEEPER_COMMAND)
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(false).create(folder)?;
        match own_group(&mut command).spawn() {
            Ok(sweeper) => Ok(Self {
                folder: folder.to_owned(),
                sweeper,
            }),
            Err(cause) => {
                let _the_first_failure_is_reported = std::fs::remove_dir(folder);
                Err(cause)
            }
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The path for the dump. No file is there yet.
    pub fn file(&self) -> PathBuf {
        self.folder.join("unfinished.dmp")
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // If this fails, the sweeper goes on trying.
        if std::fs::remove_dir_all(&self.folder).is_ok() {
            let _it_may_have_ended = self.sweeper.kill();
            let _nothing_is_left_to_do = self.sweeper.wait();
        }
    }
}

/// The sweeper's main function. It waits until its input closes, and then removes the folder.
pub fn sweep(folder: &Path) -> Result<()> {
    // A signal that ends the owner must not end the sweeper too.
    on_termination(|| {});
    let _any_outcome_means_that_the_owner_is_gone = io::stdin().read(&mut [0]);
    let started = Instant::now();
    loop {
        let removed = std::fs::remove_dir_all(folder);
        if removed.is_ok() || !folder.exists() || started.elapsed() >= SWEEP_TIMEOUT {
            return Ok(());
        }
        std::thread::sleep(SWEEP_INTERVAL);
    }
}
