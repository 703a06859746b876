//! Tells what a thread is blocked on, from the framework's frames at the top of its stack.

use std::fmt;

use super::thread::Thread;

#[derive(Clone, Copy, PartialEq)]
pub enum Blocker {
    Task,
    Semaphore,
    Socket,
    Lock,
    Signal,
    OtherThread,
    Sleep,
    /// The runtime says that the thread waits, and its frames do not say for what.
    Unknown,
}

/// The prefixes of the methods that block. A wait is built from those after it, so the first that fits counts.
const BLOCKING_METHODS: [(&str, Blocker); 18] = [
    ("System.Threading.SemaphoreSlim.Wait", Blocker::Semaphore),
    ("System.Threading.Tasks.Task.InternalWait", Blocker::Task),
    (
        "System.Threading.Tasks.Task.SpinThenBlockingWait",
        Blocker::Task,
    ),
    (
        "System.Threading.Tasks.Task.WaitAllBlockingCore",
        Blocker::Task,
    ),
    ("System.Threading.Tasks.Task.WaitAnyCore", Blocker::Task),
    (
        "System.Net.Sockets.SocketAsyncContext.PerformSyncOperation",
        Blocker::Socket,
    ),
    (
        "System.Net.Sockets.SocketAsyncContext.Receive",
        Blocker::Socket,
    ),
    ("System.Net.Sockets.SocketPal.Receive", Blocker::Socket),
    ("System.Threading.Lock.TryEnterSlow", Blocker::Lock),
    ("System.Threading.Monitor.Enter", Blocker::Lock),
    ("System.Threading.Monitor.ReliableEnter", Blocker::Lock),
    (
        "System.Threading.ReaderWriterLockSlim.WaitOnEvent",
        Blocker::Lock,
    ),
    (
        "System.Threading.ManualResetEventSlim.Wait",
        Blocker::Signal,
    ),
    ("System.Threading.WaitHandle.Wait", Blocker::Signal),
    ("System.Threading.Monitor.Wait", Blocker::Signal),
    ("System.Threading.Monitor.ObjWait", Blocker::Signal),
    ("System.Threading.Thread.Join", Blocker::OtherThread),
    ("System.Threading.Thread.Sleep", Blocker::Sleep),
];

impl Blocker {
    /// It is `None` for a thread that runs, or that waits in native code.
    pub fn of(thread: &Thread) -> Option<Self> {
        let names: Vec<_> = thread.framework_calls().collect();
        // A method such as `ReceiveAsync` starts an operation, and does not wait for it.
        let blocks =
            |prefix: &str, name: &str| name.starts_with(prefix) && !name.ends_with("Async");
        let mut known = BLOCKING_METHODS.into_iter();
        let found = known.find(|(prefix, _)| names.iter().any(|name| blocks(prefix, name)));
        if let Some((_, blocker)) = found {
            Some(blocker)
        } else if thread.raw.awaited_monitor().is_some() {
            Some(Self::Lock)
        } else {
            (thread.raw.is_waiting() == Ok(true)).then_some(Self::Unknown)
        }
    }

    /// Whether only another thread can end the wait, as far as the frames tell.
    pub fn needs_another_thread(self) -> bool {
        !matches!(self, Self::Sleep | Self::Unknown)
    }
}

/// The words that follow "blocked".
impl fmt::Display for Blocker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Task => "on a Task",
            Self::Semaphore => "on a SemaphoreSlim",
            Self::Socket => "on a socket",
            Self::Lock => "on a lock",
            Self::Signal => "on an event or a wait handle",
            Self::OtherThread => "by Thread.Join",
            Self::Sleep => "by Thread.Sleep",
            Self::Unknown => "by a wait",
        })
    }
}
