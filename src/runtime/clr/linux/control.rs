//! Signals, process groups and other dealings with the system.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::procfs::{self, Stat};
use crate::runtime::clr::ProcessId;

/// Takes a child out of our process group, so that a signal to the group does not reach it.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// This very program, even if its file has been replaced since it started.
pub fn own_program() -> std::io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if path.exists() { path } else { procfs::folder(std::process::id()).join("exe") })
}

pub fn end(process: ProcessId) {
    kill(process, process.pid.cast_signed());
}

/// Kills a program that we launched, with the children that are still in its group.
pub fn end_group(process: ProcessId) {
    kill(process, -process.pid.cast_signed());
    end(process);
}

fn kill(process: ProcessId, whom: i32) {
    if Stat::of(procfs::folder(process.pid)).is_some_and(|stat| stat.started == process.started) {
        // SAFETY: the call takes no pointer. The start time shows that the id is still that process's.
        unsafe { libc::kill(whom, libc::SIGKILL) };
    }
}

/// Ends this process without running any library's exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: nothing of ours is buffered or needs dropping.
    unsafe { libc::_exit(0) }
}

/// Calls `then` instead of dying of a request to end. No other thread may have been started yet.
pub fn on_termination(then: impl FnOnce() + Send + 'static) {
    // SAFETY: the set is initialised before it is used, and threads started later inherit the mask.
    let signals = unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&raw mut signals);
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            libc::sigaddset(&raw mut signals, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, std::ptr::null_mut());
        signals
    };
    std::thread::spawn(move || {
        // SAFETY: both pointers are to locals.
        unsafe { libc::sigwait(&raw const signals, &mut 0) };
        then();
    });
}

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
    while procfs::is_alive(process) {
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
