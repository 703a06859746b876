//! The part of the scan that the MSBuild targets ask for: `check` and `diff` on what was just read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::contracts::FailOn;
use crate::discovery::check::Settings;
use crate::discovery::contract::file;
use crate::discovery::diff::{Gate, Policy, Reserve};
use crate::discovery::gates::check_all;
use crate::discovery::input::expect_scenario;
use crate::discovery::model::{Change, Finding, Impact, Level, Server};
use crate::discovery::report::changes;
use crate::program;
use crate::support::atomic;

#[derive(Args)]
pub struct GateArguments {
    /// Report the findings of `check`: as warnings, or with `gate` as errors where they fail it
    #[arg(long, hide = true, value_parser = ["warn", "gate"])]
    check: Option<String>,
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

impl GateArguments {
    pub fn wants_facts(&self) -> bool {
        self.check.is_some() || self.contract.is_some() || self.fail_on.is_some()
    }

    /// The scan's own output cannot be the committed contract, which it would replace before the two are compared.
    pub fn refuse_overwriting<'a>(
        &self,
        mut written: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let committed = self
            .contract
            .as_deref()
            .map(program::absolute)
            .transpose()?;
        ensure!(
            !written.any(|file| Some(file) == committed.as_ref()),
            "McpDiscoverContract names a file that each build rewrites. Keep it outside McpDiscoverOutputPath"
        );
        Ok(())
    }

    /// That of the committed contract.
    pub fn protocol(&self) -> Option<&'static str> {
        file::load(self.contract.as_deref()?).ok()?.protocol()
    }

    /// `own` is the project's server, if it is one.
    pub fn findings(&self, own: Option<&Server>, project: &Path) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if let Some((mode, server)) = self.check.as_ref().zip(own) {
            let settings = Settings::load(None, project)?;
            findings = check_all(std::slice::from_ref(server), &settings)?.findings;
            for finding in &mut findings {
                let fails = (mode == "gate" && settings.fails(finding))
                    || (self.as_errors && finding.level > Level::Note);
                let is_excepted = self
                    .except
                    .iter()
                    .any(|code| code.eq_ignore_ascii_case(finding.code));
                finding.level = if fails && !is_excepted {
                    Level::Error
                } else {
                    finding.level.min(Level::Warning)
                };
            }
        }
        match (&self.contract, own) {
            (Some(path), Some(server)) => findings.extend(self.changes(path, server, project)?),
            (Some(_), None) => {
                findings.push(cannot_run(
                    project,
                    "McpDiscoverContract is set, but this project is no MCP server",
                    "",
                ));
            }
            (None, Some(server))
                if server.facts.has_startup
                    && self.gate().is_some_and(|gate| gate != Gate::Never) =>
            {
                let fix = "Set McpDiscoverContract to the file that is to be committed.";
                findings.push(cannot_run(
                    project,
                    "McpDiscoverFailOn is set, but there is no contract to compare with",
                    fix,
                ));
            }
            (None, _) => {}
        }
        Ok(findings)
    }

    fn gate(&self) -> Option<Gate> {
        self.fail_on.map(Gate::from)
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

    fn changes(&self, path: &Path, server: &Server, project: &Path) -> Result<Vec<Finding>> {
        if self.accept {
            return Ok(Vec::new());
        }
        if !path.exists() {
            let fix =
                "Build once with -p:McpDiscoverAcceptContract=true to write it, and commit it.";
            return Ok(vec![cannot_run(
                project,
                &format!("{} does not exist", path.display()),
                fix,
            )]);
        }
        let committed = file::load(path)?;
        expect_scenario(path, &committed, server.contract.scenario.as_deref())?;
        let gate = self.gate().unwrap_or_default();
        let changes = Policy::load(None, project)?.changes(
            &committed,
            &server.contract,
            gate,
            &mut Reserve::default(),
        );
        let finding = |change: &Change| {
            let mut finding = changes::finding(change, server, gate);
            // What the committed contract lacks, no later build can miss.
            if change.class == Impact::Compatible && change.allowed.is_none() {
                finding.level = finding.level.max(Level::Warning);
            }
            finding.fix += " If this is meant, build with -p:McpDiscoverAcceptContract=true and commit the contract.";
            finding.fix = finding.fix.trim().to_owned();
            if finding.line.is_none() {
                finding.file = path.to_string_lossy().into_owned();
            }
            finding
        };
        Ok(changes.iter().map(finding).collect())
    }
}

/// The error of a gate that was asked for and has nothing to compare.
fn cannot_run(project: &Path, message: &str, fix: &str) -> Finding {
    Finding {
        rule: "no-contract",
        code: "MCPD0101",
        level: Level::Error,
        server: String::new(),
        item: None,
        places: Vec::new(),
        message: message.to_owned(),
        fix: fix.to_owned(),
        file: project.to_string_lossy().into_owned(),
        line: None,
    }
}
