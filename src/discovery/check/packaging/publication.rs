//! A package that is meant to be published as an MCP server, with its `server.json` parsed.

use std::rc::Rc;

use jsonc_parser::ast::Value;

use super::fault::Fault;
use super::field::Field;
use crate::program::packaging::{FileSite, Package, PackedFile, TextFile};
use crate::support::config::STRICT_JSON;

/// The date of the newest schema of `server.json` that the rules know.
const NEWEST_SCHEMA: &str = "2025-12-11";
/// The size of the largest `server.json` that is parsed, which is far more than nuget.org takes.
const MAX_PARSED_BYTES: usize = 256 << 10;
/// What marks a value that a release is to replace, as in `$(PackageVersion)`, `#{Version}#` or `__VERSION__`.
const STAMP_MARKS: [&str; 5] = ["$", "{", "%", "__", "<"];

pub struct Publication<'a> {
    pub package: &'a Package,
    pub server_json: Option<ServerJson<'a>>,
}

/// The `server.json` that is packed, or else the one beside the project.
pub struct ServerJson<'a> {
    pub file: &'a Rc<TextFile>,
    /// A file that is too large is not parsed.
    parsed: Option<Result<Value<'a>, Fault>>,
}

impl<'a> Publication<'a> {
    /// The package as the rules see it, unless nothing shows that it is meant to be an MCP server's.
    pub fn of(package: &'a Package) -> Option<Self> {
        let file = match &package.server_json {
            PackedFile::Text(file) => Some(file),
            _ => package.loose_server_json.as_ref(),
        };
        let publication = Self {
            package,
            server_json: file.map(ServerJson::parse),
        };
        let is_damaged_server =
            package.damage.is_some() && package.types_site.file.text.contains("\"McpServer\"");
        let is_meant = package.has_type("McpServer")
            || package.packs_server_json()
            || is_damaged_server
            || (package.id.is_some() && !publication.own_entries().is_empty());
        is_meant.then_some(publication)
    }

    /// The top of `server.json`, if it is JSON and names no schema that is newer than the rules.
    pub fn document(&self) -> Option<Field<'_>> {
        let ServerJson { file, parsed } = self.server_json.as_ref()?;
        let top = Field::top(file, parsed.as_ref()?.as_ref().ok()?);
        let revision = top
            .text_of("$schema")
            .and_then(|url| url.rsplit('/').nth(1));
        let is_newer = revision.is_some_and(|revision| {
            revision == "draft" || (revision.starts_with("20") && revision > NEWEST_SCHEMA)
        });
        (!is_newer).then_some(top)
    }

    /// The entries of `packages` that are NuGet's.
    pub fn nuget_entries(&self) -> Vec<Field<'_>> {
        let mut entries = self
            .document()
            .map_or(Vec::new(), |top| top.items_of("packages"));
        entries.retain(|entry| {
            let registry = entry.text_of("registryType");
            registry.is_some_and(|name| name.eq_ignore_ascii_case("nuget"))
        });
        entries
    }

    /// The entries of `packages` that name this package. Where its id is not certain, a sole entry is taken to.
    pub fn own_entries(&self) -> Vec<Field<'_>> {
        let mut entries = self.nuget_entries();
        let is_sole = entries.len() == 1;
        entries.retain(
            |entry| match (entry.text_of("identifier"), &self.package.id) {
                (Some(named), Some(id)) => named.to_lowercase() == id.to_lowercase(),
                (Some(named), None) => is_sole && !self.is_unfinished(named),
                (None, _) => false,
            },
        );
        entries
    }

    /// Whether a value is the template's placeholder, or in a project one that a release is to replace.
    pub fn is_unfinished(&self, value: &str) -> bool {
        let has_mark = STAMP_MARKS.iter().any(|mark| value.contains(mark));
        is_placeholder(value) || (self.package.is_project && has_mark)
    }
}

impl<'a> ServerJson<'a> {
    fn parse(file: &'a Rc<TextFile>) -> Self {
        let parse =
            || match jsonc_parser::parse_to_ast(&file.text, &Default::default(), &STRICT_JSON) {
                Ok(parsed) => parsed
                    .value
                    .ok_or_else(|| Fault::new(FileSite::whole(file), "server.json is empty")),
                Err(error) => {
                    let site = FileSite::part(file, error.range().start..error.range().end);
                    Err(Fault::new(
                        site,
                        format!("server.json is not JSON: {}", error.kind()),
                    ))
                }
            };
        Self {
            file,
            parsed: (file.size <= MAX_PARSED_BYTES).then(parse),
        }
    }

    /// Why the file is not JSON, if it is not.
    pub fn syntax_fault(&self) -> Option<&Fault> {
        self.parsed.as_ref()?.as_ref().err()
    }
}

/// Whether a value still has a placeholder of `dotnet new mcpserver`, such as `<your package ID here>`.
fn is_placeholder(value: &str) -> bool {
    value.contains("<your ")
}
