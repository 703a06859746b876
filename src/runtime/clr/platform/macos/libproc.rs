//! What libproc and sysctl say of processes. None of it needs the right to debug.

use std::ffi::{OsStr, c_char, c_int};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::records::{self, Arguments, Region};
use crate::runtime::clr::platform::types::{LoadedFile, Regions};
use crate::runtime::clr::{Files, ProcessId};
use crate::runtime::problem::Problem;

const DENIED: &str =
    "it belongs to another user. Run the server as the user who owns the process, or with sudo";
/// These are more than the kernel's limits on processes, on a process's arguments, and on its open files.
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

/// Asks `proc_pidinfo` for one record.
///
/// # Safety
/// `T` must be the plain C struct of this flavour.
unsafe fn info<T>(pid: u32, flavour: c_int, argument: u64) -> io::Result<T> {
    let mut record = std::mem::MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as c_int;
    // SAFETY: the buffer has the stated size.
    let count = unsafe {
        libc::proc_pidinfo(
            pid.cast_signed(),
            flavour,
            argument,
            record.as_mut_ptr().cast(),
            size,
        )
    };
    if count != size {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: as the caller promises, any bytes are a `T`.
    Ok(unsafe { record.assume_init() })
}

/// The full record of a process, which only its own user may read. A process that is not yet reaped is found too.
fn full_info(pid: u32) -> io::Result<libc::proc_bsdinfo> {
    const WITH_ZOMBIES: u64 = 1;
    // SAFETY: the result is that flavour's struct.
    unsafe { info(pid, libc::PROC_PIDTBSDINFO, WITH_ZOMBIES) }
}

/// The short record of a process, which anyone may read.
fn short_info(pid: u32) -> Option<libc::proc_bsdshortinfo> {
    // SAFETY: the result is that flavour's struct.
    unsafe { info(pid, libc::PROC_PIDT_SHORTBSDINFO, 0) }.ok()
}

/// Converts a buffer that holds a C string to a path. An empty string gives `None`.
fn path(characters: &[c_char]) -> Option<PathBuf> {
    let bytes: Vec<u8> = characters
        .iter()
        .map(|each| each.cast_unsigned())
        .take_while(|&byte| byte != 0)
        .collect();
    (!bytes.is_empty()).then(|| OsStr::from_bytes(&bytes).into())
}

/// Identifies the process that has this pid now. The start time is in whole seconds, as in the runtime's names.
pub fn identify(pid: u32) -> Result<ProcessId> {
    match full_info(pid) {
        Ok(info) if info.pbi_status != libc::SZOMB => Ok(ProcessId {
            pid,
            started: info.pbi_start_tvsec,
        }),
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => bail!(DENIED),
        Ok(_) | Err(_) => bail!(Problem::NoSuchProcess),
    }
}

/// Whether the pid is still that process's, even if the process has ended.
pub fn has_id(process: ProcessId) -> bool {
    full_info(process.pid).is_ok_and(|info| info.pbi_start_tvsec == process.started)
}

/// Whether a signal or a native debugger has stopped the process.
pub fn is_stopped(pid: u32) -> bool {
    short_info(pid).is_some_and(|info| info.pbsi_status == libc::SSTOP)
}

/// The pid of a process's parent, and the id of its process group. The kernel, whose pid is 0, has neither.
pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    if pid == 0 {
        return None;
    }
    let info = short_info(pid)?;
    Some((info.pbsi_ppid, info.pbsi_pgid))
}

/// The name of a process, and the pid of its parent.
pub fn name_and_parent(pid: u32) -> Option<(String, u32)> {
    let info = short_info(pid)?;
    let name = path(&info.pbsi_comm)?.display().to_string();
    Some((name, info.pbsi_ppid))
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
    // SAFETY: the result is that flavour's struct.
    let folders: libc::proc_vnodepathinfo =
        unsafe { info(pid, libc::PROC_PIDVNODEPATHINFO, 0) }.ok()?;
    path(folders.pvi_cdir.vip_path.as_flattened())
}

