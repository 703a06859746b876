//! Stops a process's threads through its task port, and reads its memory. If we die, the kernel lets them go.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use mach2::kern_return::KERN_SUCCESS;
use mach2::mach_port::mach_port_deallocate;
use mach2::port::mach_port_t;
use mach2::task::{task_resume2, task_suspend2, task_threads};
use mach2::thread_act::thread_get_state;
use mach2::traps::{mach_task_self, task_for_pid};
use mach2::vm::{mach_vm_deallocate, mach_vm_read_overwrite};

use crate::runtime::clr::memory::read_leading;
use crate::runtime::clr::{Context, Memory};

/// The flavour of a thread's general registers: `ARM_THREAD_STATE64` or `x86_THREAD_STATE64`.
const STATE_FLAVOUR: i32 = if cfg!(target_arch = "aarch64") { 6 } else { 4 };
/// The size of that state, in 32-bit values.
const STATE_COUNT: u32 = if cfg!(target_arch = "aarch64") {
    68
} else {
    42
};

/// Our right to the Mach port of a task or a thread, which is given up when this is dropped.
struct Port(mach_port_t);

impl Drop for Port {
    fn drop(&mut self) {
        // SAFETY: the right is ours, and is not used again.
        unsafe { mach_port_deallocate(mach_task_self(), self.0) };
    }
}

/// A task's port gives that task's memory.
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
                ) == KERN_SUCCESS
            }
        };
        read_leading(address, to, whole)
    }
}

/// A process whose threads are all stopped. It runs on when this is dropped.
pub struct Frozen {
    suspension: mach_port_t,
    pub memory: Arc<dyn Memory>,
    /// The registers of each thread, by the id by which the runtime knows the thread.
    pub threads: HashMap<u32, Context>,
}

impl Frozen {
    /// Stops a process. This fails with `PermissionDenied` unless we are root or are signed as a debugger, and the
    /// target allows it.
    pub fn new(pid: u32) -> io::Result<Self> {
        let mut task = 0;
        // SAFETY: the pointer is to a local.
        let code = unsafe { task_for_pid(mach_task_self(), pid.cast_signed(), &raw mut task) };
        if code != KERN_SUCCESS {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let task = Arc::new(Port(task));

        let mut suspension = 0;
        // SAFETY: the pointer is to a local.
        let code = unsafe { task_suspend2(task.0, &raw mut suspension) };
        if code != KERN_SUCCESS {
            return Err(io::Error::other("it has ended"));
        }
        let mut frozen = Self {
            suspension,
            memory: task.clone(),
            threads: HashMap::new(),
        };
        for thread in threads_of(&task) {
            if let Some(id) = thread_id(&thread)
                && let Some(registers) = registers(&thread)
            {
                frozen.threads.insert(id, registers);
            }
        }
        Ok(frozen)
    }
}

/// The ports of a task's threads.
fn threads_of(task: &Port) -> Vec<Port> {
    let mut list = std::ptr::null_mut();
    let mut count = 0;
    // SAFETY: both pointers are to locals.
    let code = unsafe { task_threads(task.0, &raw mut list, &raw mut count) };
    if code != KERN_SUCCESS || list.is_null() {
        return Vec::new();
    }
    // SAFETY: the kernel has given a list of `count` rights, and both the list and the rights are ours to free.
    unsafe {
        let rights = std::slice::from_raw_parts(list, count as usize);
        let threads = rights.iter().copied().map(Port).collect();
        mach_vm_deallocate(mach_task_self(), list as u64, size_of_val(rights) as u64);
        threads
    }
}

/// The id by which the runtime knows a thread, which is the first field of its `thread_identifier_info`.
fn thread_id(thread: &Port) -> Option<u32> {
    let mut info = [0_u64; 3];
    let mut count = libc::THREAD_IDENTIFIER_INFO_COUNT;
    // SAFETY: the buffer has room for the stated number of 32-bit values.
    let code = unsafe {
        libc::thread_info(
            thread.0,
            libc::THREAD_IDENTIFIER_INFO as u32,
            info.as_mut_ptr().cast(),
            &raw mut count,
        )
    };
    (code == KERN_SUCCESS).then_some(info[0] as u32)
}

fn registers(thread: &Port) -> Option<Context> {
    let mut state = [0_u64; 34];
    let mut count = STATE_COUNT;
    // SAFETY: the buffer has room for the stated number of 32-bit values.
    let code = unsafe {
        thread_get_state(
            thread.0,
            STATE_FLAVOUR,
            state.as_mut_ptr().cast(),
            &raw mut count,
        )
    };
    if code != KERN_SUCCESS {
        return None;
    }
    Context::from_mach(&state)
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // SAFETY: the token is from `task_suspend2`, and is not used again.
        unsafe { task_resume2(self.suspension) };
    }
}
