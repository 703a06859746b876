//! What libproc and sysctl say of processes. None of it needs the right to debug.

use std::ffi::{OsStr, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::records::{self, Arguments, Region};
use crate::runtime::clr::platform::unix::names;
use crate::runtime::clr::platform::{
    NO_SUCH_PROCESS, Regions, shown_command_line, temporary_folder,
};
use crate::runtime::clr::{Files, ProcessId};
use crate::runtime::model::Process;

const DENIED: &str =
    "it belongs to another user. Run the server as the user who owns the process, or with sudo";
/// More than the kernel's limits on processes, on a process's arguments, and on its open files.
const MAX_PROCESSES: usize = 100_000;
const MAX_ARGUMENTS: usize = 1 << 20;
const MAX_FILES: usize = 10_240;
const PROC_PIDFDVNODEPATHINFO: c_int = 2;

/// `vnode_fdinfowithpath`.
#[repr(C)]
struct OpenFile {
    file: [u64; 3],
    node: libc::vnode_info_path,
}

/// # Safety
/// `T` must be the plain C struct of this flavour.
unsafe fn info<T>(pid: u32, flavour: c_int, argument: u64) -> io::Result<T> {
    let (mut record, size) = (
        std::mem::MaybeUninit::<T>::zeroed(),
        size_of::<T>() as c_int,
    );
    // SAFETY: the buffer has the stated size, and any bytes are a `T`.
    unsafe {
        let count = libc::proc_pidinfo(
            pid.cast_signed(),
            flavour,
            argument,
            record.as_mut_ptr().cast(),
            size,
        );
        if count == size {
            Ok(record.assume_init())
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

/// A process that has ended and is not yet reaped is found too, for which the argument asks.
fn status(pid: u32) -> io::Result<libc::proc_bsdinfo> {
    // SAFETY: it is that flavour's struct.
    unsafe { info(pid, libc::PROC_PIDTBSDINFO, 1) }
}

/// What anyone may know.
fn summary(pid: u32) -> Option<libc::proc_bsdshortinfo> {
    // SAFETY: it is that flavour's struct.
    unsafe { info(pid, libc::PROC_PIDT_SHORTBSDINFO, 0) }.ok()
}

fn path(characters: &[c_char]) -> Option<PathBuf> {
    let bytes: Vec<u8> = characters
        .iter()
        .map(|each| each.cast_unsigned())
        .take_while(|&byte| byte != 0)
        .collect();
    (!bytes.is_empty()).then(|| OsStr::from_bytes(&bytes).into())
}

/// The runtime makes its names from the same whole seconds.
pub fn identify(pid: u32) -> Result<ProcessId> {
    let status = status(pid);
    ensure!(
        !status
            .as_ref()
            .is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied),
        DENIED
    );
    let status = status
        .ok()
        .filter(|status| status.pbi_status != libc::SZOMB)
        .context(NO_SUCH_PROCESS)?;
    Ok(ProcessId {
        pid,
        started: status.pbi_start_tvsec,
    })
}

/// Whether the id is still that process's, even if it has ended.
pub fn has_id(process: ProcessId) -> bool {
    status(process.pid).is_ok_and(|status| status.pbi_start_tvsec == process.started)
}

pub fn is_stopped(pid: u32) -> bool {
    summary(pid).is_some_and(|summary| summary.pbsi_status == libc::SSTOP)
}

pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    summary(pid)
        .filter(|_| pid != 0)
        .map(|summary| (summary.pbsi_ppid, summary.pbsi_pgid))
}

pub fn process_ids() -> Vec<u32> {
    let mut ids = vec![0_u32; MAX_PROCESSES];
    // SAFETY: the buffer has the stated size.
    let count =
        unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size_of_val(&ids[..]) as c_int) };
    ids.truncate(count.max(0) as usize);
    ids.sort_unstable();
    ids
}

