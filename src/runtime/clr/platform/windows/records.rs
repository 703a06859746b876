//! The names under which a runtime and its debugger meet, and what is read from a process's own memory.

use crate::runtime::clr::Memory;

/// In the 64-bit `PEB`, and then in its `RTL_USER_PROCESS_PARAMETERS`.
const PARAMETERS: u64 = 0x20;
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

/// A starting runtime sets this event if it exists. `session` is the process's, where that is not ours.
pub fn startup_event(pid: u32, session: Option<u32>) -> String {
    format!(
        "{}TelestoStartupEvent_{pid:08x}",
        session
            .map(|id| format!(r"Session\{id}\"))
            .unwrap_or_default()
    )
}

/// From the halves of a `FILETIME`.
pub fn start_time(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// A parent's id is not updated when it ends, and may since have gone to a later process.
pub fn is_parent(its_start: Option<u64>, childs_start: u64) -> bool {
    its_start.is_none_or(|started| started <= childs_start)
}

fn text(memory: &dyn Memory, address: u64, len: u64) -> String {
    let mut bytes = vec![0; len as usize];
    let count = memory.read(address, &mut bytes);
    encoding_rs::UTF_16LE
        .decode_without_bom_handling(&bytes[..count])
        .0
        .into_owned()
}

pub fn command_line(memory: &dyn Memory, peb: u64) -> Option<String> {
    let string = memory.word(peb + PARAMETERS)?.checked_add(COMMAND_LINE)?;
    Some(text(
        memory,
        memory.word(string.checked_add(8)?)?,
        memory.word(string)? & 0xFFFF,
    ))
}

pub fn variable(memory: &dyn Memory, peb: u64, name: &str) -> Option<String> {
    let field = |offset: u64| memory.word(memory.word(peb + PARAMETERS)?.checked_add(offset)?);
    let block = text(
        memory,
        field(ENVIRONMENT)?,
        field(ENVIRONMENT_SIZE)?.min(MAX_ENVIRONMENT),
    );
    let mut entries = block
        .split('\0')
        .take_while(|entry| !entry.is_empty())
        .filter_map(|entry| entry.split_once('='));
    entries
        .find(|(own, _)| own.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.to_owned())
}

/// The process's handle of the event for which its starting runtime, loaded at `base`, waits.
pub fn continue_event(memory: &dyn Memory, base: u64) -> Option<u64> {
    const NT_HEADERS: u32 = 0x3C;
    const EXPORTS: u32 = 0x88;
    const FIRST_ORDINAL: u32 = 16;
    const FUNCTIONS: u32 = 28;
    let field =
        |record: u32, offset: u32| memory.half_word(base + u64::from(record) + u64::from(offset));
    let exports = field(field(0, NT_HEADERS)?, EXPORTS).filter(|&at| at != 0)?;
    let index = METRICS_ORDINAL.checked_sub(field(exports, FIRST_ORDINAL)?)?;
    let metrics = field(field(exports, FUNCTIONS)?, index * 4)?;
    // Its own size, a version, and where the handle is.
    field(metrics, 0).filter(|&size| size == 16)?;
    memory
        .word(memory.word(base + u64::from(metrics) + 8)?)
        .filter(|&handle| handle != 0 && handle != u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Planted(Vec<u8>);

    impl Planted {
        fn with(parts: &[(usize, Vec<u8>)]) -> Self {
            let mut bytes = vec![0; 0x1000];
            parts
                .iter()
                .for_each(|(at, part)| bytes[*at..][..part.len()].copy_from_slice(part));
            Self(bytes)
        }
    }

    impl Memory for Planted {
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
        let (earlier, later) = (start_time(1, u32::MAX), start_time(2, 0));
        assert_eq!(earlier + 1, later);
        assert!(
            is_parent(Some(earlier), later)
                && is_parent(None, later)
                && !is_parent(Some(later), earlier)
        );
    }

    #[test]
    fn parameters_give_the_command_line_and_variables_in_any_case() {
        let memory = Planted::with(&[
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
            let memory = Planted::with(&[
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
