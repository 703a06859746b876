//! How each test runner is built for, started, filtered and understood.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::start::{Start, dotnet, only_project};
use super::{absolute, is_project};

const PROPERTIES: &str = "TargetPath,TargetFrameworks,IsTestProject,IsTestingPlatformApplication,UseMicrosoftTestingPlatformRunner";
const SETTINGS: [(&str, &str); 5] = [
    // Their output is read.
    ("DOTNET_CLI_UI_LANGUAGE", "en"),
    ("DOTNET_NOLOGO", "1"),
    ("MSBUILDTERMINALLOGGER", "off"),
    ("NO_COLOR", "1"),
    // In seconds. The host is held for as long as the user takes to set breakpoints.
    ("VSTEST_CONNECTION_TIMEOUT", "86400"),
];
const NO_TESTS_CODE: i32 = 8;

#[derive(Clone)]
pub struct Request {
    pub project: PathBuf,
    pub filter: Option<String>,
    pub configuration: String,
    pub framework: Option<String>,
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Runner {
    /// A driver, which starts the test host.
    VsTest,
    /// Microsoft.Testing.Platform: the tests are a program.
    Platform,
    /// xunit v3 always is one, which is also what its VSTest adapter starts.
    Xunit { on_platform: bool },
}

/// Built tests.
#[derive(Clone)]
pub struct Suite {
    request: Request,
    assembly: PathBuf,
    runner: Runner,
}

/// Why a project that builds gives no tests to run.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BuildError {
    #[error("the build did not say what it made. It needs SDK 8 or later")]
    NoProperties,
    #[error("the build made no assembly for .NET")]
    NoAssembly,
    #[error("it is not a test project")]
    NotATestProject,
}

/// What a build produced.
pub enum Built {
    Suite(Suite),
    /// The project has several frameworks, and must be built again for this one.
    Needs(String),
}

impl Request {
    /// With the project's own file for its path.
    pub fn located(self) -> Result<Self> {
        let path = absolute(&self.project)?;
        ensure!(path.exists(), "there is no such file or folder");
        let project = if path.is_dir() {
            only_project(&path)?
        } else {
            path
        };
        ensure!(
            is_project(&project),
            "it is not a .csproj, .fsproj or .vbproj"
        );
        Ok(Self {
            project,
            filter: self.filter.filter(|filter| !filter.trim().is_empty()),
            ..self
        })
    }

    fn dotnet(&self, folder_of: &Path, arguments: Vec<OsString>) -> Result<Start> {
        let mut environment =
            BTreeMap::from(SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        environment.extend(self.environment.clone());
        let (executable, folder) = (dotnet(&environment)?, folder_of.with_file_name(""));
        Ok(Start {
            executable,
            arguments,
            folder,
            environment,
            program: folder_of.to_owned(),
        })
    }

    /// Writes what [`Self::read_build`] reads to standard output, and errors to standard error.
    pub fn build(&self) -> Result<Start> {
        let escaped = |value: &str| {
            value
                .replace('%', "%25")
                .replace(';', "%3B")
                .replace(',', "%2C")
        };
        let properties = [
            ("Configuration", Some(&self.configuration)),
            ("TargetFramework", self.framework.as_ref()),
        ];
        let properties = properties
            .into_iter()
            .filter_map(|(name, value)| Some(format!("-p:{name}={}", escaped(value?))));
        let flags = ["-t:Build".to_owned(), format!("--getProperty:{PROPERTIES}")]
            .into_iter()
            .chain(properties);
        self.dotnet(
            &self.project,
            ["build".into(), self.project.clone().into()]
                .into_iter()
                .chain(flags.map(Into::into))
                .collect(),
        )
    }

    pub fn built(&self, output: &str) -> Result<Built> {
        self.read_build(output).map_err(|error| match error {
            BuildError::NotATestProject => {
                anyhow::anyhow!("{error}. For a program, call debug_launch")
            }
            _ => error.into(),
        })
    }

    /// Interprets the standard output of the command that [`Self::build`] gave.
    pub fn read_build(&self, output: &str) -> Result<Built, BuildError> {
        let properties = Properties::parse(output).ok_or(BuildError::NoProperties)?;
        let assembly = PathBuf::from(properties.text("TargetPath"));
        if !assembly.is_file() {
            return match properties.first_core_framework() {
                Some(framework) if self.framework.is_none() => {
                    Ok(Built::Needs(framework.to_owned()))
                }
                _ => Err(BuildError::NoAssembly),
            };
        }
        let runner = if assembly.with_file_name("xunit.v3.core.dll").exists() {
            Runner::Xunit {
                on_platform: properties.is_true("UseMicrosoftTestingPlatformRunner"),
            }
        } else if properties.is_true("IsTestingPlatformApplication") {
            Runner::Platform
        } else if properties.is_true("IsTestProject") {
            Runner::VsTest
        } else {
            return Err(BuildError::NotATestProject);
        };
        Ok(Built::Suite(Suite {
            request: self.clone(),
            assembly,
            runner,
        }))
    }
}

/// The MSBuild properties that a build printed.
struct Properties(Value);

impl Properties {
    /// Parses the JSON that ends a build's output.
    fn parse(output: &str) -> Option<Self> {
        let start = output.find("{\n").or(output.find("{\r"))?;
        serde_json::from_str(&output[start..]).ok().map(Self)
    }

