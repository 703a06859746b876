//! Paths as .NET and MSBuild write them.

use std::path::{Component, Path, PathBuf};

/// Makes a typed path absolute, as .NET does: `..` is folded away and links stay unresolved.
///
/// MSBuild's properties hold backslashes on every platform, so they separate folders unless a file
/// of that very name exists.
pub fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    #[cfg(unix)]
    let path = &with_slashes(path);
    Ok(fold(&std::path::absolute(path)?))
}

/// The path with each backslash made a slash, unless a file has the path as it is.
#[cfg(unix)]
fn with_slashes(path: &Path) -> PathBuf {
    use std::os::unix::ffi::{OsStrExt, OsStringExt};

    let bytes = path.as_os_str().as_bytes();
    if !bytes.contains(&b'\\') || path.exists() {
        return path.to_owned();
    }
    let slashed = bytes
        .iter()
        .map(|&byte| if byte == b'\\' { b'/' } else { byte });
    std::ffi::OsString::from_vec(slashed.collect()).into()
}

/// A path that a project or solution file gives, from that file's folder.
pub fn resolve(file: &Path, written: &str) -> PathBuf {
    fold(&file.with_file_name("").join(written.replace('\\', "/")))
}

/// The relative path from `root` to `path`, both absolute. If they have nothing in common, `path` stays as it is.
pub fn relative(path: &Path, root: &Path) -> PathBuf {
    for (levels_up, folder) in root.ancestors().enumerate() {
        if let Ok(below) = path.strip_prefix(folder) {
            return Path::new(&"../".repeat(levels_up)).join(below);
        }
    }
    path.to_owned()
}

/// The path if it exists, or else one whose file name differs only in letter case.
pub fn find_ignoring_case(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return Some(path.to_owned());
    }
    let name = path.file_name()?;
    let entries = path.parent()?.read_dir().ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(name))
        .map(|entry| entry.path())
        .min()
}

/// The paths of what lies directly in a folder. An entry that cannot be read is left out.
pub fn paths_in(folder: &Path) -> std::io::Result<impl Iterator<Item = PathBuf> + use<>> {
    Ok(folder.read_dir()?.flatten().map(|entry| entry.path()))
}

/// Removes each `..` together with the folder before it, without asking the file system.
fn fold(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            folded.pop();
        } else {
            folded.push(part);
        }
    }
    folded
}
