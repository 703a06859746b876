//! Small dumps and libraries of each format, from which the fuzzer starts.

use std::path::PathBuf;

const IS_ARM: bool = cfg!(target_arch = "aarch64");
const ELF_MACHINE: u64 = if IS_ARM { 183 } else { 62 };
const MACH_CPU: u32 = if IS_ARM { 0x0100_000C } else { 0x0100_0007 };
const WINDOWS_PROCESSOR: u32 = if IS_ARM { 12 } else { 9 };

/// Where the seeds have their runtime and their assembly.
const RUNTIME: u64 = 0x10_0000;
const ASSEMBLY: u64 = 0x20_0000;
pub const ADDRESSES: [u64; 3] = [RUNTIME, ASSEMBLY, ASSEMBLY + 0x210];
const TIME_STAMP: u32 = 0x1234_5678;
const IMAGE_SIZE: u32 = 0x2000;

/// The folder that `fuzz/run` names.
fn scratch_folder() -> PathBuf {
    let folder = std::env::var_os("FUZZ_FOLDER");
    folder.expect("start this with fuzz/run").into()
}

/// The file that stands for every mapped file.
pub fn mapped_file() -> PathBuf {
    scratch_folder().join("mapped.dll")
}

pub fn write() {
    std::fs::write(mapped_file(), pe_library()).unwrap();
    let runtime_info = [
        b"DotNetRuntimeInfo\0\0\0\x02\0\0\0".to_vec(),
        vec![20; 72],
        longs(&[10, 0, 1]),
    ];
    let shared = "/dotnet/Microsoft.NETCore.App/10.0.1/libcoreclr.so";
    for (name, content) in [
        ("shared", elf_core(shared, &[])),
        ("self-contained", elf_core("/app/libcoreclr.so", &[])),
        ("single-file", elf_core("/app/app", &runtime_info.concat())),
        ("minidump", minidump()),
        ("mach-core", mach_core()),
        ("elf", elf_library()),
        ("pe", pe_library()),
        ("mach", mach_library()),
    ] {
        std::fs::write(scratch_folder().join("corpus/dump").join(name), content).unwrap();
    }
}

