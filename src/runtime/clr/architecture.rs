//! The runtime's libraries are loaded into our process, so a target must be for our processor.

use std::env::consts::ARCH;
use std::path::Path;

use anyhow::{Result, bail};

use crate::metadata::Source;

const OTHER: &str = "another processor";

pub fn of_elf(machine: u16) -> &'static str {
    match machine {
        3 => "x86",
        40 => "arm",
        62 => "x86_64",
        183 => "aarch64",
        _ => OTHER,
    }
}

pub fn of_mach(cpu: u32) -> &'static str {
    match cpu {
        0x0100_0007 => "x86_64",
        0x0100_000C => "aarch64",
        _ => OTHER,
    }
}

fn of_pe(machine: u16) -> &'static str {
    match machine {
        0x014C => "x86",
        0x01C4 => "arm",
        0x8664 => "x86_64",
        0xAA64 => "aarch64",
        _ => OTHER,
    }
}

/// `None` for a script or a universal binary.
fn of_binary(head: &[u8]) -> Option<&'static str> {
    let short = |at: usize| Some(u16::from_le_bytes(*head.get(at..)?.first_chunk()?));
    let long = |at: usize| Some(u32::from_le_bytes(*head.get(at..)?.first_chunk()?));
    match head {
        [0x7F, b'E', b'L', b'F', ..] => short(18).map(of_elf),
        [0xCF, 0xFA, 0xED, 0xFE, ..] => long(4).map(of_mach),
        [b'M', b'Z', ..] => short(long(0x3C)? as usize + 4).map(of_pe),
        _ => None,
    }
}

/// For a native program or library.
pub fn check(binary: &Path) -> Result<()> {
    let head = Source::open(binary)
        .and_then(|file| file.head(1024).read())
        .unwrap_or_default();
    match of_binary(&head) {
        Some(theirs @ ("x86" | "arm")) => bail!(
            "it is a 32-bit program ({theirs}), and only 64-bit ones can be debugged. Build it for AnyCPU, x64 or \
             arm64, and run it on a 64-bit .NET"
        ),
        Some(theirs) if theirs != ARCH => bail!(
            "it is a program for {theirs}, and this mcp-discover is for {ARCH}. Use the build of mcp-discover for \
             {theirs}, or run the program on a .NET for {ARCH}"
        ),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_names_its_processor() {
        let pe = |machine: &[u8]| {
            [&b"MZ"[..], &[0; 0x3A], &[0x40, 0, 0, 0], b"PE\0\0", machine].concat()
        };
        assert_eq!(of_binary(&pe(&[0x4C, 0x01])), Some("x86"));
        assert_eq!(of_binary(&pe(&[0x64, 0xAA])), Some("aarch64"));
        assert_eq!(of_binary(&pe(&[])), None);
        assert_eq!(
            of_binary(&[&b"\x7FELF"[..], &[0; 14], &[183, 0]].concat()),
            Some("aarch64")
        );
        assert_eq!(of_binary(b"\xCF\xFA\xED\xFE\x07\0\0\x01"), Some("x86_64"));
        assert_eq!(of_binary(b"#!/bin/sh\n"), None);
        assert!(check(&std::env::current_exe().unwrap()).is_ok());
    }
}
