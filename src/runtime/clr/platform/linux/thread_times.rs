//! How much of the processor each thread of a process has had, and how many descriptors the process has open.

use std::time::Duration;

use super::procfs;
use crate::runtime::clr::platform::types::ThreadTime;

/// The times of a process's threads. A thread that ends meanwhile is left out.
pub fn thread_times(pid: u32) -> Option<Vec<ThreadTime>> {
    let threads = procfs::thread_ids(pid).into_iter();
    let times: Vec<_> = threads.filter_map(|id| time_of(pid, id)).collect();
    (!times.is_empty()).then_some(times)
}

/// Each thread's id, its time on a processor and its time in the queue for one. This reads less than [`thread_times`],
/// and so can be called often.
pub fn thread_cpu_times(pid: u32) -> Option<Vec<(u32, [Duration; 2])>> {
    let time_of = |thread| Some((thread, running_and_queued(pid, thread)?.into()));
    let threads = procfs::thread_ids(pid).into_iter();
    let times: Vec<_> = threads.filter_map(time_of).collect();
    (!times.is_empty()).then_some(times)
}

/// The time of all threads of a process, with that of those that have ended.
pub fn process_cpu_time(pid: u32) -> Option<Duration> {
    parse_stat(&procfs::read_text(pid, "stat").ok()?)
}

fn read_of_thread(pid: u32, thread: u32, name: &str) -> Option<String> {
    procfs::read_text(pid, &format!("task/{thread}/{name}")).ok()
}

fn running_and_queued(pid: u32, thread: u32) -> Option<(Duration, Duration)> {
    let read = |name| read_of_thread(pid, thread, name);
    let scheduled = read("schedstat").and_then(|text| parse_schedstat(&text));
    scheduled.or_else(|| Some((parse_stat(&read("stat")?)?, Duration::ZERO)))
}

fn time_of(pid: u32, thread: u32) -> Option<ThreadTime> {
    let status = read_of_thread(pid, thread, "status")?;
    let (running, queued) = running_and_queued(pid, thread)?;
    let field = |name| procfs::field_of_status(&status, name);
    Some(ThreadTime {
        id: innermost_id(&status).unwrap_or(thread),
        running,
        queued,
        sleep_count: field("voluntary_ctxt_switches").and_then(|count| count.parse().ok()),
        is_asleep: field("State").is_some_and(|state| !state.starts_with('R')),
    })
}

/// The id by which a thread knows itself. In a container with pids of its own, that is not the id that we see.
pub(super) fn own_id(thread: u32) -> u32 {
    let status = procfs::read_text(thread, "status").unwrap_or_default();
    innermost_id(&status).unwrap_or(thread)
}

fn innermost_id(status: &str) -> Option<u32> {
    let ids = procfs::field_of_status(status, "NSpid")?;
    ids.split_whitespace().next_back()?.parse().ok()
}

/// The time on a processor and the time in the queue for one. A kernel that does not count them gives zeros.
fn parse_schedstat(text: &str) -> Option<(Duration, Duration)> {
    let mut numbers = text.split_whitespace();
    let mut next = || numbers.next()?.parse().ok().map(Duration::from_nanos);
    let (running, queued) = (next()?, next()?);
    (!running.is_zero()).then_some((running, queued))
}

/// The time in user mode and in the kernel together.
fn parse_stat(text: &str) -> Option<Duration> {
    /// This counts the fields that follow the name. The kernel's time comes next.
    const USER_TIME: usize = 11;
    /// The unit of those times, which is the same on x64 and Arm64.
    const MILLISECONDS_PER_TICK: u64 = 10;
    let (_, after_name) = text.rsplit_once(") ")?;
    let mut fields = after_name.split(' ').skip(USER_TIME);
    let mut next = || fields.next()?.parse::<u64>().ok();
    let ticks = next()? + next()?;
    Some(Duration::from_millis(ticks * MILLISECONDS_PER_TICK))
}

/// How many files, sockets and pipes a process has open.
pub fn descriptor_count(pid: u32) -> Option<usize> {
    Some(procfs::folder(pid).join("fd").read_dir().ok()?.count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_in_a_container_is_known_by_its_innermost_id() {
        assert_eq!(innermost_id("Pid:\t4242\nNSpid:\t4242\t90\t7\n"), Some(7));
        assert_eq!(innermost_id("Pid:\t4242\n"), None);
    }

    #[test]
    fn ticks_stand_in_where_the_scheduler_counts_nothing() {
        assert_eq!(parse_schedstat("0 0 0\n"), None);
        assert_eq!(
            parse_schedstat("3000000 1000000 2\n"),
            Some((Duration::from_millis(3), Duration::from_millis(1)))
        );
        assert_eq!(
            parse_stat("7 (a) b) S 3 7 7 0 -1 0 0 0 0 0 12 3 0 0 20"),
            Some(Duration::from_millis(150))
        );
    }
}
