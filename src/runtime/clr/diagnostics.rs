//! The runtime's diagnostics protocol (`ipc-protocol.md` in dotnet/diagnostics).

use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// The environment variable that lists, with semicolons between, the sockets at which a starting runtime waits
/// until it is told to go on.
pub const PORTS_VARIABLE: &str = "DOTNET_DiagnosticPorts";

/// A message's header has this mark, the message's size, a command and two reserved bytes.
const MAGIC: &[u8; 14] = b"DOTNET_IPC_V1\0";
const HEADER_SIZE: usize = 20;

/// A command is the number of its set, and its own number in that set.
type Command = [u8; 2];
const CREATE_DUMP: Command = [0x01, 0x01];
const STOP_TRACING: Command = [0x02, 0x01];
const COLLECT_TRACING_2: Command = [0x02, 0x03];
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
    let mut payload = text(&escape_dump_path(path));
    payload.extend(kind.to_le_bytes());
    payload.extend(NO_FLAGS.to_le_bytes());
    send(stream, CREATE_DUMP, &payload)
        .context("its runtime could not write a dump. Its output says why; the usual causes are a full disk and a native debugger")
}

/// A source of events, with the keywords that choose among them.
pub struct Provider {
    pub name: &'static str,
    pub keywords: u64,
}

/// Starts a session of events, and gives its id. The events follow on the same stream, as NetTrace.
pub fn start_tracing(
    mut stream: impl Read + Write,
    providers: &[Provider],
    has_rundown: bool,
) -> Result<u64> {
    /// The runtime takes only as much of this as it needs.
    const BUFFER_MEBIBYTES: u32 = 256;
    const NETTRACE: u32 = 1;
    const VERBOSE: u32 = 5;
    const NO_ARGUMENTS: u32 = 0;
    let mut payload = [BUFFER_MEBIBYTES, NETTRACE].map(u32::to_le_bytes).concat();
    payload.push(has_rundown.into());
    payload.extend((providers.len() as u32).to_le_bytes());
    for provider in providers {
        payload.extend(provider.keywords.to_le_bytes());
        payload.extend(VERBOSE.to_le_bytes());
        payload.extend(text(provider.name));
        payload.extend(NO_ARGUMENTS.to_le_bytes());
    }
    let id = exchange(&mut stream, COLLECT_TRACING_2, &payload);
    Ok(u64::from_le_bytes(
        id.context("its runtime has not started to send events")?,
    ))
}

/// Ends a session of events. Its stream must be read meanwhile, since the runtime sends the rest before it answers.
pub fn stop_tracing(stream: impl Read + Write, id: u64) -> Result<()> {
    exchange::<8>(stream, STOP_TRACING, &id.to_le_bytes()).map(drop)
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

/// A string as the protocol has it: its length, and then its UTF-16 units with a final zero.
fn text(text: &str) -> Vec<u8> {
    let units: Vec<u16> = text.encode_utf16().chain([0]).collect();
    let length = (units.len() as u32).to_le_bytes();
    let bytes = units.into_iter().flat_map(u16::to_le_bytes);
    length.into_iter().chain(bytes).collect()
}

/// Sends a command whose answer is an HRESULT, and checks that.
fn send(stream: impl Read + Write, command: Command, payload: &[u8]) -> Result<()> {
    let code = u32::from_le_bytes(exchange(stream, command, payload)?);
    ensure!(code == 0, "the runtime answered {code:#010x}");
    Ok(())
}

/// Sends a command, and gives the first bytes of the answer.
fn exchange<const N: usize>(
    mut stream: impl Read + Write,
    command: Command,
    payload: &[u8],
) -> Result<[u8; N]> {
    const RESERVED: [u8; 2] = [0, 0];
    /// The answer to a command that has failed has this in place of a command, and then an HRESULT.
    const FAILURE: Command = [0xFF, 0xFF];
    const COMMAND: Range<usize> = 16..18;
    let size = u16::try_from(HEADER_SIZE + payload.len())?.to_le_bytes();
    stream.write_all(&[&MAGIC[..], &size, &command, &RESERVED, payload].concat())?;
    let mut header = [0; HEADER_SIZE];
    stream.read_exact(&mut header)?;
    if header[COMMAND] == FAILURE {
        let mut code = [0; size_of::<u32>()];
        stream.read_exact(&mut code)?;
        bail!("the runtime answered {:#010x}", u32::from_le_bytes(code));
    }
    let mut answer = [0; N];
    stream.read_exact(&mut answer)?;
    Ok(answer)
}
