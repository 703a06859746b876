//! What is certain of the package that `dotnet pack` will make of a project.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::evaluation::{Evaluation, Item, Property};
use super::package::{FileSite, Package, PackedFile, SERVER_JSON, TextFile};
use crate::program::path::{find_ignoring_case, resolve};

/// Parts of the ids of the packages that set a project's version, such as MinVer and Nerdbank.GitVersioning.
const VERSIONING_PACKAGES: [&str; 4] = ["version", "minver", "semver", "gitinfo"];

/// What a target mentions if it adds files to a package, in lower case.
const PACKING_WORDS: [&str; 3] = ["packagepath", "packagefile", "<pack>"];

/// Reads the project at an absolute path. It gives nothing if the project is not packed, or is packed by a `.nuspec`.
pub fn read(project: &Path) -> Result<Option<Package>> {
    let file = TextFile::open(project)?;
    let evaluation = Evaluation::of(project, &file)?;
    let has_nuspec = evaluation.site("NuspecFile").is_some();
    if has_nuspec || flag(&evaluation, "IsPackable", true) == Some(false) {
        return Ok(None);
    }

    let id = id(&evaluation);
    let stem = project.file_stem().unwrap_or_default().display();
    let server_json = packed_file(project, &evaluation, SERVER_JSON);
    let is_packed = matches!(server_json, PackedFile::Text(_));
    let mut loose = [SERVER_JSON, "server.json"]
        .into_iter()
        .filter(|_| !is_packed);
    let types_site = evaluation.site("PackageType");
    let types_site = types_site.or(evaluation.site("PackAsTool"));
    Ok(Some(Package {
        is_project: true,
        name: id.clone().unwrap_or(stem.to_string()),
        id,
        version: version(&evaluation),
        types: types(&evaluation),
        types_site: types_site.unwrap_or(FileSite::whole(&file)),
        damage: None,
        is_pointer: false,
        server_json,
        loose_server_json: loose.find_map(|path| TextFile::open(&resolve(project, path)).ok()),
        may_stamp_server_json: evaluation.targets.contains("server.json"),
        readme: readme(project, &evaluation),
    }))
}

/// A property that is true or false, if it is certain.
fn flag(evaluation: &Evaluation, name: &str, default: bool) -> Option<bool> {
    match evaluation.property(name) {
        Property::Is(value) => Some(value.eq_ignore_ascii_case("true")),
        Property::Unset => Some(default),
        Property::Uncertain => None,
    }
}

/// The first of these properties that is not unset.
fn first_set(evaluation: &Evaluation, names: &[&str]) -> Property {
    let mut properties = names.iter().map(|name| evaluation.property(name));
    let first = properties.find(|property| *property != Property::Unset);
    first.unwrap_or(Property::Unset)
}

fn id(evaluation: &Evaluation) -> Option<String> {
    match first_set(evaluation, &["PackageId", "AssemblyName"]) {
        Property::Is(id) => Some(id),
        _ => None,
    }
}

/// The version that the project states. One that states none mostly gets it from the command line.
fn version(evaluation: &Evaluation) -> Option<String> {
    let sets_version = |id: &String| VERSIONING_PACKAGES.iter().any(|part| id.contains(part));
    if evaluation.references.iter().any(sets_version) {
        return None;
    }
    let whole = first_set(evaluation, &["PackageVersion", "Version"]);
    let prefix = evaluation.property("VersionPrefix");
    match (whole, prefix, evaluation.property("VersionSuffix")) {
        (Property::Is(version), ..) => Some(version),
        (Property::Unset, Property::Is(prefix), Property::Unset) => Some(prefix),
        (Property::Unset, Property::Is(prefix), Property::Is(suffix)) => {
            Some(format!("{prefix}-{suffix}"))
        }
        _ => None,
    }
}

