//! The projects of a `.sln`, `.slnx` or `.slnf` file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{folder, has_extension, project, resolve};
use crate::support::text;

pub fn is_solution(path: &Path) -> bool {
    has_extension(path, &["sln", "slnx", "slnf"])
}

pub fn projects(solution: &Path) -> Result<Vec<PathBuf>> {
    let text = text::read(solution)?;
    let mut base = solution.to_owned();
    let names: Vec<String> = if has_extension(solution, &["slnx"]) {
        let document = roxmltree::Document::parse(text.trim_start())?;
        let projects = document
            .descendants()
            .filter(|node| node.has_tag_name("Project"));
        projects
            .filter_map(|node| node.attribute("Path"))
            .map(str::to_owned)
            .collect()
    } else if has_extension(solution, &["slnf"]) {
        let filter: serde_json::Value = serde_json::from_str(&text)?;
        base = resolve(
            solution,
            filter["solution"]["path"]
                .as_str()
                .context("it names no solution")?,
        );
        serde_json::from_value(filter["solution"]["projects"].clone())?
    } else {
        // Project("{kind}") = "Name", "Path", "{id}"
        let projects = text
            .split(['\r', '\n'])
            .filter(|line| line.trim_start().starts_with("Project("));
        projects
            .filter_map(|line| line.split('"').nth(5))
            .map(str::to_owned)
            .collect()
    };
    let paths = names
        .iter()
        .map(|name| resolve(&base, name))
        .filter(|path| project::is_project(path));
    let paths: Vec<_> = paths
        .map(|path| folder::find(&path).unwrap_or(path))
        .collect();
    ensure!(
        !paths.is_empty(),
        "it lists no C#, F# or Visual Basic project"
    );
    Ok(paths)
}
