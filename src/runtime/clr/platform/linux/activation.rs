//! The activation signal, by which the runtime interrupts a thread in managed code when it wants that thread to stop.
//!
//! The signal does nothing unless a stop is pending, so we can send it where the runtime fails to.

use std::time::Duration;

use super::procfs::{self, Stat};
use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::is_alive;

/// A thread that is found running twice, this long apart, counts as busy.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(150);

/// Sends the signal to each thread that stays busy, until the process ends.
///
/// .NET 8 cannot stop a thread in a loop that never polls, and so reports nothing while such a thread spins.
/// This must not be used on a runtime that is still starting.
pub fn nudge_while(process: ProcessId) {
    let mut running_before = Vec::new();
    while is_alive(process) {
        std::thread::sleep(SAMPLE_INTERVAL);
        let mut running = procfs::thread_ids(process.pid);
        running.retain(|&thread| {
            Stat::of_thread(process.pid, thread).is_some_and(|stat| stat.is_running())
        });
        for &thread in &running {
            if running_before.contains(&thread) {
                send_activation_signal(process.pid, thread);
            }
        }
        running_before = running;
    }
}

pub fn is_activation_signal_blocked(thread: u32) -> bool {
    let signal_bit = 1 << (libc::SIGRTMIN() - 1);
    procfs::blocked_signals(thread).is_some_and(|mask| mask & signal_bit != 0)
}

/// Clears the runtime's note that a thread has an activation signal on its way, by sending that signal.
pub fn clear_pending_activation(thread: u32) {
    if let Some(pid) = procfs::process_of(thread) {
        send_activation_signal(pid, thread);
    }
}

/// A `siginfo_t` for a queued signal. The `libc` crate has no means to set its sender.
#[repr(C)]
#[derive(Default)]
struct QueuedSignal {
    signal: i32,
    errno: i32,
    code: i32,
    padding: i32,
    sender_pid: i32,
    unused: [i32; 27],
}

const _: () = assert!(size_of::<QueuedSignal>() == size_of::<libc::siginfo_t>());

fn send_activation_signal(pid: u32, thread: u32) {
    let pid = pid.cast_signed();
    let info = QueuedSignal {
        signal: libc::SIGRTMIN(),
        code: libc::SI_QUEUE,
        // The runtime's handler acts only if the sender is its own process.
        sender_pid: pid,
        ..QueuedSignal::default()
    };
    // SAFETY: the record has the size of a siginfo_t.
    unsafe {
        libc::syscall(
            libc::SYS_rt_tgsigqueueinfo,
            pid,
            thread,
            info.signal,
            &raw const info,
        )
    };
}
