//! The runtime's diagnostics protocol (`ipc-protocol.md` in dotnet/diagnostics).

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The sockets, with semicolons between, at which a starting runtime waits until it is told to go on.
pub const PORTS_VARIABLE: &str = "DOTNET_DiagnosticPorts";

const RESUME_RUNTIME: [u8; 2] = [0x04, 0x01];
const MAGIC: &[u8; 14] = b"DOTNET_IPC_V1\0";
const HEADER: usize = 20;
const CREATE_DUMP: [u8; 2] = [0x01, 0x01];
const WITH_HEAP: u32 = 2;
const FULL: u32 = 4;

/// `createdump` reads `%` as the start of a placeholder.
pub fn pattern(path: &Path) -> String {
    path.to_string_lossy().replace('%', "%%")
}

pub fn request_dump(stream: impl Read + Write, is_full: bool, path: &Path) -> Result<()> {
    let units: Vec<u16> = pattern(path).encode_utf16().chain([0]).collect();
    let mut payload = (units.len() as u32).to_le_bytes().to_vec();
    payload.extend(units.into_iter().flat_map(u16::to_le_bytes));
    payload.extend(
        [if is_full { FULL } else { WITH_HEAP }, 0]
            .map(u32::to_le_bytes)
            .concat(),
    );
    send(stream, CREATE_DUMP, &payload)
        .context("its runtime could not write a dump. Its output says why; the usual causes are a full disk and a native debugger")
}

/// What a runtime says when it connects to a port: what tells it from all others, and its pid.
pub fn read_greeting(mut stream: impl Read) -> Result<([u8; 16], u32)> {
    let mut greeting = [0; 34];
    stream.read_exact(&mut greeting)?;
    ensure!(greeting.starts_with(b"ADVR_V1\0"), "it is no runtime");
    Ok((
        greeting[8..24].try_into()?,
        u32::from_le_bytes(greeting[24..28].try_into()?),
    ))
}

pub fn resume(stream: impl Read + Write) -> Result<()> {
    send(stream, RESUME_RUNTIME, &[])
}

fn send(mut stream: impl Read + Write, command: [u8; 2], payload: &[u8]) -> Result<()> {
    let size = u16::try_from(HEADER + payload.len())?.to_le_bytes();
    stream.write_all(&[&MAGIC[..], &size, &command, &[0, 0], payload].concat())?;
    let mut answer = [0; HEADER + 4];
    stream.read_exact(&mut answer)?;
    let code = u32::from_le_bytes(answer[HEADER..].try_into()?);
    ensure!(code == 0, "the runtime answered {code:#010x}");
    Ok(())
}
