//! How much of the processor each thread of a process has had.

use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{
    GetThreadTimes, OpenThread, THREAD_QUERY_LIMITED_INFORMATION,
};

use super::calls::{checked, owned};
use super::freeze::threads_of;
use crate::runtime::clr::platform::types::ThreadTime;

/// The times of a process's threads. Windows does not tell how long they were queued, or whether they sleep.
pub fn thread_times(pid: u32) -> Option<Vec<ThreadTime>> {
    let threads = threads_of(pid).ok()?.into_iter();
    let times: Vec<_> = threads.filter_map(time_of).collect();
    (!times.is_empty()).then_some(times)
}

/// Each thread's id, its time on a processor and its time in the queue for one.
pub fn thread_cpu_times(pid: u32) -> Option<Vec<(u32, [Duration; 2])>> {
    let times = thread_times(pid)?.into_iter();
    Some(
        times
            .map(|time| (time.id, [time.running, time.queued]))
            .collect(),
    )
}

fn time_of(id: u32) -> Option<ThreadTime> {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is new, and the pointers are to locals.
    let result = unsafe {
        let thread = owned(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, id)).ok()?;
        GetThreadTimes(
            thread.as_raw_handle(),
            &raw mut start,
            &raw mut end,
            &raw mut kernel,
            &raw mut user,
        )
    };
    checked(result).ok()?;
    Some(ThreadTime {
        id,
        running: duration(kernel) + duration(user),
        queued: Duration::ZERO,
        sleep_count: None,
        is_asleep: false,
    })
}

fn duration(time: FILETIME) -> Duration {
    const NANOSECONDS_PER_UNIT: u64 = 100;
    let units = u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(units.saturating_mul(NANOSECONDS_PER_UNIT))
}
