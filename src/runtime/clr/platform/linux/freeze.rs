//! Stops a process's threads with ptrace, and reads its memory. If we die, the kernel lets them go.

use std::collections::HashMap;
use std::io;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use super::procfs::{self, Stat};
use super::thread_times::own_id;
use crate::runtime::clr::{Context, Memory};

/// The memory of a live process.
struct ProcessMemory {
    pid: u32,
}

impl Memory for ProcessMemory {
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
        let count =
            unsafe { libc::process_vm_readv(self.pid.cast_signed(), &local, 1, &remote, 1, 0) };
        usize::try_from(count).unwrap_or(0)
    }
}

/// A process whose threads are all stopped. It runs on when this is dropped.
pub struct Frozen {
    /// The threads that we trace.
    seized: Vec<u32>,
    pub memory: Arc<dyn Memory>,
    /// The registers of each thread, by the id by which the runtime knows the thread.
    pub threads: HashMap<u32, Context>,
    /// Only the thread that has seized the others can detach from them, so this type must not be `Send`.
    not_send: PhantomData<*const ()>,
}

/// Makes a ptrace request whose only argument is a number.
macro_rules! ptrace {
    ($request:ident, $thread:expr, $data:expr) => {
        // SAFETY: these requests take no pointer.
        unsafe { libc::ptrace(libc::$request, $thread, null_mut::<()>(), $data as usize) }
    };
}

impl Frozen {
    /// Stops a process. This fails with `PermissionDenied` only where ptrace is not allowed.
    /// The caller must hold the result of `wait_for_turn`.
    pub fn new(pid: u32) -> io::Result<Self> {
        let mut frozen = Self {
            seized: Vec::new(),
            memory: Arc::new(ProcessMemory { pid }),
            threads: HashMap::new(),
            not_send: PhantomData,
        };
        // Threads that are not yet stopped may start others, so this repeats until it finds no new thread.
        loop {
            let known = frozen.seized.len();
            let outcome = frozen.seize_new_threads(pid);
            // Even after a failure the threads must have stopped, or they could not be detached from.
            for &thread in &frozen.seized[known..] {
                wait_for_stop(thread);
                if let Some(registers) = read_registers(thread) {
                    frozen.threads.insert(own_id(thread), registers);
                }
            }
            outcome?;
            if frozen.seized.is_empty() {
                return Err(io::Error::other("it has ended"));
            }
            if frozen.seized.len() == known {
                return Ok(frozen);
            }
        }
    }

    /// Starts to trace each thread that we do not trace yet, and asks it to stop.
    fn seize_new_threads(&mut self, pid: u32) -> io::Result<()> {
        for thread in procfs::thread_ids(pid) {
            if self.seized.contains(&thread) {
                continue;
            }
            let code = ptrace!(PTRACE_SEIZE, thread, 0);
            if code == 0 {
                ptrace!(PTRACE_INTERRUPT, thread, 0);
                self.seized.push(thread);
                continue;
            }
            let cause = io::Error::last_os_error();
            let has_ended = Stat::of_thread(pid, thread).is_none_or(|stat| stat.has_ended());
            if has_ended {
                continue;
            }
            return Err(match procfs::tracer(thread) {
                Some(tracer) => io::Error::other(format!(
                    "process {tracer} is tracing it. Detach that native debugger first"
                )),
                None => cause,
            });
        }
        Ok(())
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        for &thread in &self.seized {
            ptrace!(PTRACE_DETACH, thread, 0);
        }
    }
}

/// Waits until a thread that has been asked to stop has stopped for that reason, or has ended.
fn wait_for_stop(thread: u32) {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a local.
        let waited = unsafe { libc::waitpid(thread.cast_signed(), &raw mut status, libc::__WALL) };
        let ptrace_event = status >> 16;
        let is_receiving_signal = waited > 0 && libc::WIFSTOPPED(status) && ptrace_event == 0;
        if !is_receiving_signal {
            return;
        }
        // A signal that was on its way must arrive, or the runtime can lose a request to suspend.
        ptrace!(PTRACE_INTERRUPT, thread, 0);
        ptrace!(PTRACE_CONT, thread, libc::WSTOPSIG(status));
    }
}

/// Reads the registers of a stopped thread. A thread that has ended has none.
fn read_registers(thread: u32) -> Option<Context> {
    let mut registers = [0_u64; 64];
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
    if code != 0 {
        return None;
    }
    Context::from_linux(&registers)
}
