//! Makes up for two weaknesses of the runtime's debugger.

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
    let (pid, threads) = (process.pid.cast_signed(), procfs::folder(process.pid).join("task"));
    let mut busy_before = Vec::new();
    while is_alive(process) {
        std::thread::sleep(Duration::from_millis(150));
        let mut busy = procfs::numbered(&threads);
        busy.retain(|thread| Stat::of(threads.join(thread.to_string())).is_some_and(|stat| stat.state == 'R'));
        for &thread in busy.iter().filter(|thread| busy_before.contains(*thread)) {
            // A siginfo_t. The handler acts only if the sender's id is the process's own.
            let mut info = [0_i32; 32];
            (info[0], info[2], info[4]) = (libc::SIGRTMIN(), libc::SI_QUEUE, pid);
            // SAFETY: the buffer has the size of a siginfo_t.
            unsafe { libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, thread, libc::SIGRTMIN(), info.as_ptr()) };
        }
        busy_before = busy;
    }
}
