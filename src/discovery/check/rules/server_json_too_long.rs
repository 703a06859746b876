//! Reports a `server.json`, or a field of one, that is past a limit.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Field, PUBLISHER_META, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::{NUGET_GALLERY, REGISTRY_VALIDATORS, SERVER_JSON_SCHEMA};
use crate::discovery::model::Level;
use crate::program::packaging::FileSite;

pub const RULE: Rule = Rule {
    name: "server-json-too-long",
    code: "MCPD1113",
    applies: Applies::Always,
    recommended: Level::Error,
    is_new: true,
    sources: &[SERVER_JSON_SCHEMA, REGISTRY_VALIDATORS, NUGET_GALLERY],
    reason: "The MCP registry takes at most 100 characters in `description` and `title`, 200 in \
        `name`, 255 in a version or an icon's URL, and 4,096 bytes of the publisher's `_meta`. \
        nuget.org reads at most 20,000 bytes of the file.",
    failing: indoc! {r#"
        // File: .mcp/server.json
        {
          "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
          "name": "io.github.ann/notes",
          "description": "Keeps notes in folders, finds them by their words, tags and dates, and shares them with the rest of your team.",
          "version": "1.2.0",
          "packages": [
            { "registryType": "nuget", "identifier": "Notes", "version": "1.2.0", "transport": { "type": "stdio" } }
          ]
        }
    "#},
    passing: indoc! {r#"
        // File: .mcp/server.json
        {
          "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
          "name": "io.github.ann/notes",
          "description": "Keeps, finds and shares notes.",
          "version": "1.2.0",
          "packages": [
            { "registryType": "nuget", "identifier": "Notes", "version": "1.2.0", "transport": { "type": "stdio" } }
          ]
        }
    "#},
    fix: "Shorten it. The README has room for more.",
    run: Runs::OnPackage(run),
};

const MAX_FILE_BYTES: usize = 20_000;
const MAX_META_BYTES: usize = 4096;
/// The most characters of each field at the top.
const LIMITS: [(&str, usize); 4] = [
    ("name", 200),
    ("title", 100),
    ("description", 100),
    ("version", 255),
];
/// The same for the field that each item of a list has.
const LIMITS_IN_LISTS: [(&str, &str, usize); 2] =
    [("packages", "version", 255), ("icons", "src", 255)];

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    let mut faults = Vec::from_iter(long_file(publication));
    let Some(top) = publication.document() else {
        return faults;
    };
    faults.extend(
        LIMITS
            .iter()
            .filter_map(|(key, limit)| long_text(&top, key, *limit)),
    );
    for (list, key, limit) in LIMITS_IN_LISTS {
        faults.extend(
            top.items_of(list)
                .iter()
                .filter_map(|item| long_text(item, key, limit)),
        );
    }
    faults.extend(long_meta(&top));
    faults
}

fn long_file(publication: &Publication<'_>) -> Option<Fault> {
    let file = publication.server_json.as_ref()?.file;
    (file.size > MAX_FILE_BYTES).then(|| {
        let message = format!(
            "server.json has {} bytes, and nuget.org reads at most {MAX_FILE_BYTES}",
            file.size
        );
        Fault::new(FileSite::whole(file), message)
    })
}

fn long_text(object: &Field<'_>, key: &str, limit: usize) -> Option<Fault> {
    let field = object.get(key)?;
    let length = field.text()?.chars().count();
    (length > limit).then(|| {
        field.fault(&format!(
            "has {length} characters, and the registry takes at most {limit}"
        ))
    })
}

/// The registry measures the publisher's data without white space.
fn long_meta(top: &Field<'_>) -> Option<Fault> {
    let field = top.get("_meta")?.get(PUBLISHER_META)?;
    let json: serde_json::Value = serde_json::from_str(field.json()).ok()?;
    let size = json.to_string().len();
    (size > MAX_META_BYTES).then(|| {
        field.fault(&format!(
            "has {size} bytes, and the registry takes at most {MAX_META_BYTES}"
        ))
    })
}
