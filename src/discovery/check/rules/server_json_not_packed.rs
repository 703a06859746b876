//! Reports an MCP server's package that has no `.mcp/server.json`.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::NUGET_GALLERY;
use crate::discovery::model::Level;
use crate::program::packaging::{PackedFile, SERVER_JSON};

pub const RULE: Rule = Rule {
    name: "server-json-not-packed",
    code: "MCPD1111",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[NUGET_GALLERY],
    reason: "nuget.org makes a server's configuration from the package's `.mcp/server.json`. Without \
        that file, the package's page has none to offer. A file is not packed just because it \
        lies in the project.",
    failing: indoc! {r#"
        // File: Notes.csproj
        <Project Sdk="Microsoft.NET.Sdk">
          <PropertyGroup>
            <PackAsTool>true</PackAsTool>
            <PackageType>McpServer</PackageType>
            <PackageReadmeFile>README.md</PackageReadmeFile>
          </PropertyGroup>
          <ItemGroup>
            <None Include="README.md" Pack="true" PackagePath="/" />
          </ItemGroup>
        </Project>
    "#},
    passing: indoc! {r#"
        // File: Notes.csproj
        <Project Sdk="Microsoft.NET.Sdk">
          <PropertyGroup>
            <PackAsTool>true</PackAsTool>
            <PackageType>McpServer</PackageType>
            <PackageReadmeFile>README.md</PackageReadmeFile>
          </PropertyGroup>
          <ItemGroup>
            <None Include=".mcp/server.json" Pack="true" PackagePath="/.mcp/" />
            <None Include="README.md" Pack="true" PackagePath="/" />
          </ItemGroup>
        </Project>
    "#},
    fix: "Write `.mcp/server.json`, and add `<None Include=\".mcp/server.json\" Pack=\"true\" \
        PackagePath=\"/.mcp/\" />` to the project.",
    run: Runs::OnPackage(run),
};

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    let package = publication.package;
    if !matches!(package.server_json, PackedFile::Absent) || !package.has_type("McpServer") {
        return Vec::new();
    }
    let message = format!(
        "the package `{}` has the type `McpServer`, but no `{SERVER_JSON}` is packed",
        package.name
    );
    let fault = Fault::new(package.types_site.clone(), message);
    let Some(loose) = &package.loose_server_json else {
        return vec![fault];
    };
    let is_in_folder = loose.path.replace('\\', "/").ends_with(SERVER_JSON);
    let path = if is_in_folder {
        SERVER_JSON
    } else {
        "server.json"
    };
    let item = format!(r#"<None Include="{path}" Pack="true" PackagePath="/.mcp/" />"#);
    vec![fault.with_fix(format!("Add `{item}` to the project."))]
}