fn types(evaluation: &Evaluation) -> Option<Vec<String>> {
    let stated = match evaluation.property("PackageType") {
        Property::Is(list) => list,
        Property::Unset => String::new(),
        Property::Uncertain => return None,
    };
    // A type may be followed by a comma and its version.
    let names = stated.split(';').filter_map(|each| each.split(',').next());
    let mut types: Vec<_> = names.map(|name| name.trim().to_owned()).collect();
    if flag(evaluation, "PackAsTool", false)? {
        types.push("DotnetTool".to_owned());
    }
    Some(types)
}

fn readme(project: &Path, evaluation: &Evaluation) -> PackedFile {
    let path = match evaluation.property("PackageReadmeFile") {
        Property::Is(path) => path,
        Property::Unset => return PackedFile::Absent,
        Property::Uncertain => return PackedFile::Uncertain,
    };
    match packed_file(project, evaluation, &path) {
        // `dotnet pack` fails if the README is not packed, so something that is not seen here must pack it.
        PackedFile::Absent => PackedFile::Uncertain,
        _ if evaluation.targets.contains(file_name(&entry_path(&path))) => PackedFile::Uncertain,
        found => found,
    }
}

/// The file that the project packs at a path.
fn packed_file(project: &Path, evaluation: &Evaluation, path: &str) -> PackedFile {
    let wanted = entry_path(path);
    let mut words = PACKING_WORDS.into_iter().chain([file_name(&wanted)]);
    let mut may_be_packed =
        evaluation.is_partial || words.any(|word| evaluation.targets.contains(word));
    for item in &evaluation.items {
        match packing(project, evaluation, item, &wanted) {
            Packing::No => {}
            Packing::Maybe => may_be_packed = true,
            Packing::File(source) => {
                // A file that is not there may yet be written by the build.
                return find_ignoring_case(&source).map_or(PackedFile::Uncertain, |source| {
                    PackedFile::of(&source.to_string_lossy(), TextFile::open(&source))
                });
            }
        }
    }
    if may_be_packed {
        PackedFile::Uncertain
    } else {
        PackedFile::Absent
    }
}

/// Whether an item puts a file at some path of the package.
enum Packing {
    No,
    Maybe,
    File(PathBuf),
}

fn packing(project: &Path, evaluation: &Evaluation, item: &Item, wanted: &str) -> Packing {
    let expand = |text: &Option<String>| evaluation.expand(text.as_ref()?);
    let pack = expand(&item.pack);
    if pack
        .as_ref()
        .is_some_and(|pack| !pack.eq_ignore_ascii_case("true"))
    {
        return Packing::No;
    }
    let Some(targets) = expand(&item.package_path) else {
        // Without a `PackagePath`, a file goes into the folders for content.
        return item
            .package_path
            .as_ref()
            .map_or(Packing::No, |_| Packing::Maybe);
    };
    let targets: Vec<_> = targets.split(';').map(entry_path).collect();
    if !targets.iter().any(|target| wanted.starts_with(target)) {
        return Packing::No;
    }
    let files = evaluation.expand(&item.files);
    let Some(files) = files.filter(|files| !files.contains(['*', '?'])) else {
        return Packing::Maybe;
    };
    let source = files.split(';').map(str::trim).find(|source| {
        let source = entry_path(source);
        let in_folder = |folder| entry_path(&format!("{folder}/{}", file_name(&source)));
        let is_wanted = |target: &String| target == wanted || in_folder(target.clone()) == wanted;
        targets.iter().any(is_wanted)
    });
    match source {
        Some(source) if item.is_certain && pack.is_some() => {
            Packing::File(resolve(project, source))
        }
        Some(_) => Packing::Maybe,
        None => Packing::No,
    }
}

/// A path in lower case, with single slashes between its parts and none around them.
fn entry_path(written: &str) -> String {
    let parts = written.trim().split(['/', '\\']);
    let parts: Vec<_> = parts.filter(|part| !matches!(*part, "" | ".")).collect();
    parts.join("/").to_lowercase()
}

fn file_name(entry_path: &str) -> &str {
    entry_path.rsplit('/').next().unwrap_or(entry_path)
}
