//! The part of the scan that the MSBuild targets ask for: `check` and `diff` on what was just read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::cli::contracts::FailOn;
use crate::discovery::check::Settings;
use crate::discovery::contract::file;
use crate::discovery::diff::{Gate, Policy, Reserve};
use crate::discovery::gates::check_project;
use crate::discovery::input::expect_scenario;
use crate::discovery::model::{Change, Finding, Impact, Level, Quote, Server};
use crate::discovery::report::changes;
use crate::program;
use crate::support::atomic;

#[derive(Args)]
pub struct GateArguments {
    /// Report the findings of `check`: as warnings, or with `gate` as errors where they fail it
    #[arg(long, hide = true, value_enum)]
    check: Option<CheckMode>,
    /// Give every rule its recommended level
    #[arg(long, hide = true)]
    recommended: bool,
    /// The committed contract that the build must not break
    #[arg(long, hide = true)]
    contract: Option<PathBuf>,
    /// The mildest change from it that fails the build
    #[arg(long, hide = true, value_enum, ignore_case = true)]
    fail_on: Option<FailOn>,
    /// Write the new contract over it instead
    #[arg(long, hide = true)]
    accept: bool,
    /// Report warnings as errors
    #[arg(long, hide = true)]
    as_errors: bool,
    /// The codes that stay warnings
    #[arg(long, hide = true, value_delimiter = ',')]
    except: Vec<String>,
    /// The project is a test project, which gets no contract
    #[arg(long, hide = true)]
    pub test_project: bool,
    /// The targets were imported for every project, so one without MCP is no surprise
    #[arg(long, hide = true)]
    pub shared_import: bool,
}

/// Whether the findings of `check` only warn, or fail the build as they would fail that command.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum CheckMode {
    Warn,
    Gate,
}

impl GateArguments {
    /// Whether a gate is asked for, which needs the facts about each server.
    pub fn wants_facts(&self) -> bool {
        self.check.is_some() || self.contract.is_some() || self.fail_on.is_some()
    }

    /// Fails if the scan is about to write the committed contract, which it would replace before the two are compared.
    pub fn refuse_overwriting(&self, written: &[PathBuf]) -> Result<()> {
        let Some(committed) = &self.contract else {
            return Ok(());
        };
        ensure!(
            !written.contains(&program::absolute(committed)?),
            "McpDiscoverContract names a file that each build rewrites. Keep it outside McpDiscoverOutputPath"
        );
        Ok(())
    }

    /// The revision of MCP that the committed contract is for, if that contract can be read.
    pub fn committed_protocol(&self) -> Option<&'static str> {
        file::load(self.contract.as_deref()?).ok()?.protocol()
    }

    /// Writes the committed contract if that is asked for. `copy` lets the targets compare the frameworks' contracts.
    pub fn accept(&self, server: &Server, copy: PathBuf) -> Result<()> {
        let Some(path) = self.contract.as_ref().filter(|_| self.accept) else {
            return Ok(());
        };
        std::fs::create_dir_all(path.with_file_name(""))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let bytes = file::render(&server.contract)?;
        atomic::write_all(&[(path.clone(), bytes.clone()), (copy, bytes)])
    }

    /// The findings of both gates. `server` is the project's own, if the project is a server.
    pub fn findings(
        &self,
        server: Option<&Server>,
        project: &Path,
        version: Option<&str>,
    ) -> Result<Vec<Finding>> {
        let Some(server) = server else {
            if self.contract.is_none() {
                return Ok(Vec::new());
            }
            let message = "McpDiscoverContract is set, but this project is no MCP server";
            return Ok(vec![cannot_run(project, message, "")]);
        };
        let mut findings = self.check_findings(server, project, version)?;
        let has_diff_gate = self.gate().is_some_and(|gate| gate != Gate::Never);
        if let Some(path) = &self.contract {
            findings.extend(self.diff_findings(path, server, project)?);
        } else if has_diff_gate && server.facts.has_startup {
            let message = "McpDiscoverFailOn is set, but there is no contract to compare with";
            let fix = "Set McpDiscoverContract to the file that is to be committed.";
            findings.push(cannot_run(project, message, fix));
        }
        Ok(findings)
    }

    fn gate(&self) -> Option<Gate> {
        self.fail_on.map(Gate::from)
    }

    /// The findings of `check`, if it is asked for. Only those that fail the build are errors.
    fn check_findings(
        &self,
        server: &Server,
        project: &Path,
        version: Option<&str>,
    ) -> Result<Vec<Finding>> {
        let Some(mode) = self.check else {
            return Ok(Vec::new());
        };
        let mut settings = Settings::load(None, project)?;
        settings.recommended |= self.recommended;
        let mut findings = check_project(server, project, version, &settings)?.findings;
        for finding in &mut findings {
            let fails_gate = mode == CheckMode::Gate && settings.fails(finding);
            let is_raised = self.as_errors && finding.level > Level::Note;
            let is_excepted = self
                .except
                .iter()
                .any(|code| code.eq_ignore_ascii_case(finding.code));
            finding.level = if (fails_gate || is_raised) && !is_excepted {
                Level::Error
            } else {
                finding.level.min(Level::Warning)
            };
        }
        Ok(findings)
    }

    /// The changes from the committed contract at `path`, unless that is being accepted anew.
    fn diff_findings(&self, path: &Path, server: &Server, project: &Path) -> Result<Vec<Finding>> {
        if self.accept {
            return Ok(Vec::new());
        }
        if !path.exists() {
            let message = format!("{} does not exist", path.display());
            let fix =
                "Build once with -p:McpDiscoverAcceptContract=true to write it, and commit it.";
            return Ok(vec![cannot_run(project, &message, fix)]);
        }
        let committed = file::load(path)?;
        expect_scenario(path, &committed, server.contract.scenario.as_deref())?;
        let gate = self.gate().unwrap_or_default();
        let policy = Policy::load(None, project)?;
        let changes = policy.changes(&committed, &server.contract, gate, &mut Reserve::default());
        Ok(changes
            .iter()
            .map(|change| change_finding(change, server, gate, path))
            .collect())
    }
}

/// A change as a finding of the build, which points at the committed contract if no source line is known.
fn change_finding(change: &Change, server: &Server, gate: Gate, committed: &Path) -> Finding {
    let mut finding = changes::finding(change, server, gate);
    // An addition is worth a warning: until it is committed, no later build would notice its loss.
    if change.class == Impact::Compatible && change.allowed.is_none() {
        finding.level = finding.level.max(Level::Warning);
    }
    finding.fix +=
        " If this is meant, build with -p:McpDiscoverAcceptContract=true and commit the contract.";
    finding.fix = finding.fix.trim().to_owned();
    if finding.line.is_none() {
        finding.file = committed.to_string_lossy().into_owned();
    }
    finding
}

/// The error of a gate that was asked for and has nothing to compare.
fn cannot_run(project: &Path, message: &str, fix: &str) -> Finding {
    Finding {
        rule: "no-contract",
        code: "MCPD0101",
        level: Level::Error,
        recommended_level: None,
        server: String::new(),
        item: None,
        places: Vec::new(),
        message: message.to_owned(),
        fix: fix.to_owned(),
        file: project.to_string_lossy().into_owned(),
        line: None,
        span: None,
        quote: Quote::Nothing,
    }
}
