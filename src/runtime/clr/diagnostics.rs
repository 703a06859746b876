//! The runtime's diagnostics protocol (`ipc-protocol.md` in dotnet/diagnostics).

use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The environment variable that lists, with semicolons between, the sockets at which a starting runtime waits
/// until it is told to go on.
pub const PORTS_VARIABLE: &str = "DOTNET_DiagnosticPorts";

/// A message's header has this mark, the message's size, a command and two reserved bytes.
const MAGIC: &[u8; 14] = b"DOTNET_IPC_V1\0";
const HEADER_SIZE: usize = 20;

/// A command is the number of its set, and its own number in that set.
type Command = [u8; 2];
const CREATE_DUMP: Command = [0x01, 0x01];
const RESUME_RUNTIME: Command = [0x04, 0x01];

/// How much of a process a dump holds.
#[derive(Clone, Copy)]
pub enum DumpKind {
    #[cfg_attr(
        windows,
        allow(dead_code, reason = "only full dumps are asked for on Windows")
    )]
    WithHeap,
    Full,
}

/// Escapes a path for `createdump`, which reads `%` as the start of a placeholder.
pub fn escape_dump_path(path: &Path) -> String {
    path.to_string_lossy().replace('%', "%%")
}

/// Asks the runtime at the other end of the stream to write a dump, and waits until it has.
pub fn request_dump(stream: impl Read + Write, kind: DumpKind, path: &Path) -> Result<()> {
    const NO_FLAGS: u32 = 0;
    let kind: u32 = match kind {
        DumpKind::WithHeap => 2,
        DumpKind::Full => 4,
    };
    let units: Vec<u16> = escape_dump_path(path).encode_utf16().chain([0]).collect();
    let mut payload = Vec::new();
    payload.extend((units.len() as u32).to_le_bytes());
    payload.extend(units.into_iter().flat_map(u16::to_le_bytes));
    payload.extend(kind.to_le_bytes());
    payload.extend(NO_FLAGS.to_le_bytes());
    send(stream, CREATE_DUMP, &payload)
        .context("its runtime could not write a dump. Its output says why; the usual causes are a full disk and a native debugger")
}

/// Reads what a runtime sends when it connects to a port: the cookie that identifies the runtime, and its pid.
pub fn read_greeting(mut stream: impl Read) -> Result<([u8; 16], u32)> {
    const GREETING_SIZE: usize = 34;
    const COOKIE: Range<usize> = 8..24;
    const PID: Range<usize> = 24..28;
    let mut greeting = [0; GREETING_SIZE];
    stream.read_exact(&mut greeting)?;
    ensure!(greeting.starts_with(b"ADVR_V1\0"), "it is no runtime");
    let cookie = greeting[COOKIE].try_into()?;
    let pid = u32::from_le_bytes(greeting[PID].try_into()?);
    Ok((cookie, pid))
}

/// Lets a runtime that waits at a port go on.
pub fn resume(stream: impl Read + Write) -> Result<()> {
    send(stream, RESUME_RUNTIME, &[])
}

/// Sends a command, and checks the HRESULT of the answer.
fn send(mut stream: impl Read + Write, command: Command, payload: &[u8]) -> Result<()> {
    const RESERVED: [u8; 2] = [0, 0];
    let size = u16::try_from(HEADER_SIZE + payload.len())?.to_le_bytes();
    stream.write_all(&[&MAGIC[..], &size, &command, &RESERVED, payload].concat())?;
    let mut answer = [0; HEADER_SIZE + size_of::<u32>()];
    stream.read_exact(&mut answer)?;
    let code = u32::from_le_bytes(answer[HEADER_SIZE..].try_into()?);
    ensure!(code == 0, "the runtime answered {code:#010x}");
    Ok(())
}
