//! How to start a program: from a DLL, a launcher, a single file or a project to a command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
#[cfg(feature = "debugger")]
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::assemblies::open_assembly;
use super::file_names::{has_extension, is_project};
use super::launch_settings::{self, Profile};
use super::path::{absolute, paths_in};
use super::{installed, project};
use crate::metadata::Source;
use crate::metadata::bundle::{self, Host};

/// What the user asked for. It overrides a project's launch profile.
#[derive(Clone)]
pub struct Request {
    pub program: PathBuf,
    pub arguments: Option<Vec<String>>,
    pub folder: Option<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub profile: Option<String>,
}

/// Everything that is needed to start a program.
pub struct Start {
    pub executable: PathBuf,
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    /// The variables to set, on top of this process's own.
    pub environment: BTreeMap<String, String>,
    /// The DLL or single file that holds the program's code.
    #[cfg(feature = "debugger")]
    pub program: PathBuf,
}

/// The variables that hold the HTTP server's token, which no program that the server starts should get.
#[cfg(feature = "debugger")]
pub const TOKEN_VARIABLES: [&str; 2] = ["MCP_DISCOVER_TOKEN", "CLRVOYANT_AUTH_TOKEN"];

#[cfg(feature = "debugger")]
impl Start {
    /// A command for `executable` with the program's folder and environment, and no arguments yet.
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
    /// Works out how to start the program.
    pub fn resolve(&self) -> Result<Start> {
        let path = absolute(&self.program).context("the program's path is not valid")?;
        self.start(&path)
            .with_context(|| format!("cannot launch {}", path.display()))
    }

    fn start(&self, path: &Path) -> Result<Start> {
        let project = if path.is_dir() {
            Some(only_project(path)?)
        } else if is_project(path) {
            Some(path.to_owned())
        } else {
            None
        };
        let program = match &project {
            Some(project) => newest_build(project)?,
            None => path.to_owned(),
        };
        let profile = match &project {
            Some(project) => launch_settings::profile(project, self.profile.as_deref())?,
            None if self.profile.is_some() => {
                bail!("a launch profile needs a project as the program")
            }
            None => Profile::default(),
        };
        let mut environment = profile.environment;
        environment.extend(self.environment.clone());
        let folder = match (&self.folder, profile.folder) {
            (Some(asked), _) => absolute(asked)?,
            (None, Some(of_profile)) => of_profile,
            (None, None) => project.as_ref().unwrap_or(&program).with_file_name(""),
        };

        let mut arguments = Vec::new();
        let executable = match hosting_of(&program)? {
            Hosting::Executable(executable) => executable,
            Hosting::Dotnet => {
                arguments.push(program.clone().into_os_string());
                dotnet(&environment)?
            }
        };
        let own_arguments = self.arguments.as_ref().unwrap_or(&profile.arguments);
        arguments.extend(own_arguments.iter().map(OsString::from));
        ensure!(
            folder.is_dir(),
            "the working folder {} does not exist",
            folder.display()
        );
        Ok(Start {
            executable,
            arguments,
            folder,
            environment,
            #[cfg(feature = "debugger")]
            program,
        })
    }
}

/// The project file in a folder that has exactly one.
pub(super) fn only_project(folder: &Path) -> Result<PathBuf> {
    let mut projects: Vec<_> = paths_in(folder)?.filter(|path| is_project(path)).collect();
    ensure!(
        projects.len() == 1,
        "it is a folder without exactly one project. Name a project or a built .dll"
    );
    Ok(projects.remove(0))
}

/// The project's assembly in the configuration and framework that was built last.
fn newest_build(project: &Path) -> Result<PathBuf> {
    let builds = project::built_assemblies(project)?.into_iter();
    let newest =
        builds.max_by_key(|dll| dll.metadata().and_then(|metadata| metadata.modified()).ok());
    newest.with_context(|| {
        format!(
            "it has not been built. Run: dotnet build \"{}\"",
            project.display()
        )
    })
}

/// What runs a program.
enum Hosting {
    /// Its own launcher or single file.
    Executable(PathBuf),
    /// `dotnet`, which is given the program's DLL.
    Dotnet,
}

/// Finds out what runs a program, and refuses a file that is no .NET program that can be debugged.
fn hosting_of(program: &Path) -> Result<Hosting> {
    let file = Source::open(program)?;
    if !has_extension(program, &["dll"]) {
        return match bundle::identify(&file)? {
            Host::Launcher | Host::Bundle(_) => Ok(Hosting::Executable(program.to_owned())),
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
    let is_self_contained = program
        .with_file_name("System.Private.CoreLib.dll")
        .exists();
    if is_self_contained && launcher.is_file() {
        return Ok(Hosting::Executable(launcher));
    }
    Ok(Hosting::Dotnet)
}

/// The `dotnet` that a program would use if it had these variables on top of this process's own.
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

/// Why a Native AOT program is refused.
pub const NATIVE_AOT: &str = "it is a Native AOT program, which has no runtime to debug. \
    Debug the DLL that `dotnet build` leaves instead, or use a native debugger";

/// Why a .NET Framework program is refused.
pub const FRAMEWORK: &str = "it is a .NET Framework program, and only .NET 8 and later can be debugged. \
    Build it for net8.0 or later, or use Visual Studio or WinDbg";

/// The version of the runtime inside a single-file program, or `None` if it uses an installed one.
#[cfg(feature = "debugger")]
pub fn bundled_runtime_version(program: &Path) -> Option<String> {
    let file = Source::open(program).ok()?;
    let Host::Bundle(entries) = bundle::identify(&file).ok()? else {
        return None;
    };
    let bundle = super::container::Container::bundle(file, entries).ok()?;
    let index = bundle
        .candidates()
        .find(|&index| bundle.name(index).ends_with(".runtimeconfig.json"))?;
    let bytes = bundle.open(index).ok()?.read().ok()?;
    let config: serde_json::Value =
        serde_json::from_str(&crate::support::text::decode(&bytes)).ok()?;
    let frameworks = config["runtimeOptions"]["includedFrameworks"].as_array()?;
    let runtime = frameworks
        .iter()
        .find(|framework| framework["name"] == "Microsoft.NETCore.App")?;
    runtime["version"].as_str().map(str::to_owned)
}
