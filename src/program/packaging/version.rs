//! The versions of NuGet packages.

/// A version without what follows a `+`, such as the hash of a commit.
pub fn without_metadata(version: &str) -> &str {
    version
        .split_once('+')
        .map_or(version, |(before, _)| before)
}

/// A version as nuget.org serves it: with three numbers or a fourth that is not 0, no leading zeros and no metadata.
pub fn normalized_version(version: &str) -> Option<String> {
    let version = without_metadata(version);
    let (release, label) = version.split_at(version.find('-').unwrap_or(version.len()));
    let numbers: Option<Vec<u32>> = release.split('.').map(|part| part.parse().ok()).collect();
    let release = match numbers?[..] {
        [major] => format!("{major}.0.0"),
        [major, minor] => format!("{major}.{minor}.0"),
        [major, minor, patch] | [major, minor, patch, 0] => format!("{major}.{minor}.{patch}"),
        [major, minor, patch, revision] => format!("{major}.{minor}.{patch}.{revision}"),
        _ => return None,
    };
    Some(release + label)
}
