//! A user's folder outside the checkout, whose NuGet sources hold our packages.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::dotnet::nuget_source;
use crate::{QUICK_BUILD, Sdk, cached, copy, repo, run};

/// The folder that `scripts/pack` fills from this one binary.
pub fn packages(binary: &Path) -> PathBuf {
    let inputs = [
        binary.to_owned(),
        repo("scripts/pack"),
        repo("msbuild/McpDiscover.Build.targets"),
    ];
    let recipe = format!(
        "{:?}",
        inputs.map(|file| file.metadata().unwrap().modified().unwrap())
    );
    let profile = binary
        .parent()
        .unwrap()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap();
    let made = cached(&format!("fixtures/packages-{profile}"), &recipe, |folder| {
        let platform = run(&mut Command::new(repo("scripts/platform")));
        copy(
            binary,
            &folder
                .join("dist")
                .join(platform.trim())
                .join(binary.file_name().unwrap()),
        );
        let mut pack = Command::new(repo("scripts/pack"));
        Sdk::Ten.configure(pack.args([folder.join("dist"), folder.join("packages")]));
        run(&mut pack);
    });
    made.join("packages")
}

pub struct Workspace {
    folder: tempfile::TempDir,
    sdk: Sdk,
}

impl Workspace {
    pub fn new(sdk: Sdk, binary: &Path) -> Self {
        let workspace = Self {
            folder: tempfile::tempdir().unwrap(),
            sdk,
        };
        let others = nuget_source().map(|source| {
            format!(
                r#"<clear /><add key="others" value="{}" />"#,
                source.display()
            )
        });
        let ours = format!(
            r#"<add key="ours" value="{}" />"#,
            packages(binary).display()
        );
        let sources = format!(
            "<configuration><packageSources>{}{ours}</packageSources></configuration>",
            others.unwrap_or_default()
        );
        workspace.write("nuget.config", &sources);
        workspace
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, file: &str, content: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    /// `dotnet` in a folder, with arguments that are split at spaces. It has caches of its own, since
    /// our packages change without changing their version.
    pub fn command(&self, folder: &str, arguments: &str) -> Command {
        let mut command = self.sdk.command();
        command
            .envs(QUICK_BUILD)
            .args(arguments.split(' '))
            .current_dir(self.path(folder))
            .env_remove("RestoreSources");
        command
            .env("NUGET_PACKAGES", self.path(".packages"))
            .env("DOTNET_CLI_HOME", self.path(".home"));
        command
    }

    /// Runs a command that must succeed, and gives its output.
    pub fn dotnet(&self, folder: &str, arguments: &str) -> String {
        run(&mut self.command(folder, arguments))
    }

    /// A new console project `App` with the sample server's code, the SDK's packages and ours.
    pub fn with_server(self) -> Self {
        self.dotnet("", "new console -o App --no-restore");
        for source in crate::files(&repo("fixtures/Bookshelf")) {
            if source.parent() == Some(&repo("fixtures/Bookshelf"))
                && source.extension().is_some_and(|ending| ending == "cs")
            {
                copy(&source, &self.path("App").join(source.file_name().unwrap()));
            }
        }
        let references = r#"<ItemGroup>
            <PackageReference Include="Microsoft.Extensions.Hosting" Version="10.0.15" />
            <PackageReference Include="ModelContextProtocol" Version="2.4.0" />
          </ItemGroup></Project>"#;
        crate::edit(&self.path("App/App.csproj"), "</Project>", references);
        self.dotnet("App", "add package McpDiscover.Build");
        self
    }
}
