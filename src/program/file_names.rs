//! What a file's name says of its content.

use std::path::Path;

/// The endings of the files that fill build and source folders, which are not worth opening. Any other file may be
/// a single-file program, since on Unix that can have any name, dots included.
const NEVER_PROGRAMS: &[&str] = &[
    "xml",
    "json",
    "pdb",
    "globalconfig",
    "targets",
    "props",
    "config",
    "cs",
    "cache",
    "txt",
    "so",
    "dylib",
    "a",
    "o",
    "lib",
    "nupkg",
    "nuspec",
    "zip",
    "md",
    "csproj",
    "fs",
    "vb",
    "resx",
    "resources",
    "editorconfig",
    "js",
    "ts",
    "map",
    "css",
    "html",
    "png",
    "jpg",
    "svg",
    "yml",
    "yaml",
    "py",
    "h",
    "log",
    "node",
    "dbg",
];

/// Whether a path has one of these extensions, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| {
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

pub fn is_named_as_assembly(path: &Path) -> bool {
    has_extension(path, &["dll", "exe"])
}

/// Whether a file of this name may be an assembly or a single-file program.
pub fn is_candidate(path: &Path) -> bool {
    is_named_as_assembly(path) || !has_extension(path, NEVER_PROGRAMS)
}

pub fn is_package(path: &Path) -> bool {
    has_extension(path, &["nupkg"])
}

pub fn is_project(path: &Path) -> bool {
    has_extension(path, &["csproj", "fsproj", "vbproj"])
}

pub fn is_solution(path: &Path) -> bool {
    has_extension(path, &["sln", "slnx", "slnf"])
}
