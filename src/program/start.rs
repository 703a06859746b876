//! How to start a program: from a DLL, a launcher, a single file or a project to a command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::container::Container;
use super::{
    Location, absolute, has_extension, installed, is_project, launch_settings, open_assembly,
    project,
};
use crate::metadata::Source;
use crate::metadata::bundle::{self, Host};
use crate::support::text;

/// What the user asked for. It overrides a project's launch profile.
#[derive(Clone)]
pub struct Request {
    pub program: PathBuf,
    pub arguments: Option<Vec<String>>,
    pub folder: Option<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub profile: Option<String>,
}

pub struct Start {
    pub executable: PathBuf,
    pub arguments: Vec<std::ffi::OsString>,
    pub folder: PathBuf,
    /// On top of our own.
    pub environment: BTreeMap<String, String>,
    /// The DLL or single file that holds the program's code.
    pub program: PathBuf,
}

/// These hold the HTTP server's token, which nothing that it starts should get.
pub const TOKEN_VARIABLES: [&str; 2] = ["MCP_DISCOVER_TOKEN", "CLRVOYANT_AUTH_TOKEN"];

impl Start {
    /// With its folder and environment, and no arguments yet.
    pub fn command(&self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        for name in TOKEN_VARIABLES {
            command.env_remove(name);
        }
        command.current_dir(&self.folder).envs(&self.environment);
        command
    }
}

impl Request {
    pub fn resolve(&self) -> Result<Start> {
        let path = absolute(&self.program).context("the program's path is not valid")?;
        self.start(&path)
            .with_context(|| format!("cannot launch {}", path.display()))
    }

    fn start(&self, path: &Path) -> Result<Start> {
        let project = if path.is_dir() {
            Some(only_project(path)?)
        } else {
            is_project(path).then(|| path.to_owned())
        };
        let (program, mut profile) = match &project {
            Some(project) => (
                newest_build(project)?,
                launch_settings::profile(project, self.profile.as_deref())?,
            ),
            None => (path.to_owned(), launch_settings::Profile::default()),
        };
        ensure!(
            project.is_some() || self.profile.is_none(),
            "a launch profile needs a project as the program"
        );
        profile.environment.extend(self.environment.clone());
        let folder = match &self.folder {
            Some(folder) => absolute(folder)?,
            None => profile
                .folder
                .unwrap_or_else(|| project.as_ref().unwrap_or(&program).with_file_name("")),
        };
        let (executable, dll) = host(&program, &profile.environment)?;
        ensure!(
            folder.is_dir(),
            "the working folder {} does not exist",
            folder.display()
        );
        let arguments = self
            .arguments
            .clone()
            .unwrap_or(profile.arguments)
            .into_iter()
            .map(Into::into);
        let arguments = dll
            .map(PathBuf::into_os_string)
            .into_iter()
            .chain(arguments)
            .collect();
        Ok(Start {
            executable,
            arguments,
            folder,
            environment: profile.environment,
            program,
        })
    }
}

pub(super) fn only_project(folder: &Path) -> Result<PathBuf> {
    let mut projects: Vec<_> = folder
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_project(path))
        .collect();
    ensure!(
        projects.len() == 1,
        "it is a folder without exactly one project. Name a project or a built .dll"
    );
    Ok(projects.remove(0))
}

fn newest_build(project: &Path) -> Result<PathBuf> {
    let builds = project::built_assemblies(project)?.into_iter();
    let newest = builds.max_by_key(|dll| dll.metadata().and_then(|facts| facts.modified()).ok());
    newest.with_context(|| {
        format!(
            "it has not been built. Run: dotnet build \"{}\"",
            project.display()
        )
    })
}

/// The executable to run, and the DLL that it must be given.
fn host(
    program: &Path,
    environment: &BTreeMap<String, String>,
) -> Result<(PathBuf, Option<PathBuf>)> {
    let file = Source::open(program)?;
    if !has_extension(program, &["dll"]) {
        return match bundle::identify(&file)? {
            Host::Launcher | Host::Bundle(_) => Ok((program.to_owned(), None)),
            Host::NativeAot => bail!("{NATIVE_AOT}"),
            Host::Other if open_assembly(program).is_ok() => bail!("{FRAMEWORK}"),
            Host::Other => {
                bail!("it is not a .NET program. Name a built .dll, its launcher or its project")
            }
        };
    }
    let (_, assembly) = open_assembly(program)?;
    ensure!(
        assembly.written_entry_point()?.is_some(),
        "it is a library, with no Main. Launch the program that uses it"
    );
    let launcher = program.with_extension(std::env::consts::EXE_EXTENSION);
    if program
        .with_file_name("System.Private.CoreLib.dll")
        .exists()
        && launcher.is_file()
    {
        return Ok((launcher, None));
    }
    Ok((dotnet(environment)?, Some(program.to_owned())))
}

/// The one that a program with these variables, on top of ours, would use.
pub(super) fn dotnet(environment: &BTreeMap<String, String>) -> Result<PathBuf> {
    let variable = |name: &str| {
        environment
            .get(name)
            .map(Into::into)
            .or_else(|| std::env::var_os(name))
    };
    installed::hosts(variable)
        .into_iter()
        .next()
        .context("there is no `dotnet` on the PATH. Install .NET, or set DOTNET_ROOT in env")
}

pub const NATIVE_AOT: &str = "it is a Native AOT program, which has no runtime to debug. \
    Debug the DLL that `dotnet build` leaves instead, or use a native debugger";

pub const FRAMEWORK: &str = "it is a .NET Framework program, and only .NET 8 and later can be debugged. \
    Build it for net8.0 or later, or use Visual Studio or WinDbg";

/// The version of the runtime inside a single-file program, or `None` if it uses an installed one.
pub fn bundled_runtime_version(program: &Path) -> Option<String> {
    let file = Source::open(program).ok()?;
    let Host::Bundle(entries) = bundle::identify(&file).ok()? else {
        return None;
    };
    let entries = Container::bundle(Location::File(program.to_owned()), file, entries)
        .ok()?
        .candidates();
    let config = entries.iter().find(|entry| {
        entry
            .name()
            .to_string_lossy()
            .ends_with(".runtimeconfig.json")
    })?;
    let config: serde_json::Value =
        serde_json::from_str(&text::decode(&config.open().ok()?.read().ok()?)).ok()?;
    let frameworks = config["runtimeOptions"]["includedFrameworks"].as_array()?;
    let runtime = frameworks
        .iter()
        .find(|framework| framework["name"] == "Microsoft.NETCore.App")?;
    runtime["version"].as_str().map(str::to_owned)
}
