//! Holds a process's threads still through its task port, and reads its memory. If we die, the kernel lets them go.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use mach2::mach_port::mach_port_deallocate;
use mach2::port::mach_port_t;
use mach2::task::{task_resume2, task_suspend2, task_threads};
use mach2::thread_act::thread_get_state;
use mach2::traps::{mach_task_self, task_for_pid};
use mach2::vm::{mach_vm_deallocate, mach_vm_read_overwrite};

use crate::runtime::clr::memory::read_leading;
use crate::runtime::clr::{Context, Memory};

/// `ARM_THREAD_STATE64` or `x86_THREAD_STATE64`, and its size in halves of words.
const STATE: (i32, u32) = if cfg!(target_arch = "aarch64") {
    (6, 68)
} else {
    (4, 42)
};

struct Port(mach_port_t);

impl Drop for Port {
    fn drop(&mut self) {
        // SAFETY: the right is ours, and is not used again.
        unsafe { mach_port_deallocate(mach_task_self(), self.0) };
    }
}

impl Memory for Port {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        let whole = |address: u64, to: &mut [u8]| {
            // SAFETY: the buffer has the stated length.
            unsafe {
                mach_vm_read_overwrite(
                    self.0,
                    address,
                    to.len() as u64,
                    to.as_mut_ptr() as u64,
                    &mut 0,
                ) == 0
            }
        };
        read_leading(address, to, whole)
    }
}

/// The process runs on when this is dropped.
pub struct Frozen {
    suspension: mach_port_t,
    pub memory: Arc<dyn Memory>,
    pub threads: HashMap<u32, Context>,
}

impl Frozen {
    /// Fails with `PermissionDenied` unless we are root or are signed as a debugger, and the target allows it.
    pub fn new(pid: u32) -> io::Result<Self> {
        let (mut task, mut suspension, mut list, mut count) = (0, 0, std::ptr::null_mut(), 0);
        // SAFETY: the pointer is to a local.
        if unsafe { task_for_pid(mach_task_self(), pid.cast_signed(), &raw mut task) } != 0 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let memory = Arc::new(Port(task));
        // SAFETY: the pointer is to a local.
        if unsafe { task_suspend2(task, &raw mut suspension) } != 0 {
            return Err(io::Error::other("it has ended"));
        }
        let mut frozen = Self {
            suspension,
            memory,
            threads: HashMap::new(),
        };
        // SAFETY: the kernel gives a list of `count` rights, and both are ours to free.
        unsafe {
            if task_threads(task, &raw mut list, &raw mut count) == 0 && !list.is_null() {
                let threads = std::slice::from_raw_parts(list, count as usize);
                frozen.threads.extend(
                    threads
                        .iter()
                        .filter_map(|&thread| registers(&Port(thread))),
                );
                mach_vm_deallocate(mach_task_self(), list as u64, size_of_val(threads) as u64);
            }
        }
        Ok(frozen)
    }
}

/// With the id by which the runtime knows the thread.
fn registers(thread: &Port) -> Option<(u32, Context)> {
    let (mut identity, mut identity_len) = ([0_u64; 3], libc::THREAD_IDENTIFIER_INFO_COUNT);
    let (mut state, mut state_len) = ([0_u64; 34], STATE.1);
    // SAFETY: each buffer has room for the stated number of 32-bit values.
    let codes = unsafe {
        [
            libc::thread_info(
                thread.0,
                libc::THREAD_IDENTIFIER_INFO as u32,
                identity.as_mut_ptr().cast(),
                &raw mut identity_len,
            ),
            thread_get_state(
                thread.0,
                STATE.0,
                state.as_mut_ptr().cast(),
                &raw mut state_len,
            ),
        ]
    };
    Some((
        identity[0] as u32,
        Context::from_mach(&state).filter(|_| codes == [0, 0])?,
    ))
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // SAFETY: the token is from `task_suspend2`, and is not used again.
        unsafe { task_resume2(self.suspension) };
    }
}
