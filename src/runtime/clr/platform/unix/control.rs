//! Signals and process groups.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::has_id;

/// Takes a child out of our process group, so that a signal to the group does not reach it.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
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
    if has_id(process) {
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
