//! Where a project has been built to, found without running MSBuild.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::file_names::{has_extension, is_named_as_assembly, is_project};
use super::path::{absolute, paths_in};
use crate::support::text;

/// Folders that hold a project's assembly but are not the result of its build.
const NOT_BUILDS: [&str; 2] = ["publish", "ref"];

/// A property as the project file itself writes it, if it does so once and under no condition.
pub fn project_property(project: &Path, name: &str) -> Option<String> {
    let xml = text::read(project).ok()?;
    let document = roxmltree::Document::parse(xml.trim_start()).ok()?;
    let mut settings = elements_named(&document, name);
    let first = settings.next()?;
    let is_conditional = first
        .ancestors()
        .any(|node| node.has_attribute("Condition"));
    if is_conditional || settings.next().is_some() {
        return None;
    }
    Some(first.text()?.trim().to_owned())
}

/// The elements of a project file that have this name in any letter case.
fn elements_named<'a>(
    document: &'a roxmltree::Document<'_>,
    name: &'a str,
) -> impl Iterator<Item = roxmltree::Node<'a, 'a>> {
    document
        .descendants()
        .filter(move |node| node.tag_name().name().eq_ignore_ascii_case(name))
}

/// The project that has built this assembly, if one lies in a folder above it.
pub fn project_of(assembly: &Path) -> Option<PathBuf> {
    let assembly = absolute(assembly).ok()?;
    let folders = assembly.ancestors().skip(1);
    let mut projects = folders
        .filter_map(|folder| paths_in(folder).ok())
        .flatten()
        .filter(|path| is_project(path));
    let has_same_name = |built: &PathBuf| built.file_name() == assembly.file_name();
    projects
        .find(|project| built_assemblies(project).is_ok_and(|all| all.iter().any(has_same_name)))
}

/// The project's assembly in each configuration and framework that has been built.
pub fn built_assemblies(project: &Path) -> Result<BTreeSet<PathBuf>> {
    let xml = text::read(project)?;
    let document = roxmltree::Document::parse(xml.trim_start())?;
    let recorded = recorded_assemblies(project);
    if !recorded.is_empty() {
        return Ok(recorded);
    }

    // A build that was downloaded, or whose `obj` was deleted, has no record.
    let stated_name = elements_named(&document, "AssemblyName")
        .next()
        .and_then(|node| node.text());
    let assembly_name = match stated_name {
        Some(name) => name.trim().as_ref(),
        None => project.file_stem().unwrap_or_default(),
    };
    let is_output = |file: &PathBuf| {
        has_extension(file, &["dll"])
            && file
                .file_stem()
                .is_some_and(|stem| stem.eq_ignore_ascii_case(assembly_name))
    };
    Ok(files_under(build_folders(project, "bin"))
        .filter(is_output)
        .collect())
}

/// The project's assemblies that MSBuild has recorded writing, and that are still there.
fn recorded_assemblies(project: &Path) -> BTreeSet<PathBuf> {
    let mut record_name = project.file_name().unwrap_or_default().to_owned();
    record_name.push(".FileListAbsolute.txt");
    files_under(build_folders(project, "obj"))
        .filter(|file| file.file_name() == Some(&record_name))
        .filter_map(|record| recorded_outputs(&record))
        .flatten()
        .filter(|file| file.is_file())
        .collect()
}

/// The project's `bin` or `obj` folders: the one beside it, and its own in any `artifacts` folder above it.
fn build_folders(project: &Path, kind: &str) -> Vec<PathBuf> {
    let stem = project.file_stem().unwrap_or_default();
    let mut folders = vec![project.with_file_name(kind)];
    for above in project.ancestors().skip(1) {
        folders.push(above.join("artifacts").join(kind).join(stem));
    }
    folders.retain(|folder| folder.is_dir());
    folders
}

/// The files at any depth of these folders, except in [`NOT_BUILDS`].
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

/// The copies of the project's assembly that one record names. A record is the list of written files that MSBuild
/// keeps for `dotnet clean`, so it holds whatever `OutputPath` and `AssemblyName` came to.
fn recorded_outputs(record: &Path) -> Option<Vec<PathBuf>> {
    let record_folder = record.parent()?;
    let list = text::read(record).ok()?;
    let written: Vec<PathBuf> = list
        .lines()
        .map(|line| line.replace('\\', "/").into())
        .collect();

    // The compiler's own output lies beside the record. Where the list puts it shows whether the
    // project has moved since, as it does when it is built in a container.
    let lies_beside_record = |file: &Path| {
        file.file_name()
            .is_some_and(|name| record_folder.join(name).is_file())
    };
    let compiled = written
        .iter()
        .filter(|file| is_named_as_assembly(file) && lies_beside_record(file))
        .max_by_key(|file| shared_folders(file, record_folder))?;
    let depth = shared_folders(compiled, record_folder);
    let old_root = compiled.ancestors().nth(depth + 1)?;
    let new_root = record_folder.ancestors().nth(depth)?;

    let compiled_folder = compiled.with_file_name("");
    let mut outputs = Vec::new();
    for file in &written {
        let is_copy =
            file.file_name() == compiled.file_name() && !file.starts_with(&compiled_folder);
        if is_copy && let Ok(below_root) = file.strip_prefix(old_root) {
            outputs.push(new_root.join(below_root));
        }
    }
    Some(outputs)
}

/// How many of the innermost folders of `file` have the same names as those of `folder`.
fn shared_folders(file: &Path, folder: &Path) -> usize {
    let innermost_first = file.components().rev().skip(1);
    innermost_first
        .zip(folder.components().rev())
        .take_while(|(recorded, real)| recorded == real && *real != Component::RootDir)
        .count()
}
