//! The names under which a runtime and its debugger meet, and what is read from a process's own memory.
//!
//! This file makes no system call, so it is tested on every system.

use crate::runtime::clr::Memory;

/// The offset in a 64-bit `PEB` of the pointer to its `RTL_USER_PROCESS_PARAMETERS`.
const PARAMETERS: u64 = 0x20;
// These are offsets in those parameters.
const COMMAND_LINE: u64 = 0x70;
const ENVIRONMENT: u64 = 0x80;
const ENVIRONMENT_SIZE: u64 = 0x3F0;

const MAX_ENVIRONMENT: u64 = 4 << 20;
/// The runtime exports its `CLR_ENGINE_METRICS` under this number.
const METRICS_ORDINAL: u32 = 2;

pub fn pipe_path(name: &str) -> String {
    format!(r"\\.\pipe\{name}")
}

pub fn diagnostics_pipe(pid: u32) -> String {
    pipe_path(&format!("dotnet-diagnostic-{pid}"))
}

/// The name of the event that a starting runtime sets, if the event exists. `session` is the process's, where that is not ours.
pub fn startup_event(pid: u32, session: Option<u32>) -> String {
    let name = format!("TelestoStartupEvent_{pid:08x}");
    match session {
        Some(session) => format!(r"Session\{session}\{name}"),
        None => name,
    }
}

/// Joins the halves of a `FILETIME`.
pub fn start_time(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Whether the process that has a child's parent pid, if there is such a process, started early enough to be the parent.
///
/// A parent's pid is not updated when the parent ends, and may since have gone to a later process.
pub fn is_parent(parent_start: Option<u64>, child_start: u64) -> bool {
    parent_start.is_none_or(|started| started <= child_start)
}

/// Reads UTF-16 text of at most `size` bytes.
fn read_text(memory: &dyn Memory, address: u64, size: u64) -> String {
    let mut bytes = vec![0; size as usize];
    let count = memory.read(address, &mut bytes);
    let (text, _) = encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes[..count]);
    text.into_owned()
}

/// Reads the word at an offset in a process's parameters.
fn parameter(memory: &dyn Memory, peb: u64, offset: u64) -> Option<u64> {
    let parameters = memory.word(peb + PARAMETERS)?;
    memory.word(parameters.checked_add(offset)?)
}

/// Reads the command line of the process whose `PEB` is at this address.
pub fn command_line(memory: &dyn Memory, peb: u64) -> Option<String> {
    // A `UNICODE_STRING` starts with a size of 16 bits, and its second word points to the text.
    let size = parameter(memory, peb, COMMAND_LINE)? & 0xFFFF;
    let address = parameter(memory, peb, COMMAND_LINE + 8)?;
    Some(read_text(memory, address, size))
}

/// Reads an environment variable of the process whose `PEB` is at this address. The name's case is ignored.
pub fn variable(memory: &dyn Memory, peb: u64, name: &str) -> Option<String> {
    let address = parameter(memory, peb, ENVIRONMENT)?;
    let size = parameter(memory, peb, ENVIRONMENT_SIZE)?.min(MAX_ENVIRONMENT);
    let block = read_text(memory, address, size);
    let mut entries = block
        .split('\0')
        .take_while(|entry| !entry.is_empty())
        .filter_map(|entry| entry.split_once('='));
    let (_, value) = entries.find(|(own, _)| own.eq_ignore_ascii_case(name))?;
    Some(value.to_owned())
}

/// The process's own handle of the event for which its starting runtime, loaded at `base`, waits.
pub fn continue_event(memory: &dyn Memory, base: u64) -> Option<u64> {
    // `CLR_ENGINE_METRICS` has its own size, a version, and a pointer to the handle.
    const METRICS_SIZE: u32 = 16;
    const HANDLE_POINTER: u64 = 8;
    const INVALID_HANDLE: u64 = u64::MAX;
    let metrics = exported_address(memory, base, METRICS_ORDINAL)?;
    if memory.read_u32(metrics)? != METRICS_SIZE {
        return None;
    }
    let handle = memory.word(memory.word(metrics + HANDLE_POINTER)?)?;
    (handle != 0 && handle != INVALID_HANDLE).then_some(handle)
}

