//! Keeps the projects and the frameworks of one build from each showing the same warning.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use foldhash::fast::FixedState;

use super::file_list::FileList;
use super::owner::create_or_read;
use crate::discovery::model::{Finding, Level};
use crate::discovery::report::msbuild;
use crate::support::{atomic, escape, text};

const CLAIM_EXTENSION: &str = "claim";

#[derive(Args)]
pub struct RepeatArguments {
    /// The folder in which the frameworks of one project claim the warnings that they show
    #[arg(long, hide = true, requires = "framework")]
    claims: Option<PathBuf>,
    /// The framework that is being built
    #[arg(long, hide = true)]
    framework: Option<String>,
}

impl RepeatArguments {
    /// Takes out what a referenced project or another framework shows. An error always stays, so that no build passes
    /// because another one fails.
    ///
    /// It also records all the findings, for the projects that refer to this one.
    pub fn drop_repeats(&self, findings: &mut Vec<Finding>, list: &FileList) -> Result<()> {
        let record: String = findings
            .iter()
            .map(|finding| recorded_line(finding) + "\n")
            .collect();
        atomic::write_all(&[(list.own_record(), record.into_bytes())])?;

        // A project that has no record has shown nothing.
        let records: Vec<String> = list
            .referenced_records()
            .filter_map(|path| text::read(path).ok())
            .collect();
        let shown: HashSet<&str> = records.iter().flat_map(|record| record.lines()).collect();
        findings.retain(|finding| {
            finding.level == Level::Error || !shown.contains(recorded_line(finding).as_str())
        });

        let (Some(folder), Some(framework)) = (&self.claims, &self.framework) else {
            return Ok(());
        };
        keep_claimed(findings, folder, framework)
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}

fn recorded_line(finding: &Finding) -> String {
    escape::line(&msbuild::finding(finding))
}

/// Keeps the errors, and the warnings that this framework owns.
///
/// A warning belongs to the first framework that meets it after its source file has changed. That framework claims the
/// warning with a file in `folder`.
fn keep_claimed(
    findings: &mut Vec<Finding>,
    folder: &Path,
    framework: &str,
) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut current = HashSet::new();
    for finding in std::mem::take(findings) {
        let claim = folder.join(claim_name(&finding));
        if finding.level == Level::Error {
            findings.push(finding);
        } else {
            let owner = create_or_read(&claim, framework)?;
            if owner.trim() == framework {
                findings.push(finding);
            }
        }
        current.insert(claim);
    }
    remove_stale_claims(folder, framework, &current)
}

/// The name of the file that claims a finding. It changes whenever the finding's source file does.
fn claim_name(finding: &Finding) -> String {
    let modified = finding
        .line
        .and_then(|_| Path::new(&finding.file).metadata().ok()?.modified().ok());
    let identity = (finding.rule, &finding.message, finding.line, modified);
    let hash = FixedState::default().hash_one(identity);
    format!("{hash:016x}.{CLAIM_EXTENSION}")
}

/// Removes this framework's claims on findings that it no longer has.
fn remove_stale_claims(
    folder: &Path,
    framework: &str,
    current: &HashSet<PathBuf>,
) -> std::io::Result<()> {
    for entry in folder.read_dir()?.flatten() {
        let path = entry.path();
        let is_claim = path
            .extension()
            .is_some_and(|extension| extension == CLAIM_EXTENSION);
        let is_stale = is_claim && !current.contains(&path);
        if is_stale && text::read(&path).is_ok_and(|owner| owner.trim() == framework) {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}
