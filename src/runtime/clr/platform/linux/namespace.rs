//! A process's files as we can reach them. In a pod, each container has a root folder of its own.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::procfs;
use crate::runtime::clr::Files;

/// The way to its root, unless that is ours.
fn root_of(pid: u32) -> Option<PathBuf> {
    let view =
        |pid| ["ns/mnt", "root"].map(|link| fs::read_link(procfs::folder(pid).join(link)).ok());
    let theirs = view(pid);
    (theirs[0].is_some() && theirs != view(std::process::id()))
        .then(|| procfs::folder(pid).join("root"))
}

pub fn files_of(pid: u32) -> Files {
    Files {
        root: root_of(pid),
        ..Files::default()
    }
}

/// The runtime names its pipes by the id that it knows itself by.
pub fn check_same_pids(pid: u32) -> Result<()> {
    let space = |pid| fs::read_link(procfs::folder(pid).join("ns/pid")).ok();
    ensure!(
        space(pid).is_none_or(|theirs| Some(theirs) == space(std::process::id())),
        "it is in a container with process ids of its own. Run the server where it shares them: in its pod with \
         shareProcessNamespace, or with docker run --pid=container:NAME"
    );
    Ok(())
}

/// Its runtime's libraries are loaded into our process, so they must be for our C library.
pub fn check_libraries(modules: &[(u64, PathBuf)]) -> Result<()> {
    let is_musl = modules.iter().any(|(_, path)| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("ld-musl-"))
    });
    let (libc, platform, image) = if is_musl {
        ("musl", "linux-musl", "alpine")
    } else {
        ("glibc", "linux", "debian")
    };
    ensure!(
        is_musl == cfg!(target_env = "musl"),
        "it runs on {libc}, and this mcp-discover does not, so it cannot load that runtime's libraries. Use the build \
         for {platform}; as a sidecar, the image mcp-discover:{image} (deploy/Dockerfile, --target {image})"
    );
    Ok(())
}
