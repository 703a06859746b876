//! The part of the scan that the MSBuild targets ask for: `check` and `diff` on what was just read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::discovery::check::Settings;
use crate::discovery::contract::file;
use crate::discovery::diff::diff;
use crate::discovery::gates::check_all;
use crate::discovery::input::expect_scenario;
use crate::discovery::model::{Finding, Impact, Level, Server};
use crate::discovery::report::findings::of_change;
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
    /// Write the new contract over it instead
    #[arg(long, hide = true)]
    accept: bool,
    /// Report warnings as errors
    #[arg(long, hide = true)]
    as_errors: bool,
    /// The codes that stay warnings
    #[arg(long, hide = true, value_delimiter = ',')]
    except: Vec<String>,
}

impl GateArguments {
    pub fn wants_facts(&self) -> bool {
        self.check.is_some() || self.contract.is_some()
    }

    /// The scan's own output cannot be the committed contract, which it would replace before the two are compared.
    pub fn refuse_overwriting<'a>(&self, mut written: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let committed = self.contract.as_deref().map(program::absolute).transpose()?;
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
                let fails =
                    (mode == "gate" && settings.fails(finding)) || (self.as_errors && finding.level > Level::Note);
                let is_excepted = self.except.iter().any(|code| code.eq_ignore_ascii_case(finding.code));
                finding.level = if fails && !is_excepted { Level::Error } else { finding.level.min(Level::Warning) };
            }
        }
        let Some(path) = &self.contract else { return Ok(findings) };
        let server = own.context("McpDiscoverContract is set, but this project's assembly is no MCP server")?;
        if self.accept {
            std::fs::create_dir_all(path.with_file_name(""))
                .with_context(|| format!("cannot write {}", path.display()))?;
            atomic::write_all(&[(path.clone(), file::render(&server.contract)?)])?;
        }
        let committed =
            file::load(path).context("build once with -p:McpDiscoverAcceptContract=true to write the contract")?;
        expect_scenario(path, &committed, server.contract.scenario.as_deref())?;
        for change in diff(&committed, &server.contract) {
            let mut finding = of_change(&change, server, change.class == Impact::Breaking);
            finding.fix += " If this is meant, build with -p:McpDiscoverAcceptContract=true and commit the contract.";
            finding.fix = finding.fix.trim().to_owned();
            if finding.line.is_none() {
                finding.file = path.to_string_lossy().into_owned();
            }
            findings.push(finding);
        }
        Ok(findings)
    }
}
