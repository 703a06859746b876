//! Where a project has been built to, found without running MSBuild.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::has_extension;
use super::location::is_named_as_assembly;
use crate::support::text;

/// Folders that hold a project's assembly but are not the result of its build.
const NOT_BUILDS: [&str; 2] = ["publish", "ref"];

pub fn is_project(path: &Path) -> bool {
    has_extension(path, &["csproj", "fsproj", "vbproj"])
}

/// A property as the project file itself writes it, if it does so once and under no condition.
pub fn project_property(project: &Path, name: &str) -> Option<String> {
    let xml = text::read(project).ok()?;
    let document = roxmltree::Document::parse(xml.trim_start()).ok()?;
    let mut settings = document
        .descendants()
        .filter(|node| node.tag_name().name().eq_ignore_ascii_case(name));
    let is_certain = |node: &roxmltree::Node<'_, '_>| {
        !node.ancestors().any(|each| each.has_attribute("Condition"))
    };
    let only = settings
        .next()
        .filter(is_certain)
        .filter(|_| settings.next().is_none())?;
    Some(only.text()?.trim().to_owned())
}

/// The project's assembly in each configuration and framework that has been built.
pub fn built_assemblies(project: &Path) -> Result<BTreeSet<PathBuf>> {
    let xml = text::read(project)?;
    let document = roxmltree::Document::parse(xml.trim_start())?;
    let stem = project.file_stem().unwrap_or_default();
    let folders = |kind: &str| {
        let in_artifacts = project
            .ancestors()
            .skip(1)
            .map(|folder| folder.join("artifacts").join(kind).join(stem));
        [project.with_file_name(kind)]
            .into_iter()
            .chain(in_artifacts)
            .filter(|folder| folder.is_dir())
            .collect::<Vec<_>>()
    };

    let mut record_name = project.file_name().unwrap_or_default().to_owned();
    record_name.push(".FileListAbsolute.txt");
    let records = files_under(folders("obj")).filter(|file| file.file_name() == Some(&record_name));
    let recorded: BTreeSet<_> = records
        .filter_map(|record| recorded_outputs(&record))
        .flatten()
        .filter(|file| file.is_file())
        .collect();
    if !recorded.is_empty() {
        return Ok(recorded);
    }

    // A build that was downloaded, or whose `obj` was deleted, has no record.
    let named = document
        .descendants()
        .find(|node| node.tag_name().name().eq_ignore_ascii_case("AssemblyName"));
    let name = named
        .and_then(|node| node.text())
        .map_or(stem, |name| name.trim().as_ref());
    let is_output = |file: &PathBuf| {
        has_extension(file, &["dll"])
            && file
                .file_stem()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    Ok(files_under(folders("bin")).filter(is_output).collect())
}

fn files_under(folders: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !NOT_BUILDS.iter().any(|name| entry.file_name() == *name)
    };
    let entries = folders
        .into_iter()
        .flat_map(move |folder| WalkDir::new(folder).into_iter().filter_entry(is_wanted));
    entries
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
}

/// Reads the list of written files that MSBuild keeps for `dotnet clean`, which holds whatever
/// `OutputPath` and `AssemblyName` came to.
fn recorded_outputs(record: &Path) -> Option<Vec<PathBuf>> {
    let here = record.parent()?;
    let list = text::read(record).ok()?;
    let written: Vec<PathBuf> = list
        .lines()
        .map(|line| line.replace('\\', "/").into())
        .collect();

    // The compiler's own output lies beside the record. Where the list puts it shows whether the
    // project has moved since, as it does when it is built in a container.
    let shared_ending = |file: &Path| {
        let folders = file.components().rev().skip(1).zip(here.components().rev());
        folders
            .take_while(|(recorded, real)| recorded == real && *real != Component::RootDir)
            .count()
    };
    let is_here = |file: &&PathBuf| {
        is_named_as_assembly(file)
            && file
                .file_name()
                .is_some_and(|name| here.join(name).is_file())
    };
    let compiled = written
        .iter()
        .filter(is_here)
        .max_by_key(|file| shared_ending(file))?;
    let depth = shared_ending(compiled);
    let (old_root, new_root) = (
        compiled.ancestors().nth(depth + 1)?,
        here.ancestors().nth(depth)?,
    );

    let copies = written
        .iter()
        .filter(|file| file.file_name() == compiled.file_name());
    let outputs = copies.filter(|file| !file.starts_with(compiled.with_file_name("")));
    Some(
        outputs
            .filter_map(|file| Some(new_root.join(file.strip_prefix(old_root).ok()?)))
            .collect(),
    )
}
