//! Builds a test project, and works out from the result what runs its tests.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::runner::{Framework, Runner};
use crate::program::file_names::is_project;
use crate::program::path::absolute;
use crate::program::start::{Start, dotnet, only_project};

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

/// The tests that the user asked to run.
#[derive(Clone)]
pub struct Request {
    pub project: PathBuf,
    pub filter: Option<String>,
    pub configuration: String,
    pub framework: Option<String>,
    pub environment: BTreeMap<String, String>,
    pub stops_on_failure: bool,
}

/// A test project that has been built.
#[derive(Clone)]
pub struct Build {
    pub request: Request,
    pub assembly: PathBuf,
    pub(super) runner: Runner,
    pub(super) framework: Framework,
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
    Done(Box<Build>),
    /// The project has several frameworks, and must be built again for this one.
    Needs(String),
}

impl Request {
    /// The same request, with the absolute path of the project's own file.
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
        Ok(Self { project, ..self })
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
        dotnet_command(&self.project, arguments, &self.environment)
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
        let framework = Framework::beside(&assembly);
        let runner = if framework == Framework::Xunit3 {
            if properties.is_true("UseMicrosoftTestingPlatformRunner") {
                Runner::Platform
            } else {
                Runner::Xunit
            }
        } else if properties.is_true("IsTestingPlatformApplication") {
            Runner::Platform
        } else if properties.is_true("IsTestProject") {
            Runner::VsTest
        } else {
            return Err(BuildError::NotATestProject);
        };
        Ok(Built::Done(Box::new(Build {
            request: self.clone(),
            assembly,
            runner,
            framework,
        })))
    }
}

/// A `dotnet` command that works on `subject`, a project or an assembly, and runs in its folder.
pub fn dotnet_command(
    subject: &Path,
    arguments: Vec<OsString>,
    variables: &BTreeMap<String, String>,
) -> Result<Start> {
    let mut environment =
        BTreeMap::from(SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())));
    environment.extend(variables.clone());
    Ok(Start {
        executable: dotnet(&environment)?,
        arguments,
        folder: subject.with_file_name(""),
        environment,
        program: subject.to_owned(),
    })
}

/// The argument that sets an MSBuild property. What would end the value there is escaped.
pub fn property_argument(name: &str, value: &str) -> OsString {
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

impl Build {
    /// The command that starts the runner with these arguments.
    pub(super) fn command(
        &self,
        own: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Start> {
        let mut arguments: Vec<OsString> = Vec::new();
        if self.runner == Runner::VsTest {
            arguments.push("vstest".into());
        }
        arguments.push(self.assembly.clone().into());
        arguments.extend(own.into_iter().map(Into::into));
        dotnet_command(&self.assembly, arguments, &self.request.environment)
    }
}