    /// A property's value, which is empty if the property is not set.
    fn text(&self, name: &str) -> &str {
        self.0["Properties"][name]
            .as_str()
            .unwrap_or_default()
            .trim()
    }

    fn is_true(&self, name: &str) -> bool {
        self.text(name).eq_ignore_ascii_case("true")
    }

    /// The first of the project's target frameworks that is neither .NET Framework nor .NET Standard.
    fn first_core_framework(&self) -> Option<&str> {
        self.text("TargetFrameworks")
            .split(';')
            .map(str::trim)
            .find(|name| name.contains('.') && !name.starts_with("netstandard"))
    }
}

impl Suite {
    /// Whether the tests run in a child of what [`Self::run`] starts.
    pub fn has_driver(&self) -> bool {
        self.runner == Runner::VsTest
    }

    pub fn run(&self) -> Result<Start> {
        self.command(&[])
    }

    /// Lists the tests that the filter chooses, for [`Self::lists_none`].
    pub fn list(&self) -> Result<Start> {
        self.command(match self.runner {
            Runner::VsTest => &["--ListTests"],
            Runner::Platform | Runner::Xunit { on_platform: true } => &["--list-tests"],
            Runner::Xunit { on_platform: false } => &["-list", "tests", "-noLogo"],
        })
    }

    pub fn lists_none(&self, code: Option<i32>, output: &str) -> bool {
        match self.runner {
            Runner::VsTest => {
                output.contains("No test matches") || output.contains("No test is available")
            }
            Runner::Platform | Runner::Xunit { on_platform: true } => code == Some(NO_TESTS_CODE),
            Runner::Xunit { on_platform: false } => {
                code == Some(0) && output.replace("\u{1b}[0m", "").trim().is_empty()
            }
        }
    }

    fn command(&self, flags: &[&str]) -> Result<Start> {
        let filter = self
            .request
            .filter
            .as_deref()
            .map_or_else(Vec::new, |filter| {
                // Before 4.0, xunit v3 has no filter expressions.
                let pattern =
                    (!filter.contains(['=', '~', '|', '&', '!'])).then(|| format!("*{filter}*"));
                match (self.runner, pattern) {
                    (Runner::VsTest, _) => vec![format!("--TestCaseFilter:{filter}")],
                    (Runner::Xunit { on_platform: true }, Some(pattern)) => {
                        vec!["--filter-method".to_owned(), pattern]
                    }
                    (Runner::Xunit { on_platform: false }, Some(pattern)) => {
                        vec!["-method".to_owned(), pattern]
                    }
                    (Runner::Xunit { on_platform: false }, None) => {
                        vec!["-filterVSTest".to_owned(), filter.to_owned()]
                    }
                    _ => vec!["--filter".to_owned(), filter.to_owned()],
                }
            });
        let start = self
            .has_driver()
            .then(|| "vstest".into())
            .into_iter()
            .chain([self.assembly.clone().into()]);
        let arguments = start
            .chain(flags.iter().map(Into::into))
            .chain(filter.into_iter().map(Into::into));
        self.request.dotnet(&self.assembly, arguments.collect())
    }
}

/// The counts with which every runner ends its output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    pub failed: u64,
    pub passed: u64,
    pub skipped: u64,
}

impl Totals {
    /// Finds the totals in a run's output. Gives `None` if the tests did not finish.
    pub fn parse(output: &str) -> Option<Self> {
        let output = output.to_ascii_lowercase();
        let total = last_count(&output, "total:")?;
        let failed = last_count(&output, "failed:").unwrap_or(0);
        let skipped = last_count(&output, "skipped:").unwrap_or(0);
        Some(Self {
            failed,
            passed: total.saturating_sub(failed + skipped),
            skipped,
        })
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "tests: {} failed, {} passed, {} skipped",
            self.failed, self.passed, self.skipped
        )
    }
}

/// The number after the last `label` that is followed by one.
fn last_count(output: &str, label: &str) -> Option<u64> {
    output.rmatch_indices(label).find_map(|(start, _)| {
        let rest = output[start + label.len()..].trim_start();
        let digits = rest
            .split(|character: char| !character.is_ascii_digit())
            .next()?;
        digits.parse().ok()
    })
}

pub fn outcome(output: &str) -> String {
    match Totals::parse(output) {
        None => "the tests did not finish. get_output has what they wrote".to_owned(),
        Some(totals) if totals.failed > 0 => format!("{totals}. get_output has each failure"),
        Some(totals) => totals.to_string(),
    }
}
