//! Signals and process groups.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::has_id;

/// Takes a child out of our process group, so that a signal to the group does not reach it.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Kills a process.
pub fn kill(process: ProcessId) {
    if let Some(pid) = current_pid(process) {
        let _it_may_have_ended = kill_process(pid, Signal::KILL);
    }
}

/// Asks a process to end, and gives whether that has reached it.
pub fn ask_to_end(process: ProcessId) -> bool {
    current_pid(process).is_some_and(|pid| kill_process(pid, Signal::TERM).is_ok())
}

/// Kills a program that we launched, with the children that are still in its group.
pub fn kill_group(process: ProcessId) {
    if let Some(pid) = current_pid(process) {
        let _it_may_have_left_its_group = kill_process_group(pid, Signal::KILL);
    }
    kill(process);
}

/// The pid of a process, unless it has been reaped and so may have passed to another process.
fn current_pid(process: ProcessId) -> Option<Pid> {
    if !has_id(process) {
        return None;
    }
    Pid::from_raw(process.pid.cast_signed())
}

/// Ends this process without running any library's exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: nothing of ours is buffered or needs dropping.
    unsafe { libc::_exit(0) }
}

/// Makes the first signal that asks this process to end call `then`, on a new thread, and not end the process.
/// No other thread may have been started yet.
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
