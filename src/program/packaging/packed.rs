//! Reads the manifest, the `server.json` and the README of a `.nupkg`.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;

use super::package::{FileSite, Package, PackedFile, SERVER_JSON, TextFile, expect_small};
use super::xml;
use crate::metadata::Source;
use crate::program::container::Container;

/// The type of a tool's package for one platform.
const PLATFORM_TYPE: &str = "DotnetToolRidPackage";
/// The file that tells the SDK how to run a tool. It lies in `tools/<framework>/<platform>/`.
const TOOL_SETTINGS: &str = "/dotnettoolsettings.xml";

struct Archive {
    path: String,
    container: Container,
    /// Each entry's name in lower case, without the escapes that NuGet writes.
    names: Vec<String>,
}

/// Reads a package. Only a file that is no archive is an error, and any other damage is part of the result.
pub fn read(path: &Path) -> Result<Package> {
    let archive = Archive::open(path)?;
    let mut package = Package {
        is_project: false,
        name: path.file_stem().unwrap_or_default().display().to_string(),
        id: None,
        version: None,
        types: None,
        types_site: FileSite::of_path(&archive.path),
        damage: None,
        is_pointer: archive.is_pointer(),
        server_json: archive.file(SERVER_JSON),
        loose_server_json: None,
        may_stamp_server_json: false,
        readme: PackedFile::Uncertain,
    };
    if let Err(error) = archive.read_manifest(&mut package) {
        package.damage = Some(format!("{error:#}"));
    }
    if package.has_type(PLATFORM_TYPE) {
        archive.stand_for_pointer(&mut package);
    }
    if let Some(id) = &package.id {
        package.name = id.clone();
    }
    Ok(package)
}

impl Archive {
    fn open(path: &Path) -> Result<Self> {
        let container = Container::package(Source::open(path)?)?;
        let plain = |name| percent_decode_str(name).decode_utf8_lossy().to_lowercase();
        Ok(Self {
            path: path.to_string_lossy().into_owned(),
            names: container.names().map(plain).collect(),
            container,
        })
    }

    fn path_of(&self, index: usize) -> String {
        format!("{}/{}", self.path, self.container.name(index))
    }

    fn text(&self, index: usize) -> Result<Rc<TextFile>> {
        expect_small(self.container.unpacked_size(index))?;
        let bytes = self.container.open(index)?.read()?;
        Ok(TextFile::decode(&self.path_of(index), &bytes))
    }

    /// The entry that has this path in any letter case.
    fn file(&self, path: &str) -> PackedFile {
        let wanted = path.replace('\\', "/").to_lowercase();
        let wanted = wanted.trim_start_matches("./").trim_start_matches('/');
        match self.names.iter().position(|name| name == wanted) {
            Some(index) => PackedFile::of(&self.path_of(index), self.text(index)),
            None => PackedFile::Absent,
        }
    }

    /// Fills in what the `.nuspec` at the package's root states.
    fn read_manifest(&self, package: &mut Package) -> Result<()> {
        let is_manifest = |name: &String| name.ends_with(".nuspec") && !name.contains('/');
        let index = match self.names.iter().filter(|name| is_manifest(name)).count() {
            0 | 1 => self.names.iter().position(is_manifest),
            _ => bail!("the package has several .nuspec files"),
        };
        let file = self.text(index.context("the package has no .nuspec file")?)?;
        package.types_site = FileSite::whole(&file);

        let document = xml::parse(&file)?;
        let metadata =
            xml::child(document.root_element(), "metadata").context("it has no <metadata>")?;
        let stated = |name| {
            let text = xml::child(metadata, name).map(xml::content);
            text.filter(|text| !text.is_empty())
        };
        package.id = Some(stated("id").context("it has no <id>")?);
        package.version = Some(stated("version").context("it has no <version>")?);
        package.readme = stated("readme").map_or(PackedFile::Absent, |path| self.file(&path));

        let list = xml::child(metadata, "packageTypes");
        let types = list.iter().flat_map(|list| list.children());
        let names = types.filter_map(|each| each.attribute("name"));
        package.types = Some(names.map(|name| name.trim().to_owned()).collect());
        if let Some(list) = list {
            package.types_site = xml::site(&file, list);
        }
        Ok(())
    }

    fn tool_settings(&self) -> Option<usize> {
        let is_settings =
            |name: &String| name.starts_with("tools/") && name.ends_with(TOOL_SETTINGS);
        self.names.iter().position(is_settings)
    }

    /// Whether the tool's settings list a package for each platform. Settings that cannot be read list none.
    fn is_pointer(&self) -> bool {
        let settings = self.tool_settings().and_then(|index| self.text(index).ok());
        settings.is_some_and(|file| file.text.contains("<RuntimeIdentifierPackage "))
    }

    /// Makes a package for one platform stand for the package that points to it, as far as it shows that one.
    /// Its own id is that package's, a dot and the platform.
    fn stand_for_pointer(&self, package: &mut Package) {
        let platform = self
            .tool_settings()
            .and_then(|index| self.names[index].rsplit('/').nth(1));
        package.id = package.id.take().zip(platform).and_then(|(id, platform)| {
            let (stem, ending) = id.split_at_checked(id.len().checked_sub(platform.len())?)?;
            let stem = stem.strip_suffix('.')?;
            ending
                .eq_ignore_ascii_case(platform)
                .then(|| stem.to_owned())
        });
        package.types = None;
        for file in [&mut package.server_json, &mut package.readme] {
            if matches!(file, PackedFile::Absent) {
                *file = PackedFile::Uncertain;
            }
        }
    }
}
