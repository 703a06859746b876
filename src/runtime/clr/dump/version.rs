//! The version of .NET, as the runtime's native files state it.

use memchr::memmem;

/// On Unix, each of the runtime's libraries has this mark, and then its file version as text.
pub const MARK: &[u8] = b"@(#)Version ";
/// A file version fits into this many bytes.
pub const SIZE: usize = 32;
/// Each part of the file version of a runtime that was built with no official number.
const UNNUMBERED: u32 = 42;

/// The version of .NET that a library's bytes state, if they state one.
pub fn stamped_in(library: &[u8]) -> Option<String> {
    let start = memmem::find(library, MARK)? + MARK.len();
    of_file_version(library[start..].get(..SIZE)?)
}

/// Converts a file version to a version of .NET. The file version 8.0.1525.16413 is that of 8.0.15, built in 2025.
pub fn of_file_version(file_version: &[u8]) -> Option<String> {
    let parts: Vec<u32> = String::from_utf8_lossy(file_version)
        .split('.')
        .take(3)
        .map_while(|part| part.parse().ok())
        .collect();
    let [major, minor, build] = parts[..] else {
        return None;
    };
    (major != UNNUMBERED).then(|| format!("{major}.{minor}.{}", build / 100))
}

pub fn major(version: &str) -> Option<u16> {
    version.split('.').next()?.parse().ok()
}

/// A version without the label of a preview, which a file version does not have.
pub fn without_label(version: &str) -> &str {
    version.split('-').next().unwrap_or(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_version_gives_the_version_of_dotnet() {
        assert_eq!(
            of_file_version(b"8.0.1525.16413 @Commit").unwrap(),
            "8.0.15"
        );
        assert_eq!(of_file_version(b"8.0"), None);
        assert_eq!(of_file_version(b"42.42.42.42424"), None);
    }
}
