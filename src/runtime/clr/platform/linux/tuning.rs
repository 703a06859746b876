//! Makes up for some weaknesses of the runtime's debugger.

use std::time::Duration;

use super::procfs::{self, Stat};
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::is_alive;

/// The debugging library frees and reallocates its caches at every event. Keeping that memory spares
/// the page faults, which are most of an event's cost.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: mallopt takes no pointer.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
    }
}

/// .NET 8 cannot stop a thread in a loop that never polls, and so reports nothing while one spins.
/// This sends the runtime's own activation signal to each thread that stays busy, which does nothing
/// unless a stop is pending. It must not be used on a runtime that is still starting.
pub fn nudge_while(process: ProcessId) {
    let threads = procfs::folder(process.pid).join("task");
    let mut busy_before = Vec::new();
    while is_alive(process) {
        std::thread::sleep(Duration::from_millis(150));
        let mut busy = procfs::numbered(&threads);
        busy.retain(|thread| {
            Stat::of(threads.join(thread.to_string())).is_some_and(|stat| stat.state == 'R')
        });
        for &thread in busy.iter().filter(|thread| busy_before.contains(*thread)) {
            send_activation_signal(process.pid, thread);
        }
        busy_before = busy;
    }
}

/// Whether a thread has blocked the signal by which the runtime interrupts managed code.
pub fn is_activation_signal_blocked(thread: u32) -> bool {
    procfs::blocked_signals(thread).is_some_and(|mask| mask >> (libc::SIGRTMIN() - 1) & 1 == 1)
}

/// Sends a thread the signal by which the runtime interrupts managed code. It does nothing unless a stop is pending.
fn send_activation_signal(pid: u32, thread: u32) {
    let pid = pid.cast_signed();
    // This is a siginfo_t. The handler acts only if the sender's id is the process's own.
    let mut info = [0_i32; 32];
    info[0] = libc::SIGRTMIN();
    info[2] = libc::SI_QUEUE;
    info[4] = pid;
    // SAFETY: the buffer has the size of a siginfo_t.
    unsafe {
        libc::syscall(
            libc::SYS_rt_tgsigqueueinfo,
            pid,
            thread,
            libc::SIGRTMIN(),
            info.as_ptr(),
        )
    };
}

/// Clears the runtime's note that a thread has an activation signal on its way, by sending one.
pub fn clear_pending_activation(thread: u32) {
    if let Some(pid) = procfs::process_of(thread) {
        send_activation_signal(pid, thread);
    }
}
