//! How each test runner is built for, started, filtered and understood.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::file_names::is_project;
use super::path::absolute;
use super::start::{Start, dotnet, only_project};

/// The MSBuild properties that a build is asked to print.
const PROPERTIES: &str = "TargetPath,TargetFrameworks,IsTestProject,IsTestingPlatformApplication,UseMicrosoftTestingPlatformRunner";
/// The variables that every command gets, unless the user's own replace them.
const SETTINGS: [(&str, &str); 5] = [
    // The output is parsed, so it must be plain English.
    ("DOTNET_CLI_UI_LANGUAGE", "en"),
    ("DOTNET_NOLOGO", "1"),
    ("MSBUILDTERMINALLOGGER", "off"),
    ("NO_COLOR", "1"),
    // This is in seconds. The test host is held for as long as the user takes to set breakpoints.
    ("VSTEST_CONNECTION_TIMEOUT", "86400"),
];
/// The exit code of Microsoft.Testing.Platform when the filter chooses no test.
const NO_TESTS_CODE: i32 = 8;

/// The tests that the user asked to run.
#[derive(Clone)]
pub struct Request {
    pub project: PathBuf,
    pub filter: Option<String>,
    pub configuration: String,
    pub framework: Option<String>,
    pub environment: BTreeMap<String, String>,
}

/// What runs the tests of a project.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    /// VSTest: a driver, which starts the test host.
    VsTest,
    /// Microsoft.Testing.Platform: the tests are a program.
    Platform,
    /// xunit v3, whose tests are always a program. Its VSTest adapter would start that program too.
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
    /// The same request, with the absolute path of the project's own file, and without a filter that is blank.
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

    /// A `dotnet` command that works on `subject`, a project or an assembly, and runs in its folder.
    fn dotnet(&self, subject: &Path, arguments: Vec<OsString>) -> Result<Start> {
        let mut environment =
            BTreeMap::from(SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())));
        environment.extend(self.environment.clone());
        Ok(Start {
            executable: dotnet(&environment)?,
            arguments,
            folder: subject.with_file_name(""),
            environment,
            program: subject.to_owned(),
        })
    }

    /// The command that builds the project.
    /// It writes what [`Self::read_build`] reads to standard output, and errors to standard error.
    pub fn build(&self) -> Result<Start> {
        let mut arguments = vec![
            "build".into(),
            self.project.clone().into(),
            "-t:Build".into(),
            format!("--getProperty:{PROPERTIES}").into(),
            property_argument("Configuration", &self.configuration),
        ];
        if let Some(framework) = &self.framework {
            arguments.push(property_argument("TargetFramework", framework));
        }
        self.dotnet(&self.project, arguments)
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

/// The argument that sets an MSBuild property. What would end the value there is escaped.
fn property_argument(name: &str, value: &str) -> OsString {
    let escaped = value
        .replace('%', "%25")
        .replace(';', "%3B")
        .replace(',', "%2C");
    format!("-p:{name}={escaped}").into()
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

    /// The command that runs the tests that the filter chooses.
    pub fn run(&self) -> Result<Start> {
        self.command(&[])
    }

    /// The command that lists the tests that the filter chooses, for [`Self::lists_none`].
    pub fn list(&self) -> Result<Start> {
        self.command(match self.runner {
            Runner::VsTest => &["--ListTests"],
            Runner::Platform | Runner::Xunit { on_platform: true } => &["--list-tests"],
            Runner::Xunit { on_platform: false } => &["-list", "tests", "-noLogo"],
        })
    }

    /// Whether the exit code and the output of [`Self::list`] say that the filter chooses no test.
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

    /// The command that starts the runner with these flags and the request's filter.
    fn command(&self, flags: &[&str]) -> Result<Start> {
        let mut arguments: Vec<OsString> = Vec::new();
        if self.has_driver() {
            arguments.push("vstest".into());
        }
        arguments.push(self.assembly.clone().into());
        arguments.extend(flags.iter().map(OsString::from));
        if let Some(filter) = &self.request.filter {
            arguments.extend(self.runner.filter_arguments(filter));
        }
        self.request.dotnet(&self.assembly, arguments)
    }
}

impl Runner {
    /// The arguments that pass a filter, which is an expression of VSTest's or else part of a test's name.
    fn filter_arguments(self, filter: &str) -> Vec<OsString> {
        // Before 4.0, xunit v3 has no filter expressions, so a plain name is given as a pattern.
        let is_plain_name = !filter.contains(['=', '~', '|', '&', '!']);
        let pattern = format!("*{filter}*");
        match self {
            Self::VsTest => vec![format!("--TestCaseFilter:{filter}").into()],
            Self::Xunit { on_platform: true } if is_plain_name => {
                vec!["--filter-method".into(), pattern.into()]
            }
            Self::Xunit { on_platform: false } if is_plain_name => {
                vec!["-method".into(), pattern.into()]
            }
            Self::Xunit { on_platform: false } => vec!["-filterVSTest".into(), filter.into()],
            Self::Platform | Self::Xunit { on_platform: true } => {
                vec!["--filter".into(), filter.into()]
            }
        }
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

#[cfg(test)]
#[expect(
    clippy::module_inception,
    reason = "this file is about the tests of a user's project"
)]
mod tests {
    use super::Totals;

    #[test]
    fn the_last_counts_are_the_totals() {
        let output = "Failed: one test\nFailed!  - Failed:     1, Passed:     2, Skipped:     3, Total:     6";
        let totals = Totals::parse(output).unwrap();
        assert_eq!(totals.to_string(), "tests: 1 failed, 2 passed, 3 skipped");
        assert_eq!(Totals::parse("Total: unknown"), None);
    }
}