fn longs(values: &[u32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

fn words(values: &[u64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// A file with each part at its offset, and zeros between them.
fn laid_out(parts: &[(usize, Vec<u8>)]) -> Vec<u8> {
    let mut file = Vec::new();
    for (offset, part) in parts {
        assert!(file.len() <= *offset, "the parts overlap at {offset:#x}");
        file.resize(*offset, 0);
        file.extend(part);
    }
    file
}

/// An ELF file with these segments, each of which has a kind, an address and its bytes.
fn elf(kind: u64, segments: &[(u64, u64, Vec<u8>)]) -> Vec<u8> {
    let count = segments.len() as u64;
    let mut file = b"\x7FELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(words(&[
        kind | ELF_MACHINE << 16,
        0,
        64,
        0,
        64 << 32 | 56 << 48,
        count,
    ]));
    let mut offset = 64 + 56 * count;
    for (kind, address, bytes) in segments {
        let len = bytes.len() as u64;
        file.extend(words(&[*kind, offset, *address, 0, len, len, 4]));
        offset += len;
    }
    file.extend(segments.iter().flat_map(|(_, _, bytes)| bytes));
    file
}

fn note(kind: u32, content: &[u8]) -> Vec<u8> {
    let mut note = [
        &longs(&[4, content.len() as u32, kind]),
        &b"GNU\0"[..],
        content,
    ]
    .concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

const PT_LOAD: u64 = 1;
const PT_NOTE: u64 = 4;

fn elf_library() -> Vec<u8> {
    const NT_GNU_BUILD_ID: u32 = 3;
    let image = elf(3, &[(PT_NOTE, 120, note(NT_GNU_BUILD_ID, &[7; 20]))]);
    let version = b"@(#)Version 10.0.125.57005 @Commit: 0123456789";
    [&image[..], version].concat()
}

/// A core whose runtime is in a file at this path, which ends with `appended`.
fn elf_core(runtime_path: &str, appended: &[u8]) -> Vec<u8> {
    const NT_PRSTATUS: u32 = 1;
    const NT_FILE: u32 = 0x4649_4C45;
    const NT_SIGINFO: u32 = 0x5349_4749;
    let mappings = [
        2,
        0x1000,
        RUNTIME,
        RUNTIME + 0x1000,
        0,
        ASSEMBLY,
        ASSEMBLY + 0x400,
        0,
    ];
    let paths = format!("{runtime_path}\0/app/App.dll\0");
    let status = [longs(&[11, 0, 0, 11, 0, 0, 0, 0, 77, 0]), vec![5; 352]];
    let notes = [
        note(NT_PRSTATUS, &status.concat()),
        note(NT_SIGINFO, &longs(&[11, 0, 1, 0, 16, 0])),
        note(NT_FILE, &[words(&mappings), paths.into()].concat()),
    ];
    let segments = [
        (PT_NOTE, 0, notes.concat()),
        (PT_LOAD, RUNTIME, [&elf_library(), appended].concat()),
        (PT_LOAD, ASSEMBLY, pe_library()[..0x100].to_vec()),
    ];
    elf(4, &segments)
}

/// A 64-bit library with one section, which holds one address and its relocation.
fn pe_library() -> Vec<u8> {
    laid_out(&[
        (0, b"MZ".to_vec()),
        (
            0x3C,
            longs(&[0x40, 0x4550, 0x1_8664, TIME_STAMP, 0, 0, 0x2022_00F0, 0x20B]),
        ),
        (0x70, words(&[0x1_8000_0000])),
        (0x90, longs(&[IMAGE_SIZE, 0x200])),
        (0xC4, longs(&[16])),
        (0xF0, longs(&[0x1000, 12])),
        (0x150, longs(&[0x20, 0x1000, 0x20, 0x200])),
        (0x200, longs(&[0x1000, 12, 0xA010, 0])),
        (0x210, words(&[0x1_8000_1000, 0])),
    ])
}

fn minidump() -> Vec<u8> {
    let name = |path: &str| {
        let units: Vec<_> = path.encode_utf16().flat_map(u16::to_le_bytes).collect();
        [longs(&[units.len() as u32]), units].concat()
    };
    let module = |base: u64, name_offset| {
        let fields = [
            IMAGE_SIZE,
            0,
            TIME_STAMP,
            name_offset,
            0,
            0,
            10 << 16,
            125 << 16,
        ];
        [words(&[base]), longs(&fields), vec![0; 68]].concat()
    };
    // Each stream has its kind, its offset and its bytes.
    let streams = [
        (7, 0x60, longs(&[WINDOWS_PROCESSOR])),
        (
            4,
            0x70,
            [longs(&[2]), module(RUNTIME, 0x240), module(ASSEMBLY, 0x280)].concat(),
        ),
        (
            3,
            0x150,
            longs(&[1, 77, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x110, 0x2A0]),
        ),
        (5, 0x190, longs(&[1, RUNTIME as u32, 0, 0x20, 0x2A0])),
        (9, 0x1B0, words(&[1, 0x2C0, RUNTIME + 0x10, 0x40])),
        (
            6,
            0x1E0,
            longs(&[77, 0, 0xC000_0005, 0, 0, 0, 0, 0, 2, 0, 1, 0, 16, 0]),
        ),
    ];
    let mut header = [b"MDMP".to_vec(), longs(&[0, streams.len() as u32, 16])].concat();
    let mut parts = Vec::new();
    for (kind, offset, bytes) in streams {
        header.extend(longs(&[kind, bytes.len() as u32, offset]));
        parts.push((offset as usize, bytes));
    }
    parts.insert(0, (0, header));
    parts.extend([
        (0x240, name("/r/libcoreclr.so")),
        (0x280, name("/r/App.dll")),
        (0x2A0, vec![7; 0x110]),
    ]);
    laid_out(&parts)
}

fn mach(kind: u32, commands: &[Vec<u8>]) -> Vec<u8> {
    let [count, size] = [commands.len(), commands.concat().len()].map(|number| number as u32);
    let header = longs(&[0xFEED_FACF, MACH_CPU, 0, kind, count, size, 0, 0]);
    [header, commands.concat()].concat()
}

fn mach_command(kind: u32, body: &[u8]) -> Vec<u8> {
    [&longs(&[kind, body.len() as u32 + 8]), body].concat()
}

fn mach_code_segment(address: u64, offset: u64, len: u64) -> Vec<u8> {
    mach_command(0x19, &words(&[0, 0, address, len, offset, len, 5 << 32, 0]))
}

fn mach_library() -> Vec<u8> {
    let name = [&longs(&[24, 0, 0, 0])[..], b"@rpath/libcoreclr.dylib\0"];
    let commands = [
        mach_code_segment(0, 0, 0x1000),
        mach_command(0xD, &name.concat()),
        mach_command(0x1B, &[9; 16]),
    ];
    mach(6, &commands)
}

fn mach_core() -> Vec<u8> {
    let commands = [
        mach_command(4, &[7; 280]),
        mach_code_segment(RUNTIME, 0x240, 0x100),
        mach_code_segment(ASSEMBLY, 0x340, 0x100),
        mach_code_segment(0x7FFF_FFFF_0000_0000, 0x440, 40),
    ];
    laid_out(&[
        (0, mach(4, &commands)),
        (0x240, mach_library()),
        (0x340, mach(2, &[mach_code_segment(0, 0, 0x1000)])),
        (0x440, b"THREADINFO".to_vec()),
        (0x450, longs(&[5, 1, 77, 0, 0, 0])),
    ])
}
