//! The properties and packed items of a project, as far as they are certain without MSBuild.
//!
//! No condition is worked out. Whatever a condition, a target or an import that is not followed may set is uncertain.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use roxmltree::Node;

use super::package::{FileSite, TextFile};
use super::xml;
use crate::program::path::resolve;

/// Past this many files, an import is not followed.
const MAX_FILES: usize = 64;
/// A longer value is uncertain, so that properties which double each other stay small.
const MAX_VALUE_BYTES: usize = 4096;
/// The properties that count as they stand in `Directory.Build.targets`. The SDK has read others before that file.
const READ_LATE: [&str; 2] = ["packageid", "packageversion"];

/// What is known of a property.
#[derive(Clone, PartialEq)]
pub enum Property {
    Unset,
    Is(String),
    Uncertain,
}

/// An item that may be packed. Its texts may still refer to properties.
pub struct Item {
    pub files: String,
    pub pack: Option<String>,
    pub package_path: Option<String>,
    pub is_certain: bool,
}

/// A project with the files that it imports.
#[derive(Default)]
pub struct Evaluation {
    /// The properties by their names in lower case, each with the element that last set it.
    properties: BTreeMap<String, (Property, Option<FileSite>)>,
    /// The properties that a target sets, in lower case.
    set_by_targets: BTreeSet<String>,
    visited: BTreeSet<PathBuf>,
    /// Whether `Directory.Build.targets` has been reached.
    is_late: bool,
    /// Whether another SDK or the command line may set any property, whatever the project says.
    is_overridden: bool,
    /// Whether some file was not read, which may hold any property, item or target.
    pub is_partial: bool,
    pub items: Vec<Item>,
    /// The ids of the packages that are referred to, in lower case.
    pub references: Vec<String>,
    /// The XML of all targets and inline tasks, in lower case.
    pub targets: String,
}

impl Evaluation {
    /// Evaluates the project at an absolute path. Only a fault of the project file itself is an error.
    pub fn of(project: &Path, file: &Rc<TextFile>) -> Result<Self> {
        let mut evaluation = Self::default();
        let folder = project.parent().unwrap_or(project);
        let response_file = file_above(folder, "Directory.Build.rsp");
        if response_file.is_some_and(|path| may_set_properties(&path)) {
            evaluation.give_up();
        }
        evaluation.visited.insert(project.to_owned());
        evaluation.define_reserved(project);
        for name in ["Directory.Build.props", "Directory.Packages.props"] {
            if let Some(path) = file_above(folder, name) {
                evaluation.import(&path, true);
            }
        }
        if evaluation.property("AssemblyName") == Property::Unset {
            let name = evaluation.property("MSBuildProjectName");
            evaluation.define("AssemblyName", name);
        }
        evaluation.read(file, true)?;
        evaluation.is_late = true;
        if let Some(path) = file_above(folder, "Directory.Build.targets") {
            evaluation.import(&path, true);
        }
        Ok(evaluation)
    }

    /// A property's value after all that has been read. An empty one counts as unset, as it does for the SDK.
    pub fn property(&self, name: &str) -> Property {
        let name = name.to_lowercase();
        if self.is_overridden || self.set_by_targets.contains(&name) {
            return Property::Uncertain;
        }
        match self.properties.get(&name) {
            Some((Property::Is(value), _)) if value.is_empty() => Property::Unset,
            Some((property, _)) => property.clone(),
            None if self.is_partial => Property::Uncertain,
            None => Property::Unset,
        }
    }

    /// The element that last set a property.
    pub fn site(&self, name: &str) -> Option<FileSite> {
        self.properties.get(&name.to_lowercase())?.1.clone()
    }

    /// A text with its `$(Property)` references replaced, if all are certain.
    /// A property that is unset is not certain, since the environment or the SDK may give it.
    pub fn expand(&self, text: &str) -> Option<String> {
        let mut pieces = text.split("$(");
        let mut expanded = pieces.next()?.to_owned();
        for piece in pieces {
            let (name, after) = piece.split_once(')')?;
            let Property::Is(value) = self.property(name.trim()) else {
                return None;
            };
            expanded += &value;
            expanded += after;
            if expanded.len() > MAX_VALUE_BYTES {
                return None;
            }
        }
        let has_other_syntax = text.contains('%') || text.contains("@(");
        (!has_other_syntax).then_some(expanded)
    }

    fn define(&mut self, name: &str, property: Property) {
        self.properties
            .insert(name.to_lowercase(), (property, None));
    }

    fn define_reserved(&mut self, project: &Path) {
        let name = project.file_stem().unwrap_or_default().display();
        let folder = project.parent().unwrap_or(project).display();
        self.define("MSBuildProjectName", Property::Is(name.to_string()));
        self.define("MSBuildProjectDirectory", Property::Is(folder.to_string()));
    }

    fn give_up(&mut self) {
        self.is_overridden = true;
        self.is_partial = true;
    }

    /// Notes a file that is not read, and that may have set any property anew.
    fn skip_file(&mut self) {
        self.is_partial = true;
        self.properties
            .retain(|name, _| name.starts_with("msbuildproject"));
    }

    fn import(&mut self, path: &Path, is_certain: bool) {
        // MSBuild imports no file twice.
        if !self.visited.insert(path.to_owned()) {
            return;
        }
        let is_read = self.visited.len() <= MAX_FILES
            && TextFile::open(path).is_ok_and(|file| self.read(&file, is_certain).is_ok());
        if !is_read {
            self.skip_file();
        }
    }

