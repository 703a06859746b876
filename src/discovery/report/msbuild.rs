//! Warnings in MSBuild's canonical format.

use crate::discovery::model::Warning;

pub fn warning(warning: &Warning) -> String {
    format!("{} : warning {}: {}", origin(&warning.path), warning.kind.name_and_code().1, warning.message)
}

/// MSBuild ends the origin at its first colon after a drive's, so a file's name could forge the rest.
fn origin(path: &str) -> String {
    let (drive, rest) = path.split_at_checked(2).unwrap_or(("", path));
    drive.to_owned() + &rest.replace(':', "\\u003A")
}
