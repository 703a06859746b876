//! Writes a dump of a live process.

use std::path::Path;

use anyhow::{Context, Result};

use super::reader_link::ReaderLink;
use crate::runtime::clr::platform;
use crate::runtime::heap::model::Captured;
use crate::runtime::worker::Watcher;

/// Writes a dump to `path`, which is a new file or a folder. With no path, it goes into `default_folder`.
/// In a folder, the dump is named for the process and the time.
pub fn write_dump(
    pid: u32,
    path: Option<&Path>,
    default_folder: &Path,
    watcher: Watcher<'_>,
) -> Result<Captured> {
    capture(pid, path, default_folder, watcher)
        .with_context(|| format!("cannot dump process {pid}"))
}

fn capture(
    pid: u32,
    path: Option<&Path>,
    default_folder: &Path,
    watcher: Watcher<'_>,
) -> Result<Captured> {
    let process = platform::identify(pid)?;
    let time = chrono::Utc::now().format("%Y%m%d-%H%M%S%.3f");
    let name = format!("dotnet-{pid}-{time}.dmp");
    let file = match path {
        Some(folder) if folder.is_dir() => folder.join(name),
        Some(file) => file.to_owned(),
        None => default_folder.join(name),
    };
    ReaderLink::start()?.capture(process, std::path::absolute(file)?, watcher)
}
