//! Reports a package whose README does not prove that it belongs to the server.

use std::rc::Rc;

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::REGISTRY_NUGET_CHECK;
use crate::discovery::model::Level;
use crate::program::packaging::{FileSite, PackedFile, TextFile};

pub const RULE: Rule = Rule {
    name: "mcp-name-missing",
    code: "MCPD1116",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[REGISTRY_NUGET_CHECK],
    reason: "The MCP registry takes a NuGet package only if the README that is packed in it has \
        `mcp-name:`, one space and the server's name. Adding that later takes a new version. The \
        name here is `io.github.ann/notes`.",
    failing: indoc! {r#"
        // File: README.md
        Notes keeps your notes.
    "#},
    passing: indoc! {r#"
        // File: README.md
        Notes keeps your notes.

        <!-- mcp-name: io.github.ann/notes -->
    "#},
    fix: "Put `<!-- mcp-name: NAME -->` on a line of the packed README, with the `name` of \
        `server.json`.",
    run: Runs::OnPackage(run),
};

const LABEL: &str = "mcp-name:";
/// A longer name is refused for its length, which another rule reports.
const MAX_NAME_BYTES: usize = 200;

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    Vec::from_iter(fault(publication))
}

fn fault(publication: &Publication<'_>) -> Option<Fault> {
    let field = publication.document()?.get("name")?;
    let name = field.text()?;
    // The registry reads no README from a feed other than nuget.org.
    let is_public = |url: &str| url.contains("nuget.org");
    let entries = publication.own_entries();
    let is_read = entries
        .iter()
        .any(|entry| entry.text_of("registryBaseUrl").is_none_or(is_public));
    if !is_read || publication.is_unfinished(name) || name.len() > MAX_NAME_BYTES {
        return None;
    }
    let proof = format!("{LABEL} {name}");
    // In MSBuild's format, a note cannot have a colon before a space. So the fix spells the proof out.
    let wanted = format!("`{LABEL}`, one space and `{name}`");
    let fault = match &publication.package.readme {
        PackedFile::Absent => field
            .fault("must stand in the package's README, but the package has none")
            .with_fix(format!(
                "Pack a README with {wanted}, and name it in `PackageReadmeFile`."
            )),
        PackedFile::Text(readme) if !has_proof(&readme.text, &proof) => {
            let message = format!(
                "the README has no `{LABEL}` for `{name}`, so the MCP registry refuses the package under that name"
            );
            Fault::new(nearest_attempt(readme), message).with_fix(format!(
                "Give it a line with {wanted}, which may stand in an HTML comment."
            ))
        }
        _ => return None,
    };
    Some(fault.with_place("name"))
}

/// Whether the proof stands in the text, and is not the start of a longer name.
fn has_proof(readme: &str, proof: &str) -> bool {
    let continues_name = |next: char| next.is_ascii_alphanumeric() || "._-/".contains(next);
    readme.match_indices(proof).any(|(start, _)| {
        let rest = &readme[start + proof.len()..];
        !rest.starts_with(continues_name) || rest.starts_with("-->") || rest.starts_with("--!>")
    })
}

/// The README's first label with the word after it, or else the whole file.
fn nearest_attempt(readme: &Rc<TextFile>) -> FileSite {
    let Some(start) = readme.text.to_ascii_lowercase().find(LABEL) else {
        return FileSite::whole(readme);
    };
    let word = readme.text[start + LABEL.len()..].trim_start_matches([' ', '\t']);
    let rest = word.trim_start_matches(|next: char| !next.is_whitespace());
    FileSite::part(readme, start..readme.text.len() - rest.len())
}
