//! Reports a package's manifest, `server.json` or README that cannot be read.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::model::Level;
use crate::program::packaging::PackedFile;

pub const RULE: Rule = Rule {
    name: "package-unreadable",
    code: "MCPD1117",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[],
    reason: "The other rules say nothing of a manifest, a `server.json` or a README that cannot be \
        read, so this one names it. nuget.org refuses a package whose manifest is damaged.",
    failing: indoc! {r#"
        // File: Notes.nuspec
        <package>
          <metadata>
            <id>Notes</id>
            <version>1.2.0</version>
            <description>Keeps & finds notes.</description>
            <readme>README.md</readme>
            <packageTypes><packageType name="DotnetTool" /><packageType name="McpServer" /></packageTypes>
          </metadata>
        </package>
    "#},
    passing: indoc! {r#"
        // File: Notes.nuspec
        <package>
          <metadata>
            <id>Notes</id>
            <version>1.2.0</version>
            <description>Keeps &amp; finds notes.</description>
            <readme>README.md</readme>
            <packageTypes><packageType name="DotnetTool" /><packageType name="McpServer" /></packageTypes>
          </metadata>
        </package>
    "#},
    fix: "Repair the file, and pack again.",
    run: Runs::OnPackage(run),
};

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    let package = publication.package;
    let fault = |site, place: &str, reason: &str| {
        Fault::new(
            site,
            format!("the package's {place} cannot be read: {reason}"),
        )
        .with_place(place)
    };
    let mut faults = Vec::new();
    if let Some(reason) = &package.damage {
        faults.push(fault(package.types_site.clone(), "manifest", reason));
    }
    for (place, file) in [
        ("server.json", &package.server_json),
        ("README", &package.readme),
    ] {
        if let PackedFile::Unreadable { site, reason } = file {
            faults.push(fault(site.clone(), place, reason));
        }
    }
    faults
}
