//! Keeps the projects and the frameworks of one build from each showing the same warning.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use foldhash::fast::FixedState;

use super::owner::create_or_read;
use crate::discovery::model::{Finding, Level};
use crate::discovery::report::msbuild;
use crate::support::{atomic, escape, text};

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
    /// Each project writes all that it has found to its `record`, and `others` are those of the referenced projects.
    pub fn drop_repeats(
        &self,
        findings: &mut Vec<Finding>,
        record: PathBuf,
        others: &[&Path],
    ) -> Result<()> {
        let line = |finding: &Finding| escape::line(&msbuild::finding(finding));
        atomic::write_all(&[(
            record,
            findings
                .iter()
                .map(|each| line(each) + "\n")
                .collect::<String>()
                .into_bytes(),
        )])?;
        // A project that has no record has shown nothing.
        let others: Vec<String> = others
            .iter()
            .filter_map(|other| text::read(other).ok())
            .collect();
        let shown: HashSet<&str> = others.iter().flat_map(|other| other.lines()).collect();
        findings.retain(|each| each.level == Level::Error || !shown.contains(&*line(each)));
        let Some((folder, framework)) = self.claims.as_ref().zip(self.framework.as_ref()) else {
            return Ok(());
        };
        keep_claimed(findings, folder, framework)
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}

/// A warning belongs to the first framework that meets it after its source file has changed.
fn keep_claimed(
    findings: &mut Vec<Finding>,
    folder: &Path,
    framework: &str,
) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut current = HashSet::new();
    for finding in std::mem::take(findings) {
        let changed = finding
            .line
            .and_then(|_| Path::new(&finding.file).metadata().ok()?.modified().ok());
        let identity =
            FixedState::default().hash_one((finding.rule, &finding.message, finding.line, changed));
        let claim = folder.join(format!("{identity:016x}.claim"));
        if finding.level == Level::Error || create_or_read(&claim, framework)?.trim() == framework {
            findings.push(finding);
        }
        current.insert(claim);
    }
    for claim in folder.read_dir()?.flatten().map(|entry| entry.path()) {
        let is_old =
            claim.extension().is_some_and(|ending| ending == "claim") && !current.contains(&claim);
        if is_old && text::read(&claim).is_ok_and(|owner| owner.trim() == framework) {
            std::fs::remove_file(claim)?;
        }
    }
    Ok(())
}
