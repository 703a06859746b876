//! Finds the signal that ended a Linux process, in the notes of its core.

use super::fields::{u32_at, u64_at};
use crate::runtime::clr::Fault;

const SIGTRAP: u32 = 5;
const SIGBUS: u32 = 7;
const SIGSEGV: u32 = 11;
/// The signals by which a process ends itself. `gcore` records others, such as the one with which it stops a process.
const FATAL: [(u32, &str); 7] = [
    (4, "SIGILL"),
    (SIGTRAP, "SIGTRAP"),
    (6, "SIGABRT"),
    (SIGBUS, "SIGBUS"),
    (8, "SIGFPE"),
    (SIGSEGV, "SIGSEGV"),
    (31, "SIGSYS"),
];

/// What the notes so far have said about signals.
#[derive(Default)]
pub struct Signals {
    thread_ids: Vec<u32>,
    /// The ids of the threads that have a signal, each with that signal. The one that received it comes first.
    signalled: Vec<(u32, u32)>,
    /// The first `siginfo_t`.
    details: Option<Vec<u8>>,
}

impl Signals {
    /// Takes a thread's `elf_prstatus`.
    pub fn add_thread(&mut self, id: u32, status: &[u8]) {
        const CURRENT_SIGNAL: usize = 12;
        self.thread_ids.push(id);
        let signal = u32_at(status, CURRENT_SIGNAL).unwrap_or(0) & 0xFFFF;
        if signal != 0 {
            self.signalled.push((id, signal));
        }
    }

    /// Takes an `NT_SIGINFO` note.
    pub fn add_details(&mut self, note: &[u8]) {
        self.details.get_or_insert_with(|| note.to_vec());
    }

    /// The fault, unless the process was healthy. A signal that another process sent, to get a dump, is none.
    pub fn fault(&self) -> Option<Fault> {
        const CODE: usize = 8;
        const SENDER_OR_ADDRESS: usize = 16;
        let &(thread_id, signal) = self.signalled.first()?;
        let (_, name) = FATAL.iter().find(|(fatal, _)| *fatal == signal)?;
        // A debugger that has stopped at a breakpoint gives that signal to every thread.
        if signal == SIGTRAP && self.signalled.len() > 1 {
            return None;
        }
        let details = self.details.as_deref().unwrap_or_default();
        let is_from_kernel = u32_at(details, CODE).is_some_and(|code| code.cast_signed() > 0);
        // A process's id is that of its first thread. The runtime names no sender when it aborts.
        let sender = u32_at(details, SENDER_OR_ADDRESS).unwrap_or(0);
        if !is_from_kernel && sender != 0 && !self.thread_ids.contains(&sender) {
            return None;
        }
        let has_address = is_from_kernel && matches!(signal, SIGSEGV | SIGBUS);
        Some(Fault {
            thread_id,
            name: (*name).to_owned(),
            address: u64_at(details, SENDER_OR_ADDRESS).filter(|_| has_address),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(signal: u32, code: i32, sender_or_address: u32) -> Option<Fault> {
        let bytes = |fields: &[u32]| -> Vec<u8> {
            let bytes = fields.iter().flat_map(|field| field.to_le_bytes());
            bytes.collect()
        };
        let mut signals = Signals::default();
        signals.add_thread(70, &bytes(&[0, 0, 0, 0]));
        signals.add_thread(71, &bytes(&[signal, 0, 0, signal]));
        let code = code.cast_unsigned();
        signals.add_details(&bytes(&[signal, 0, code, 0, sender_or_address, 0]));
        signals.fault()
    }

    #[test]
    fn only_a_fatal_signal_of_the_processs_own_is_a_fault() {
        let expected = |name: &str, address| {
            Some(Fault {
                thread_id: 71,
                name: name.to_owned(),
                address,
            })
        };
        assert_eq!(fault(11, 1, 16), expected("SIGSEGV", Some(16)));
        assert_eq!(fault(6, -6, 70), expected("SIGABRT", None));
        assert_eq!(fault(6, 0, 0), expected("SIGABRT", None));
        assert_eq!(fault(6, 0, 99), None, "another process sent it");
        assert_eq!(fault(19, 0, 0), None, "SIGSTOP");
        assert_eq!(fault(0, 0, 0), None);
    }
}