/// The arguments and the environment of a process. Both are empty if they cannot be read.
fn arguments(pid: u32) -> Arguments {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    let mut bytes = vec![0_u8; MAX_ARGUMENTS];
    let mut len = bytes.len();
    // SAFETY: both buffers have the stated sizes.
    let code = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            name.len() as u32,
            bytes.as_mut_ptr().cast(),
            &raw mut len,
            std::ptr::null_mut(),
            0,
        )
    };
    if code != 0 {
        return Arguments::default();
    }
    bytes
        .get(..len)
        .and_then(Arguments::parse)
        .unwrap_or_default()
}

/// A process's arguments, with spaces between.
pub fn command_line(pid: u32) -> String {
    arguments(pid).words.join(" ")
}

/// A variable of the environment with which a process started.
pub fn environment_variable(pid: u32, name: &str) -> Option<String> {
    arguments(pid).variable(name)
}

/// `proc_fdinfo`.
#[repr(C)]
#[derive(Clone, Default)]
struct Descriptor {
    number: c_int,
    kind: c_int,
}

/// The paths of the files that a process has open.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let mut descriptors = vec![Descriptor::default(); MAX_FILES];
    let room = size_of_val(&descriptors[..]) as c_int;
    // SAFETY: the buffer has the stated size.
    let len = unsafe {
        libc::proc_pidinfo(
            pid.cast_signed(),
            libc::PROC_PIDLISTFDS,
            0,
            descriptors.as_mut_ptr().cast(),
            room,
        )
    };
    descriptors.truncate(len.max(0) as usize / size_of::<Descriptor>());
    descriptors
        .into_iter()
        .filter(|descriptor| descriptor.kind == libc::PROX_FDTYPE_VNODE)
        .filter_map(|descriptor| path_of_descriptor(pid, descriptor.number))
        .collect()
}

fn path_of_descriptor(pid: u32, descriptor: c_int) -> Option<PathBuf> {
    // SAFETY: the struct is plain data, and the buffer has the stated size.
    let file = unsafe {
        let mut file: OpenFile = std::mem::zeroed();
        libc::proc_pidfdinfo(
            pid.cast_signed(),
            descriptor,
            PROC_PIDFDVNODEPATHINFO,
            (&raw mut file).cast(),
            size_of::<OpenFile>() as c_int,
        );
        file
    };
    path(file.node.vip_path.as_flattened())
}

/// The region of a process's memory that holds an address, or else the next region.
fn region_from(pid: u32, address: u64) -> Option<Region> {
    // SAFETY: the result is that flavour's struct.
    let found: libc::proc_regionwithpathinfo =
        unsafe { info(pid, libc::PROC_PIDREGIONPATHINFO, address) }.ok()?;
    let region = found.prp_prinfo;
    let end = region.pri_address.checked_add(region.pri_size)?;
    if end <= address {
        return None;
    }
    Some(Region {
        memory: region.pri_address..end,
        protection: region.pri_protection,
        offset: region.pri_offset,
        touched: region
            .pri_pages_resident
            .saturating_add(region.pri_pages_swapped_out),
        path: path(found.prp_vip.vip_path.as_flattened()),
    })
}

/// All regions of a process's memory, lowest address first.
fn memory_map(pid: u32) -> Result<Vec<Region>> {
    let first = region_from(pid, 0).context(DENIED)?;
    let all = std::iter::successors(Some(first), |last| region_from(pid, last.memory.end));
    Ok(all.collect())
}

/// The native programs and libraries that a process has loaded.
pub fn modules(pid: u32) -> Result<Vec<LoadedFile>> {
    memory_map(pid).map(records::modules)
}

/// Divides a process's memory into what a copy must store, and what it can read from the mapped files.
pub fn regions(pid: u32, _files: &Files) -> Result<Regions> {
    memory_map(pid).map(records::for_copy)
}

/// The bytes that we could still take. That is all that the machine has, since macOS compresses and swaps to make room.
pub fn available_memory() -> Option<u64> {
    // SAFETY: the call takes no pointer.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let page_size = rustix::param::page_size() as u64;
    u64::try_from(pages).ok()?.checked_mul(page_size)
}
