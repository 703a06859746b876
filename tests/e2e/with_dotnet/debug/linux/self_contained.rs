//! Self-contained programs, put together from an installed runtime.

use std::path::Path;
use std::process::Command;

use kit::runtime_root;
use serde_json::json;

use super::super::programs::{Build, Program};

/// Makes `folder` a self-contained copy of the Release build, and gives the folder's two launchers.
pub fn self_contained(folder: &Path) -> [Program; 2] {
    let root = runtime_root(10);
    let parts = [
        Build::Release.folder().join("out"),
        root.join("shared"),
        root.join("host"),
    ];
    for file in parts
        .iter()
        .flat_map(|part| kit::files(part))
        .filter(|file| file.extension().is_none_or(|ending| ending != "json"))
    {
        // By another process: a file that this one had open for writing could not be run while tests fork.
        match file.extension() {
            Some(_) => kit::copy(&file, &folder.join(file.file_name().unwrap())),
            None => drop(kit::run(Command::new("cp").arg(&file).arg(folder))),
        }
    }
    kit::run(Command::new("chmod").args(["-R", "a+rX"]).arg(folder));
    ["Debuggee", "Site"].map(|name| Program {
        path: folder.join(name),
        root: None,
    })
}

/// Makes a self-contained single file of the Release build, which the SDK cannot do without a runtime pack.
/// It claims to hold the runtime of this version.
pub fn self_contained_single_file(folder: &Path, version: &str) -> Program {
    const NAME_PLACEHOLDER: &[u8] =
        b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2";
    let root = runtime_root(10);
    let host = kit::files(&root.join("packs"))
        .into_iter()
        .find(|file| file.ends_with("singlefilehost"))
        .unwrap();
    let mut bytes = std::fs::read(host).unwrap();
    let name_at = memchr::memmem::find(&bytes, NAME_PLACEHOLDER).unwrap();
    bytes[name_at..][..NAME_PLACEHOLDER.len()].fill(0);
    bytes[name_at..][..12].copy_from_slice(b"Debuggee.dll");
    let offset_at = memchr::memmem::find(&bytes, b"\x8b\x12\x02\xb9\x6a\x61\x20\x38").unwrap() - 8;

    let config = json!({"runtimeOptions": {"includedFrameworks": [{"name": "Microsoft.NETCore.App", "version": version}]}});
    let dlls = [
        Build::Release.folder().join("out"),
        root.join("shared/Microsoft.NETCore.App"),
    ]
    .map(|part| kit::files(&part))
    .concat();
    let dlls = dlls
        .iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "dll"));
    let dlls = dlls.map(|file| {
        (
            1,
            file.file_name().unwrap().to_str().unwrap(),
            std::fs::read(file).unwrap(),
        )
    });
    let mut entries = Vec::new();
    for (kind, name, content) in [(
        4,
        "Debuggee.runtimeconfig.json",
        config.to_string().into_bytes(),
    )]
    .into_iter()
    .chain(dlls)
    {
        bytes.resize(bytes.len().next_multiple_of(4096), 0);
        let place = [bytes.len(), content.len(), 0]
            .map(usize::to_le_bytes)
            .concat();
        entries.push([&place, &[kind, name.len() as u8][..], name.as_bytes()].concat());
        bytes.extend(content);
    }
    let manifest_at = bytes.len().to_le_bytes();
    bytes[offset_at..][..8].copy_from_slice(&manifest_at);
    // Version 6.0 and the count; an id; no deps.json; where the runtimeconfig.json is; no flags.
    bytes.extend([6, 0, entries.len() as u32].map(u32::to_le_bytes).concat());
    bytes.extend(
        [
            &b"\x02id"[..],
            &[0; 16],
            &entries[0][..16],
            &[0; 8],
            &entries.concat(),
        ]
        .concat(),
    );

    let (written, path) = (folder.join("written"), folder.join("Debuggee"));
    std::fs::write(&written, bytes).unwrap();
    kit::run(Command::new("install").arg(written).arg(&path));
    kit::copy(
        &Build::Release.folder().join("out/Debuggee.pdb"),
        &folder.join("Debuggee.pdb"),
    );
    Program { path, root: None }
}
