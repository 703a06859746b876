//! Finds or installs a .NET SDK.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use crate::{cached, repo, run};

#[derive(Clone, Copy, Debug)]
pub enum Sdk {
    Eight,
    /// With ASP.NET Core. Most fixtures are built by this one.
    Ten,
    /// Has the `mcpserver` template, and compiles runtime-async with the right sequence points.
    Newest,
}

/// With these variables, a short build takes little more than half the processor time, since the runtime optimizes less
/// of MSBuild and the compiler in the background. Nothing that is debugged or timed gets them.
pub const QUICK_BUILD: [(&str, &str); 2] = [
    ("DOTNET_TieredPGO", "0"),
    ("DOTNET_TC_CallCountThreshold", "1000"),
];

impl Sdk {
    /// The folder that holds `dotnet`, `sdk/` and `shared/`.
    pub fn root(self) -> &'static Path {
        static ROOTS: [OnceLock<PathBuf>; 3] = [const { OnceLock::new() }; 3];
        ROOTS[self as usize].get_or_init(|| self.on_path().unwrap_or_else(|| self.install()))
    }

    /// `dotnet`, set up to be quiet and to leave no build server behind.
    pub fn command(self) -> Command {
        let mut command = Command::new(self.root().join("dotnet"));
        self.configure(&mut command);
        if cfg!(unix) {
            command
                .env("UseSharedCompilation", "true")
                .env("SharedCompilationId", self.compiler_pipe());
        }
        command
    }

    /// Names this process's own compiler server, with which a small build takes a quarter of the time.
    /// The first build starts the server. A shell ends it when this process ends, which closes the shell's input.
    fn compiler_pipe(self) -> String {
        static WATCHERS: [OnceLock<Child>; 3] = [const { OnceLock::new() }; 3];
        let pipe = format!("mcp-discover-tests-{}-{self:?}", std::process::id());
        WATCHERS[self as usize].get_or_init(|| {
            let script = r#"read -r _; for server in "$0"/sdk/*/Roslyn/bincore/VBCSCompiler.dll; do
                "$0/dotnet" "$server" "-pipename:$1" -shutdown; done"#;
            let mut shell = Command::new("sh");
            self.configure(shell.args(["-c", script]).arg(self.root()).arg(&pipe));
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        });
        pipe
    }

    /// Gives a command that will itself run .NET programs the same environment.
    pub fn configure(self, command: &mut Command) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = [self.root().to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&path));
        command.env("PATH", std::env::join_paths(path).unwrap());
        // NuGet's locks are in the temporary folder, and some tests have their own.
        command.env("NUGET_SCRATCH", repo("target/nuget-scratch"));
        command
            .env("DOTNET_ROOT", self.root())
            .env("NUGET_PACKAGES", repo("target/nuget"))
            .envs([
                ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
                ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
                ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
                ("DOTNET_NOLOGO", "1"),
                ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
                ("MSBUILDDISABLENODEREUSE", "1"),
                ("NuGetAudit", "false"),
                ("UseSharedCompilation", "false"),
            ]);
        if let Some(source) = nuget_source() {
            command.env("RestoreSources", source);
        }
        // A folder of packages is for a machine without a network, where asking for revoked certificates takes a minute to fail.
        if nuget_folder().is_some() {
            command.env("NUGET_CERT_REVOCATION_MODE", "offline");
        }
    }

    fn on_path(self) -> Option<PathBuf> {
        let name = format!("dotnet{}", std::env::consts::EXE_SUFFIX);
        let found = std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|folder| folder.join(&name))
            .find(|path| path.is_file())?;
        let version =
            String::from_utf8(Command::new(&found).arg("--version").output().ok()?.stdout).ok()?;
        let root = found.canonicalize().ok()?.parent()?.to_owned();
        let fits = match self {
            Self::Eight => version.starts_with("8."),
            Self::Ten => {
                version.starts_with("10.") && root.join("shared/Microsoft.AspNetCore.App").is_dir()
            }
            Self::Newest => version.starts_with("10.") && version.as_str() >= "10.0.401",
        };
        fits.then_some(root)
    }

    fn install(self) -> PathBuf {
        let (conda, version) = match self {
            Self::Eight => ("dotnet=8", "8.0.408"),
            Self::Ten => ("dotnet=10.0.100", "10.0.100"),
            Self::Newest => ("dotnet-sdk=10.0.401", "10.0.401"),
        };
        install(version, conda, &format!("--version {version}"))
    }
}

/// Installs under `target/dotnet/<name>`: a conda-forge package, or else by Microsoft's script with these options.
pub(crate) fn install(name: &str, conda: &str, options: &str) -> PathBuf {
    let prefix = cached(&format!("dotnet/{name}"), conda, |prefix| {
        if cfg!(windows) {
            let options = options.replace("--", "-");
            let script = format!(
                "& ([scriptblock]::Create((irm https://dot.net/v1/dotnet-install.ps1))) {options} -InstallDir $env:TO"
            );
            run(Command::new("pwsh")
                .args(["-NoProfile", "-Command", &script])
                .env("TO", prefix.join("lib/dotnet")));
        } else if Command::new("micromamba").arg("--version").output().is_ok() {
            run(Command::new("micromamba")
                .args(["create", "-y", "-c", "conda-forge", conda, "-p"])
                .arg(prefix));
        } else {
            let script = format!(
                "curl -fsSL https://dot.net/v1/dotnet-install.sh | bash -s -- {options} --install-dir \"$0\""
            );
            run(Command::new("bash")
                .args(["-o", "pipefail", "-c", &script])
                .arg(prefix.join("lib/dotnet")));
        }
    });
    prefix.join("lib").join("dotnet")
}

/// Where packages come from, if not from the user's own NuGet configuration.
pub(crate) fn nuget_source() -> Option<PathBuf> {
    std::env::var_os("MCP_DISCOVER_NUGET")
        .map(PathBuf::from)
        .or_else(|| repo("../shared/nuget").canonicalize().ok())
}

/// The source of packages, where that is a folder.
pub fn nuget_folder() -> Option<PathBuf> {
    nuget_source().filter(|source| source.is_dir())
}
