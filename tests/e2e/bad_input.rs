//! Damaged, foreign and awkward files.

use std::io::Write;

use crate::run::{BINARY, SAMPLE_MEMBERS, Scratch, assert_has, sample_dll};

fn sample_bytes() -> Vec<u8> {
    std::fs::read(sample_dll()).unwrap()
}

/// The sample with some bytes overwritten, wherever they occur.
fn patched(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = sample_bytes();
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, old).collect();
    assert!(!places.is_empty() && new.len() <= old.len());
    places
        .into_iter()
        .for_each(|at| bytes[at..at + new.len()].copy_from_slice(new));
    bytes
}

fn package(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_bad_file_gives_one_warning_and_the_scan_goes_on() {
    for (content, cause) in [
        (Vec::new(), "the file is empty"),
        (
            b"version https://git-lfs.example/spec/v1\n".to_vec(),
            "no PE header",
        ),
        (
            sample_bytes()[..100].to_vec(),
            "the PE header is damaged or cut short",
        ),
        (sample_bytes()[..3000].to_vec(), "truncated"),
        (patched(b"BSJB", b"XXXX"), "no BSJB signature"),
        (patched(b"#Strings", b"#Strongs"), "no #Strings heap"),
    ] {
        let scratch = Scratch::with_sample();
        scratch.write("in/Bad.dll", content);
        let scanned = scratch.scan("in", &[]);
        scanned.assert_warns(&["Bad.dll", cause]);
        assert_eq!(scanned.field("MethodName"), SAMPLE_MEMBERS);
        scratch
            .run(&["in", "out", "--strict"])
            .assert_fails(2, &["Bad.dll", "--strict"]);
        scratch
            .run(&["in/Bad.dll", "out"])
            .assert_fails(1, &["Bad.dll", cause]);
        scratch
            .run(&["methods", "in/Bad.dll"])
            .assert_fails(1, &["Bad.dll", cause]);
    }
}

#[test]
fn native_and_other_files_are_passed_over_quietly() {
    let scratch = Scratch::with_sample();
    scratch.copy(BINARY.as_ref(), "in/native.dll");
    scratch.copy(BINARY.as_ref(), "in/mcp-discover");
    scratch.write("in/Bookshelf.deps.json", "{ not JSON");
    scratch.write("in/LICENSE", "text");
    let mut native_pe = sample_bytes();
    native_pe[0x168..0x170].fill(0);
    scratch.write("in/windows.dll", native_pe);
    let scanned = scratch.scan("in", &["--strict"]);
    scanned.assert_is_sample("Bookshelf.dll");
    assert_eq!(scanned.summary["nativeFiles"], 2);
    scratch
        .run(&["in/mcp-discover", "out"])
        .assert_fails(1, &["native binary, not a .NET"]);
}

#[test]
fn a_native_aot_program_says_which_file_to_scan() {
    let scratch = Scratch::new();
    // The SDK cannot compile one offline; what tells it apart is this export.
    scratch.write(
        "in/Server",
        b"\x7FELF\x02\x01\x01\0DotNetRuntimeDebugHeader\0",
    );
    scratch
        .run(&["in/Server", "out"])
        .assert_fails(1, &["Native AOT", "Server.dll"]);
    scratch
        .scan("in", &[])
        .assert_warns(&["Server is a Native AOT program"]);
}

#[test]
fn the_uncompressed_table_stream_reads_alike() {
    let scratch = Scratch::new();
    scratch.write("in/Bookshelf.dll", patched(b"#~\0\0", b"#-"));
    scratch.scan("in", &[]).assert_is_sample("Bookshelf.dll");
}

#[test]
fn an_empty_scan_says_what_it_saw_and_writes_what_the_original_does() {
    let scratch = Scratch::new();
    scratch.write("in/Server.csproj", "");
    scratch
        .run(&["in", "out", "--fail-on-empty"])
        .assert_fails(2, &["0 assemblies", "dotnet build", "--fail-on-empty"]);
    scratch.scan("in", &["-m"]).assert_warns(&["no MCP tools"]);
    for (ours, theirs) in [
        ("out/mcp-metadata.json", "empty.json"),
        ("out/mcp-metadata.md", "empty.md"),
    ] {
        let expected =
            std::fs::read_to_string(kit::repo("fixtures/Golden/expected").join(theirs)).unwrap();
        assert_eq!(scratch.read(ours).replace("\r\n", "\n"), expected);
    }
}

#[test]
fn a_failed_run_leaves_the_earlier_output_whole() {
    let scratch = Scratch::with_sample();
    scratch.write("out/mcp-metadata.json", "earlier");
    scratch.write("out/mcp-metadata.md/in-the-way", "");
    scratch
        .run(&["in", "out", "-m"])
        .assert_fails(1, &["cannot write", "mcp-metadata.md"]);
    scratch
        .run(&["in", "out/mcp-metadata.json"])
        .assert_fails(1, &["cannot create the output folder"]);
    scratch.write("in/Bookshelf.dll", "MZ");
    scratch
        .run(&["in", "out", "--strict"])
        .assert_fails(2, &["nothing was written"]);
    scratch
        .run(&["in", "out", "--fail-on-empty"])
        .assert_fails(2, &["nothing was written"]);
    assert_eq!(scratch.read("out/mcp-metadata.json"), "earlier");
    assert_eq!(
        kit::files(&scratch.path("out")).len(),
        2,
        "a temporary file was left"
    );
}

#[test]
fn a_pdb_that_cannot_be_used_costs_only_the_lines() {
    let pdb = std::fs::read(sample_dll().with_extension("pdb")).unwrap();
    let mut other_build = pdb.clone();
    other_build[0x7C] ^= 1;
    for (content, cause) in [
        (other_build, "another build"),
        (pdb[..200].to_vec(), "truncated"),
        (b"Microsoft C/C++ MSF 7.00".to_vec(), "Windows PDB"),
    ] {
        let scratch = Scratch::with_sample();
        scratch.write("in/Bookshelf.pdb", content);
        let scanned = scratch.scan("in", &["--details", "--strict"]);
        scanned.assert_warns(&["Bookshelf.dll", cause]);
        assert_eq!(scanned.field("WireName").len(), 7);
        assert!(
            scanned
                .members()
                .all(|member| member["SourceLine"].is_null())
        );
        scratch.scan("in", &[]).assert_is_sample("Bookshelf.dll");
    }
}

#[test]
fn text_from_an_assembly_cannot_drive_the_terminal_or_the_page() {
    let scratch = Scratch::new();
    scratch.write(
        "in/Bookshelf.dll",
        patched(b"RecommendBook\0", b"\x1b[2J\n<b>|`x`!"),
    );
    assert_has(
        &scratch.run(&["methods", "in/Bookshelf.dll"]).stdout,
        &[r"\u001B[2J\u000A<b>"],
    );
    scratch.scan("in", &["-m"]);
    assert_has(
        &scratch.read("out/mcp-metadata.md"),
        &[r"| ``\u001B[2J <b>\|`x`!`` | Recommend a book |"],
    );
}

#[test]
fn a_damaged_package_spoils_only_its_bad_entries() {
    let scratch = Scratch::new();
    scratch.write(
        "A.NUPKG",
        package(&[
            ("lib/Bad.dll", b"MZ"),
            ("lib/Bookshelf.dll", &sample_bytes()),
        ]),
    );
    let scanned = scratch.scan("A.NUPKG", &[]);
    scanned.assert_warns(&["A.NUPKG/lib/Bad.dll"]);
    assert_eq!(scanned.paths(), ["A.NUPKG/lib/Bookshelf.dll"]);
    scratch.write(
        "cut.nupkg",
        &package(&[("lib/Bookshelf.dll", &sample_bytes())])[..500],
    );
    scratch
        .run(&["cut.nupkg", "out"])
        .assert_fails(1, &["cut.nupkg", "Zip"]);
}

#[test]
fn compressed_data_has_limits() {
    let claiming = |size: u32| {
        let mut bytes = package(&[("Big.dll", &sample_bytes())]);
        let directory = memchr::memmem::rfind(&bytes, b"PK\x01\x02").unwrap();
        bytes[directory + 24..directory + 28].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    let scratch = Scratch::new();
    scratch.write("entry.nupkg", claiming(300 << 20));
    scratch
        .run(&["entry.nupkg", "out", "--strict"])
        .assert_fails(2, &["Big.dll", "256 MiB"]);
    scratch.write("total.nupkg", claiming(3 << 30));
    scratch
        .run(&["total.nupkg", "out"])
        .assert_fails(1, &["total.nupkg", "2 GiB"]);
    scratch.write("lie.nupkg", claiming(10));
    scratch
        .run(&["lie.nupkg", "out", "--strict"])
        .assert_fails(2, &["Big.dll"]);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;
    use crate::run::finish;

    #[test]
    fn links_are_followed_and_loops_end() {
        let scratch = Scratch::new();
        scratch.copy(&sample_dll(), "elsewhere/deep/Bookshelf.dll");
        scratch.write("in/sub/keep", "");
        for (target, link) in [
            ("..", "in/sub/up"),
            (".", "in/self"),
            ("../elsewhere", "in/b"),
            ("../elsewhere/deep", "in/a"),
            ("../in", "elsewhere/back"),
        ] {
            symlink(target, scratch.path(link)).unwrap();
        }
        let scanned = scratch.scan("in", &["--strict"]);
        scanned.assert_is_sample("a/Bookshelf.dll");
        assert_eq!(scanned.summary["assembliesScanned"], 1);
    }

    #[test]
    fn a_link_to_nothing_or_to_itself_is_one_warning() {
        for (target, cause) in [("gone", "No such file"), ("x.dll", "symbolic links")] {
            let scratch = Scratch::with_sample();
            symlink(target, scratch.path("in/x.dll")).unwrap();
            scratch.scan("in", &[]).assert_warns(&["x.dll", cause]);
        }
    }

    #[test]
    fn a_fifo_never_blocks() {
        let scratch = Scratch::with_sample();
        kit::run(Command::new("mkfifo").args([
            scratch.path("in/pipe.dll"),
            scratch.path("in/Bookshelf.pdb"),
        ]));
        scratch
            .scan("in", &["--strict"])
            .assert_is_sample("Bookshelf.dll");
        scratch
            .scan("in", &["--details"])
            .assert_warns(&["PDB", "not a regular file"]);
        scratch
            .run(&["in/pipe.dll", "out"])
            .assert_fails(1, &["pipe.dll", "not a regular file"]);
    }

    #[test]
    fn names_need_not_be_utf8_or_printable() {
        let scratch = Scratch::new();
        let folder = OsStr::from_bytes(b"caf\xE9");
        scratch.copy(
            &sample_dll(),
            std::path::Path::new(folder).join(OsStr::from_bytes(b"\xFF.dll")),
        );
        scratch.scan(folder, &[]).assert_is_sample("\u{FFFD}.dll");
        scratch.write("in/a\n::error::b.dll", "");
        assert_has(
            &scratch.scan("in", &[]).warnings[0],
            &[r"a\u000A::error::b.dll"],
        );
    }

    #[test]
    fn a_forbidden_file_or_folder_is_one_warning() {
        const NOBODY: u32 = 65534;
        let scratch = Scratch::with_sample();
        // Copied by another process: a file that this one had open for writing could not be run while tests fork.
        kit::run(Command::new("cp").arg(BINARY).arg(scratch.path("program")));
        scratch.write("in/Secret.dll", "");
        scratch.write("in/private/Other.dll", "");
        for (path, mode) in [("", 0o777), ("in/Secret.dll", 0), ("in/private", 0)] {
            std::fs::set_permissions(scratch.path(path), PermissionsExt::from_mode(mode)).unwrap();
        }
        let mut command = Command::new(scratch.path("program"));
        command.args(["in", "out"]).current_dir(scratch.path(""));
        if std::fs::read(scratch.path("in/Secret.dll")).is_ok() {
            command.uid(NOBODY);
        }
        let ran = finish(&mut command);
        std::fs::set_permissions(scratch.path("in/private"), PermissionsExt::from_mode(0o700))
            .unwrap();
        assert_eq!((ran.code, ran.stderr.lines().count()), (0, 2), "{ran:?}");
        assert_has(
            &ran.stderr,
            &[
                "Secret.dll: Permission denied",
                "private: Permission denied",
            ],
        );
        assert_has(&ran.stdout, &["4 tools"]);
    }
}
