//! The projects of a `.sln`, `.slnx` or `.slnf` file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::file_names::{has_extension, is_project};
use super::path::{find_ignoring_case, resolve};
use crate::support::text;

/// The C#, F# and Visual Basic projects that a solution or a solution filter lists. They need not exist.
pub fn projects(solution: &Path) -> Result<Vec<PathBuf>> {
    let text = text::read(solution)?;
    let listed = if has_extension(solution, &["slnx"]) {
        listed_in_xml(solution, &text)?
    } else if has_extension(solution, &["slnf"]) {
        listed_in_filter(solution, &text)?
    } else {
        listed_in_classic(solution, &text)
    };
    let projects: Vec<_> = listed
        .into_iter()
        .filter(|path| is_project(path))
        .map(|path| find_ignoring_case(&path).unwrap_or(path))
        .collect();
    ensure!(
        !projects.is_empty(),
        "it lists no C#, F# or Visual Basic project"
    );
    Ok(projects)
}

/// The paths in a `.slnx`.
fn listed_in_xml(solution: &Path, text: &str) -> Result<Vec<PathBuf>> {
    let document = roxmltree::Document::parse(text.trim_start())?;
    Ok(document
        .descendants()
        .filter(|node| node.has_tag_name("Project"))
        .filter_map(|node| node.attribute("Path"))
        .map(|written| resolve(solution, written))
        .collect())
}

/// The paths in a `.slnf`, which count from the solution that it filters.
fn listed_in_filter(filter: &Path, text: &str) -> Result<Vec<PathBuf>> {
    let json: serde_json::Value = serde_json::from_str(text)?;
    let solution = json["solution"]["path"]
        .as_str()
        .context("it names no solution")?;
    let solution = resolve(filter, solution);
    let projects: Vec<String> = serde_json::from_value(json["solution"]["projects"].clone())?;
    Ok(projects
        .iter()
        .map(|written| resolve(&solution, written))
        .collect())
}

/// The paths in a `.sln`, which has a line `Project("{kind}") = "Name", "Path", "{id}"` for each.
fn listed_in_classic(solution: &Path, text: &str) -> Vec<PathBuf> {
    /// The position of the path when such a line is split at its quotation marks.
    const PATH: usize = 5;
    text.split(['\r', '\n'])
        .filter(|line| line.trim_start().starts_with("Project("))
        .filter_map(|line| line.split('"').nth(PATH))
        .map(|written| resolve(solution, written))
        .collect()
}
