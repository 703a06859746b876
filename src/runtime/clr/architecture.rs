//! Tells which processor a binary or a dump is for, by the names of `std::env::consts::ARCH`.
//!
//! The runtime's libraries are loaded into our process, so a target must be for our processor.

use std::env::consts::ARCH;
use std::path::Path;

use anyhow::{Result, bail};

use crate::metadata::Source;

const OTHER: &str = "another processor";

/// The offset in an ELF header of `e_machine`, and in a Mach-O header of `cputype`.
const ELF_MACHINE: usize = 18;
const MACH_CPU: usize = 4;
/// The offset in a DOS header of `e_lfanew`, which gives the position of the PE signature.
const PE_SIGNATURE_POINTER: usize = 0x3C;
const PE_SIGNATURE_SIZE: usize = 4;
/// How much of a file is read to find its processor.
const HEADERS_SIZE: u64 = 1024;

pub fn is_32_bit(architecture: &str) -> bool {
    matches!(architecture, "x86" | "arm")
}

/// The processor that an ELF header's `e_machine` names.
pub fn of_elf(machine: u16) -> &'static str {
    match machine {
        3 => "x86",
        40 => "arm",
        62 => "x86_64",
        183 => "aarch64",
        _ => OTHER,
    }
}

/// The processor that a Mach-O header's `cputype` names.
pub fn of_mach(cpu: u32) -> &'static str {
    match cpu {
        0x0100_0007 => "x86_64",
        0x0100_000C => "aarch64",
        _ => OTHER,
    }
}

/// The processor that a COFF header's `Machine` names.
fn of_pe(machine: u16) -> &'static str {
    match machine {
        0x014C => "x86",
        0x01C4 => "arm",
        0x8664 => "x86_64",
        0xAA64 => "aarch64",
        _ => OTHER,
    }
}

/// The processor of a file that starts with these bytes. A script or a universal binary has none.
pub fn of_binary(head: &[u8]) -> Option<&'static str> {
    let u16_at = |at: usize| Some(u16::from_le_bytes(*head.get(at..)?.first_chunk()?));
    let u32_at = |at: usize| Some(u32::from_le_bytes(*head.get(at..)?.first_chunk()?));
    match head {
        [0x7F, b'E', b'L', b'F', ..] => u16_at(ELF_MACHINE).map(of_elf),
        [0xCF, 0xFA, 0xED, 0xFE, ..] => u32_at(MACH_CPU).map(of_mach),
        [b'M', b'Z', ..] => {
            let signature = u32_at(PE_SIGNATURE_POINTER)? as usize;
            u16_at(signature + PE_SIGNATURE_SIZE).map(of_pe)
        }
        _ => None,
    }
}

/// Fails if a native program or library is for another processor than ours.
pub fn check(binary: &Path) -> Result<()> {
    let head = Source::open(binary)
        .and_then(|file| file.head(HEADERS_SIZE).read())
        .unwrap_or_default();
    match of_binary(&head) {
        Some(theirs) if is_32_bit(theirs) => bail!(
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

/// The most bytes that a call instruction takes, without its prefixes.
pub const LONGEST_CALL: usize = 7;

/// Whether the last instruction in some code of our processor can be a call.
pub fn ends_with_call(code: &[u8]) -> bool {
    if cfg!(target_arch = "aarch64") {
        code.last_chunk()
            .is_some_and(|&last| is_arm64_call(u32::from_le_bytes(last)))
    } else {
        (0..code.len()).any(|start| is_x64_call(&code[start..]))
    }
}

fn is_arm64_call(instruction: u32) -> bool {
    let is_bl = instruction & 0xFC00_0000 == 0x9400_0000;
    let is_blr = instruction & 0xFFFF_FC1F == 0xD63F_0000;
    is_bl || is_blr
}

/// Whether the bytes are exactly one near call.
fn is_x64_call(bytes: &[u8]) -> bool {
    const CALL_EXTENSION: u8 = 2;
    const HAS_SIB: u8 = 4;
    const NO_BASE: u8 = 5;
    match bytes {
        [0xE8, distance @ ..] => distance.len() == 4,
        [0xFF, mod_rm, rest @ ..] if (mod_rm >> 3) & 7 == CALL_EXTENSION => {
            let (mode, operand) = (mod_rm >> 6, mod_rm & 7);
            let has_sib = mode != 3 && operand == HAS_SIB;
            let base = rest
                .first()
                .filter(|_| has_sib)
                .map_or(operand, |sib| sib & 7);
            let displacement_len = match (mode, base) {
                (0, NO_BASE) | (2, _) => 4,
                (1, _) => 1,
                _ => 0,
            };
            rest.len() == usize::from(has_sib) + displacement_len
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_known_by_its_encoding() {
        let direct = [0xE8, 1, 2, 3, 4];
        let through_cell = [0xFF, 0x15, 1, 2, 3, 4];
        let through_stack = [0xFF, 0x54, 0x24, 8];
        for call in [&direct[..], &through_cell, &through_stack, &[0xFF, 0xD0]] {
            assert!(is_x64_call(call));
            assert!(!is_x64_call(&[call, &[0x90]].concat()));
        }
        assert!(!is_x64_call(&[0xFF, 0xE0]), "a jump");
        assert!(is_arm64_call(0x9400_0010) && is_arm64_call(0xD63F_0160));
        assert!(!is_arm64_call(0xD61F_0160), "a jump");
    }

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
