//! Paths as .NET and MSBuild write them.

use std::path::{Component, Path, PathBuf};

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| {
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

/// Makes a typed path absolute, as .NET does: `..` is folded away and links stay unresolved.
///
/// MSBuild's properties hold backslashes on every platform, so they separate folders unless a file
/// of that very name exists.
pub fn absolute(path: &Path) -> std::io::Result<PathBuf> {
    #[cfg(unix)]
    let path = &{
        use std::os::unix::ffi::{OsStrExt, OsStringExt};
        let bytes = path.as_os_str().as_bytes();
        let literal = !bytes.contains(&b'\\') || path.exists();
        let slashed = bytes.iter().map(|&byte| {
            if byte == b'\\' && !literal {
                b'/'
            } else {
                byte
            }
        });
        PathBuf::from(std::ffi::OsString::from_vec(slashed.collect()))
    };
    Ok(fold(&std::path::absolute(path)?))
}

/// A path that a project or solution file gives, from that file's folder.
pub fn resolve(file: &Path, written: &str) -> PathBuf {
    fold(&file.with_file_name("").join(written.replace('\\', "/")))
}

/// The way from `root` to `path`, both absolute.
pub fn relative(path: &Path, root: &Path) -> PathBuf {
    let up = |(levels, folder)| {
        Some(Path::new(&"../".repeat(levels)).join(path.strip_prefix(folder).ok()?))
    };
    root.ancestors()
        .enumerate()
        .find_map(up)
        .unwrap_or_else(|| path.to_owned())
}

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