/// The address that the 64-bit module at `base` exports under an ordinal.
fn exported_address(memory: &dyn Memory, base: u64, ordinal: u32) -> Option<u64> {
    // Each of these is the offset of a field in the record that the field before it leads to.
    const NT_HEADERS: u32 = 0x3C;
    const EXPORT_DIRECTORY: u32 = 0x88;
    // These are offsets in the export directory.
    const FIRST_ORDINAL: u32 = 16;
    const ADDRESS_TABLE: u32 = 28;
    let field =
        |record: u32, offset: u32| memory.read_u32(base + u64::from(record) + u64::from(offset));
    let headers = field(0, NT_HEADERS)?;
    let exports = field(headers, EXPORT_DIRECTORY).filter(|&offset| offset != 0)?;
    let index = ordinal.checked_sub(field(exports, FIRST_ORDINAL)?)?;
    let table = field(exports, ADDRESS_TABLE)?;
    let offset = field(table, index * size_of::<u32>() as u32)?;
    Some(base + u64::from(offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct FakeMemory(Vec<u8>);

    impl FakeMemory {
        fn with(parts: &[(usize, Vec<u8>)]) -> Self {
            let mut bytes = vec![0; 0x1000];
            for (at, part) in parts {
                bytes[*at..][..part.len()].copy_from_slice(part);
            }
            Self(bytes)
        }
    }

    impl Memory for FakeMemory {
        fn read(&self, address: u64, mut to: &mut [u8]) -> usize {
            std::io::Write::write(&mut to, self.0.get(address as usize..).unwrap_or_default())
                .unwrap()
        }
    }

    fn word(value: u64) -> Vec<u8> {
        value.to_le_bytes().to_vec()
    }

    fn wide(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn names_are_the_runtimes() {
        assert_eq!(diagnostics_pipe(4660), r"\\.\pipe\dotnet-diagnostic-4660");
        assert_eq!(startup_event(4660, None), "TelestoStartupEvent_00001234");
        assert_eq!(
            startup_event(4660, Some(2)),
            r"Session\2\TelestoStartupEvent_00001234"
        );
    }

    #[test]
    fn a_process_that_started_later_is_no_parent() {
        let earlier = start_time(1, u32::MAX);
        let later = start_time(2, 0);
        assert_eq!(earlier + 1, later);
        assert!(
            is_parent(Some(earlier), later)
                && is_parent(None, later)
                && !is_parent(Some(later), earlier)
        );
    }

    #[test]
    fn parameters_give_the_command_line_and_variables_in_any_case() {
        let memory = FakeMemory::with(&[
            (0x20, word(0x100)),
            (
                0x170,
                [word(0x0020_000A), word(0x600), word(0x700)].concat(),
            ),
            (0x4F0, word(u64::MAX)),
            (0x600, wide("a \"é\" and more")),
            (0x700, wide("=C:=C:\\\0Path=x=y\0\0Stale=1\0")),
        ]);
        assert_eq!(command_line(&memory, 0).unwrap(), "a \"é\"");
        assert_eq!(
            ["PATH", "Stale"].map(|name| variable(&memory, 0, name)),
            [Some("x=y".into()), None]
        );
    }

    #[test]
    fn the_second_export_leads_to_the_event_while_the_runtime_waits() {
        for (handle, expected) in [(0x44, Some(0x44)), (0, None), (u64::MAX, None)] {
            let memory = FakeMemory::with(&[
                (0x13C, word(0x80)),
                (0x208, word(0x200)),
                (0x310, word(1)),
                (0x31C, word(0x300)),
                (0x404, word(0x400)),
                (0x500, [word(4 << 32 | 16), word(0x600)].concat()),
                (0x600, word(handle)),
            ]);
            assert_eq!(continue_event(&memory, 0x100), expected);
        }
    }
}