    fn read(&mut self, file: &Rc<TextFile>, is_certain: bool) -> Result<()> {
        let document = xml::parse(file)?;
        for element in document.descendants().filter(Node::is_element) {
            if names_foreign_sdk(element) {
                self.give_up();
            }
            let Some(parent) = element.parent_element() else {
                continue;
            };
            let is_within = |name| element.ancestors().any(|above| xml::is_named(above, name));
            let is_certain = is_certain
                && !is_within("Choose")
                && !element
                    .ancestors()
                    .any(|above| above.has_attribute("Condition"));
            if is_within("Target") || is_within("UsingTask") {
                self.read_in_target(element, parent);
            } else if xml::is_named(parent, "PropertyGroup") {
                self.set(file, element, is_certain);
            } else if xml::is_named(parent, "ItemGroup") {
                self.add_item(file, element, is_certain);
            } else if is_within("ItemDefinitionGroup") {
                self.is_partial |= metadata(element, "Pack").is_some();
            } else if xml::is_named(element, "Import") && !element.has_attribute("Sdk") {
                self.follow(file, element, is_certain);
            }
        }
        Ok(())
    }

    fn read_in_target(&mut self, element: Node<'_, '_>, parent: Node<'_, '_>) {
        if parent.parent_element().is_none() {
            let xml = &element.document().input_text()[element.range()];
            self.targets += &xml.to_lowercase();
        }
        let is_property = xml::is_named(parent, "PropertyGroup");
        let name = is_property.then(|| element.tag_name().name());
        let name = name.or(element.attribute("PropertyName"));
        self.set_by_targets.extend(name.map(str::to_lowercase));
    }

    fn set(&mut self, file: &Rc<TextFile>, element: Node<'_, '_>, is_certain: bool) {
        let name = element.tag_name().name().to_lowercase();
        let counts = is_certain && (!self.is_late || READ_LATE.contains(&name.as_str()));
        let value = self.expand(&with_own_folder(&xml::content(element), file));
        let property = value
            .filter(|_| counts)
            .map_or(Property::Uncertain, Property::Is);
        let site = xml::site(file, element);
        self.properties.insert(name, (property, Some(site)));
    }

    fn add_item(&mut self, file: &TextFile, element: Node<'_, '_>, is_certain: bool) {
        let Some(files) = element.attribute("Include").or(element.attribute("Update")) else {
            return;
        };
        if element.tag_name().name().ends_with("PackageReference") {
            self.references.push(files.to_lowercase());
            return;
        }
        let pack = metadata(element, "Pack");
        let package_path = metadata(element, "PackagePath");
        if pack.is_some() || package_path.is_some() {
            let has_condition = element
                .children()
                .any(|each| each.has_attribute("Condition"));
            self.items.push(Item {
                files: with_own_folder(files, file),
                pack,
                package_path,
                is_certain: is_certain && !has_condition && !element.has_attribute("Exclude"),
            });
        }
    }

    /// Follows an import of a plain path, or of the nearest file of some name in the folders above.
    fn follow(&mut self, file: &TextFile, element: Node<'_, '_>, is_certain: bool) {
        let importer = Path::new(&file.path);
        let written = element.attribute("Project").unwrap_or_default();
        let own_name = importer.file_name().unwrap_or_default().to_string_lossy();
        let is_own_name_above = written.contains("FileAbove(")
            && written.contains(own_name.as_ref())
            && written.contains("$(MSBuildThisFileDirectory)..");
        if is_own_name_above {
            let above = importer.ancestors().nth(2);
            if let Some(path) = above.and_then(|folder| file_above(folder, &own_name)) {
                self.import(&path, is_certain);
            }
            return;
        }
        match self.expand(&with_own_folder(written, file)) {
            Some(path) => self.import(&resolve(importer, &path), is_certain),
            None => self.skip_file(),
        }
    }
}

/// The nearest file of this name in a folder or above it.
fn file_above(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut paths = folder.ancestors().map(|above| above.join(name));
    paths.find(|path| path.is_file())
}

/// Whether a response file may hold the switch `-p:` or `-property:`.
fn may_set_properties(response_file: &Path) -> bool {
    TextFile::open(response_file).map_or(true, |file| {
        let switches = file.text.to_lowercase();
        switches.contains("p:") || switches.contains("property:")
    })
}

/// Whether an element brings in an SDK other than those of .NET itself.
fn names_foreign_sdk(element: Node<'_, '_>) -> bool {
    let attribute = if xml::is_named(element, "Sdk") {
        "Name"
    } else {
        "Sdk"
    };
    element.attribute(attribute).is_some_and(|names| {
        let mut names = names.split(';').map(|name| name.trim().to_lowercase());
        names.any(|name| !name.starts_with("microsoft.net.sdk"))
    })
}

/// An item's metadata, which is written as an attribute or as a child.
fn metadata(item: Node<'_, '_>, name: &str) -> Option<String> {
    let mut attributes = item.attributes();
    match attributes.find(|each| each.name().eq_ignore_ascii_case(name)) {
        Some(attribute) => Some(attribute.value().to_owned()),
        None => xml::child(item, name).map(xml::content),
    }
}

/// Replaces the reference to the folder of the file in which a text stands.
fn with_own_folder(text: &str, file: &TextFile) -> String {
    let folder = Path::new(&file.path).parent().unwrap_or(Path::new(""));
    let folder = format!("{}{MAIN_SEPARATOR}", folder.display());
    text.replace("$(MSBuildThisFileDirectory)", &folder)
}
