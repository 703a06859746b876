//! A process's files as we can reach them. In a pod, each container has a root folder of its own.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::procfs;
use crate::runtime::clr::Files;
use crate::runtime::clr::platform::types::LoadedFile;

/// The target of one of the links in a process's folder in `/proc`, if we may read it.
fn link(pid: u32, name: &str) -> Option<PathBuf> {
    fs::read_link(procfs::folder(pid).join(name)).ok()
}

/// The path by which we reach a process's root folder, unless that folder is our own root.
fn root_of(pid: u32) -> Option<PathBuf> {
    let own_pid = std::process::id();
    let mount_namespace = link(pid, "ns/mnt")?;
    let is_ours = Some(mount_namespace) == link(own_pid, "ns/mnt")
        && link(pid, "root") == link(own_pid, "root");
    (!is_ours).then(|| procfs::folder(pid).join("root"))
}

/// Where we find the files that a process names.
pub fn files_of(pid: u32) -> Files {
    Files {
        root: root_of(pid),
        ..Files::default()
    }
}

/// Fails if a process is in another pid namespace. The runtime names its pipes by the pid that it knows itself by.
pub fn check_same_pids(pid: u32) -> Result<()> {
    let theirs = link(pid, "ns/pid");
    ensure!(
        theirs.is_none() || theirs == link(std::process::id(), "ns/pid"),
        "it is in a container with process ids of its own. Run the server where it shares them: in its pod with \
         shareProcessNamespace, or with docker run --pid=container:NAME"
    );
    Ok(())
}

/// Fails unless a process uses the same kind of C library as we do, since we load its runtime's libraries.
pub fn check_libraries(modules: &[LoadedFile]) -> Result<()> {
    let is_musl = modules.iter().any(|module| {
        module
            .path
            .file_name()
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