pub fn executable(pid: u32) -> io::Result<PathBuf> {
    let mut buffer = [0; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer has the stated size.
    unsafe {
        libc::proc_pidpath(
            pid.cast_signed(),
            buffer.as_mut_ptr().cast(),
            buffer.len() as u32,
        )
    };
    path(&buffer).ok_or_else(io::Error::last_os_error)
}

pub fn working_folder(pid: u32) -> Option<PathBuf> {
    // SAFETY: it is that flavour's struct.
    let folders: libc::proc_vnodepathinfo =
        unsafe { info(pid, libc::PROC_PIDVNODEPATHINFO, 0) }.ok()?;
    path(folders.pvi_cdir.vip_path.as_flattened())
}

fn arguments(pid: u32) -> Arguments {
    let (mut name, mut bytes) = (
        [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()],
        vec![0_u8; MAX_ARGUMENTS],
    );
    let mut len = bytes.len();
    // SAFETY: both buffers have the stated sizes.
    let code = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            bytes.as_mut_ptr().cast(),
            &raw mut len,
            std::ptr::null_mut(),
            0,
        )
    };
    bytes
        .get(..len)
        .filter(|_| code == 0)
        .and_then(Arguments::parse)
        .unwrap_or_default()
}

pub fn command_line(pid: u32) -> String {
    arguments(pid).words.join(" ")
}

/// A variable of the environment with which a process started.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    arguments(pid).variable(name)
}

pub fn describe(pid: u32) -> Option<Process> {
    let summary = summary(pid)?;
    let has_runtime = |process| {
        let folder = temporary_folder(pid);
        [names::socket(process), names::pipe(process, "in")]
            .iter()
            .any(|name| folder.join(name).exists())
    };
    Some(Process {
        pid,
        parent_pid: summary.pbsi_ppid,
        name: path(&summary.pbsi_comm)?.display().to_string(),
        is_dot_net: identify(pid).is_ok_and(has_runtime),
        command_line: shown_command_line(pid),
    })
}

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    // Each is a descriptor and its type.
    let mut listed = vec![[0; 2]; MAX_FILES];
    let room = size_of_val::<[[c_int; 2]]>(&listed) as c_int;
    // SAFETY: the buffer has the stated size.
    let len = unsafe {
        libc::proc_pidinfo(
            pid.cast_signed(),
            libc::PROC_PIDLISTFDS,
            0,
            listed.as_mut_ptr().cast(),
            room,
        )
    };
    listed.truncate((len.max(0) / libc::PROC_PIDLISTFD_SIZE) as usize);
    let path_of = |[descriptor, _]: [c_int; 2]| {
        // SAFETY: the struct is plain data, and the buffer has the stated size.
        let file = unsafe {
            let (mut file, size): (OpenFile, _) =
                (std::mem::zeroed(), size_of::<OpenFile>() as c_int);
            libc::proc_pidfdinfo(
                pid.cast_signed(),
                descriptor,
                PROC_PIDFDVNODEPATHINFO,
                (&raw mut file).cast(),
                size,
            );
            file
        };
        path(file.node.vip_path.as_flattened())
    };
    listed
        .into_iter()
        .filter(|[_, kind]| *kind == libc::PROX_FDTYPE_VNODE)
        .filter_map(path_of)
        .collect()
}

/// Lowest first.
fn map(pid: u32) -> Result<Vec<Region>> {
    let from = |address: u64| {
        // SAFETY: it is that flavour's struct.
        let found: libc::proc_regionwithpathinfo =
            unsafe { info(pid, libc::PROC_PIDREGIONPATHINFO, address) }.ok()?;
        let region = found.prp_prinfo;
        Some(Region {
            memory: region.pri_address
                ..region
                    .pri_address
                    .checked_add(region.pri_size)
                    .filter(|&end| end > address)?,
            protection: region.pri_protection,
            offset: region.pri_offset,
            touched: region
                .pri_pages_resident
                .saturating_add(region.pri_pages_swapped_out),
            path: path(found.prp_vip.vip_path.as_flattened()),
        })
    };
    Ok(
        std::iter::successors(Some(from(0).context(DENIED)?), |last| from(last.memory.end))
            .collect(),
    )
}

pub fn modules(pid: u32) -> Result<Vec<(u64, PathBuf)>> {
    map(pid).map(records::modules)
}

pub fn regions(pid: u32, _: &Files) -> Result<Regions> {
    map(pid).map(records::for_copy)
}

/// All that the machine has, since macOS compresses and swaps to make room.
pub fn available_memory() -> Option<u64> {
    // SAFETY: the call takes no pointer.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE]
        .map(|name| u64::try_from(unsafe { libc::sysconf(name) }));
    pages.ok()?.checked_mul(size.ok()?)
}
