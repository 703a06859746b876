//! The `dotnet tool` package, outside the checkout.

use std::process::Command;

use kit::{Sdk, Workspace};

use crate::run::{BINARY, assert_has, assert_serves, sample_dll};

fn workspace() -> Workspace {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref());
    kit::copy(&sample_dll(), &workspace.path("in/Bookshelf.dll"));
    workspace
}

#[test]
fn it_installs_and_runs_under_dnx() {
    let workspace = workspace();
    workspace.dotnet("", "tool install mcp-discover --tool-path tools");
    let installed = kit::run(
        Command::new(workspace.path("tools/mcp-discover"))
            .args(["in", "out"])
            .current_dir(workspace.path("")),
    );
    assert_has(&installed, &["4 tools"]);
    assert_has(
        &workspace.dotnet("", "dnx mcp-discover --yes -- in out -m"),
        &["4 tools"],
    );

    let packages = kit::packages(BINARY.as_ref());
    let package = packages.join(format!("mcp-discover.{}.nupkg", env!("CARGO_PKG_VERSION")));
    let mut package = zip::ZipArchive::new(std::fs::File::open(package).unwrap()).unwrap();
    let mut entry = |name| std::io::read_to_string(package.by_name(name).unwrap()).unwrap();
    assert_has(&entry("mcp-discover.nuspec"), &["McpServer", "DotnetTool"]);
    let server: serde_json::Value = serde_json::from_str(&entry(".mcp/server.json")).unwrap();
    assert_has(
        &entry("README.md"),
        &[&format!("mcp-name: {}", server["name"].as_str().unwrap())],
    );
    let own = &server["packages"][0];
    let [id, version, command] = [
        &own["identifier"],
        &own["version"],
        &own["packageArguments"][0]["value"],
    ]
    .map(|text| text.as_str().unwrap());
    assert_eq!(server["version"], version);
    assert_serves(&mut workspace.command("", &format!("dnx {id}@{version} --yes -- {command}")));

    let mut setup = Command::new(workspace.path("tools/mcp-discover"));
    kit::run(
        setup
            .args(["setup", "cursor", "--skills"])
            .env("HOME", workspace.path("home"))
            .current_dir(workspace.path("")),
    );
    let read = |file| std::fs::read_to_string(workspace.path("home/.cursor").join(file)).unwrap();
    assert_has(
        &read("skills/dotnet-threads/SKILL.md"),
        &["name: dotnet-threads"],
    );
    assert_has(&read("mcp.json"), &["/tools/mcp-discover\""]);
}

#[test]
fn the_originals_exec_task_works_with_the_name_changed() {
    let workspace = workspace();
    workspace.dotnet("", "new tool-manifest");
    workspace.dotnet("", "tool install mcp-discover");
    std::fs::remove_dir_all(workspace.path(".home")).unwrap();
    workspace.write(
        "App/App.csproj",
        r#"<Project Sdk="Microsoft.NET.Sdk">
          <PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
          <ItemGroup><None Include="../in/Bookshelf.dll" CopyToOutputDirectory="Always" /></ItemGroup>
          <Target Name="Discover" AfterTargets="Build">
            <Exec Command="dotnet tool restore" />
            <Exec Command="dotnet tool run mcp-discover $(MSBuildProjectDirectory)\$(OutputPath) $(MSBuildProjectDirectory)\mcp-metadata" />
          </Target>
        </Project>"#,
    );
    workspace.dotnet("App", "build");
    assert_has(
        &std::fs::read_to_string(workspace.path("App/mcp-metadata/mcp-metadata.json")).unwrap(),
        &["get_book"],
    );
}

#[test]
fn every_release_file_has_its_checksum() {
    let packages = kit::packages(BINARY.as_ref());
    let verified = kit::run(
        Command::new("shasum")
            .args(["-a", "256", "--check", "SHA256SUMS"])
            .current_dir(&packages),
    );
    assert_eq!(verified.lines().count(), kit::files(&packages).len() - 1);
    assert_eq!(verified.lines().count(), 4, "{verified}");
}
