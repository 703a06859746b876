//! Holds a process's threads still with ptrace, and reads its memory. If we die, the kernel lets them go.

use std::collections::HashMap;
use std::io;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use super::procfs::{self, Stat};
use crate::runtime::clr::{Context, Memory};

struct Live(u32);

impl Memory for Live {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let local = libc::iovec {
            iov_base: to.as_mut_ptr().cast(),
            iov_len: to.len(),
        };
        let remote = libc::iovec {
            iov_base: address as *mut libc::c_void,
            iov_len: to.len(),
        };
        // SAFETY: the local buffer has the stated length, and the other address is not of this process.
        unsafe { libc::process_vm_readv(self.0.cast_signed(), &local, 1, &remote, 1, 0) }
            .max(0)
            .cast_unsigned()
    }
}

/// The process runs on when this is dropped, which only the thread that made it can do.
pub struct Frozen {
    held: Vec<u32>,
    pub memory: Arc<dyn Memory>,
    pub threads: HashMap<u32, Context>,
    on_one_thread: PhantomData<*const ()>,
}

macro_rules! ptrace {
    ($request:ident, $thread:expr, $data:expr) => {
        // SAFETY: these requests take no pointer.
        unsafe { libc::ptrace(libc::$request, $thread, null_mut::<()>(), $data as usize) }
    };
}

impl Frozen {
    /// Fails with `PermissionDenied` only where ptrace is not allowed. The caller must have its turn.
    pub fn new(pid: u32) -> io::Result<Self> {
        let mut frozen = Self {
            held: Vec::new(),
            memory: Arc::new(Live(pid)),
            threads: HashMap::new(),
            on_one_thread: PhantomData,
        };
        let folder = procfs::folder(pid).join("task");
        // Threads that are not yet held may start others.
        loop {
            let known = frozen.held.len();
            for thread in procfs::numbered(&folder) {
                if frozen.held.contains(&thread) {
                    continue;
                }
                if ptrace!(PTRACE_SEIZE, thread, 0) == 0 {
                    ptrace!(PTRACE_INTERRUPT, thread, 0);
                    frozen.held.push(thread);
                    continue;
                }
                let cause = io::Error::last_os_error();
                if Stat::of(folder.join(thread.to_string())).is_some_and(|stat| !stat.has_ended()) {
                    frozen.held[known..]
                        .iter()
                        .for_each(|&thread| _ = wait_for_stop(thread));
                    return Err(match procfs::tracer(thread) {
                        Some(tracer) => io::Error::other(format!(
                            "process {tracer} is tracing it. Detach that native debugger first"
                        )),
                        None => cause,
                    });
                }
            }
            if frozen.held.len() == known {
                return if known == 0 {
                    Err(io::Error::other("it has ended"))
                } else {
                    Ok(frozen)
                };
            }
            frozen.threads.extend(
                frozen.held[known..]
                    .iter()
                    .filter_map(|&thread| Some((thread, wait_for_stop(thread)?))),
            );
        }
    }
}

fn wait_for_stop(thread: u32) -> Option<Context> {
    let (mut status, mut registers) = (0, [0_u64; 64]);
    // SAFETY: the pointer is to a local.
    while unsafe { libc::waitpid(thread.cast_signed(), &raw mut status, libc::__WALL) } > 0
        && libc::WIFSTOPPED(status)
        && status >> 16 == 0
    {
        // A signal that was on its way must arrive, or the runtime can lose a request to suspend.
        ptrace!(PTRACE_INTERRUPT, thread, 0);
        ptrace!(PTRACE_CONT, thread, libc::WSTOPSIG(status));
    }
    let mut buffer = libc::iovec {
        iov_base: registers.as_mut_ptr().cast(),
        iov_len: size_of_val(&registers),
    };
    // SAFETY: the buffer has the stated length.
    let code = unsafe {
        libc::ptrace(
            libc::PTRACE_GETREGSET,
            thread,
            libc::NT_PRSTATUS as usize,
            &raw mut buffer,
        )
    };
    Context::from_linux(&registers).filter(|_| code == 0)
}

impl Drop for Frozen {
    fn drop(&mut self) {
        for &thread in &self.held {
            ptrace!(PTRACE_DETACH, thread, 0);
        }
    }
}
