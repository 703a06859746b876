//! Reports a package that nuget.org does not take for an MCP server.

use indoc::indoc;

use crate::discovery::check::packaging::{Fault, Publication};
use crate::discovery::check::rule::{Applies, Rule, Runs};
use crate::discovery::check::sources::NUGET_GALLERY;
use crate::discovery::model::Level;

pub const RULE: Rule = Rule {
    name: "package-type-missing",
    code: "MCPD1110",
    applies: Applies::Always,
    recommended: Level::Warning,
    is_new: true,
    sources: &[NUGET_GALLERY],
    reason: "nuget.org lists a package as an MCP server, and shows how to configure it, only if it \
        has both of the types `McpServer` and `DotnetTool`.",
    failing: indoc! {r#"
        // File: Notes.csproj
        <Project Sdk="Microsoft.NET.Sdk">
          <PropertyGroup>
            <PackAsTool>true</PackAsTool>
            <PackageReadmeFile>README.md</PackageReadmeFile>
          </PropertyGroup>
          <ItemGroup>
            <None Include=".mcp/server.json" Pack="true" PackagePath="/.mcp/" />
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
    fix: "Set `<PackAsTool>true</PackAsTool>` and `<PackageType>McpServer</PackageType>` in the \
        project, and pack with the .NET SDK 10 or later.",
    run: Runs::OnPackage(run),
};

/// Each type, with the property that gives it.
const TYPES: [(&str, &str); 2] = [
    ("McpServer", "<PackageType>McpServer</PackageType>"),
    ("DotnetTool", "<PackAsTool>true</PackAsTool>"),
];

fn run(publication: &Publication<'_>) -> Vec<Fault> {
    let package = publication.package;
    let is_missing = |name: &str| package.types.is_some() && !package.has_type(name);
    let fault = |(name, property)| {
        let message = format!(
            "the package `{}` lacks the type `{name}`, so nuget.org does not list it as an MCP server",
            package.name
        );
        Fault::new(package.types_site.clone(), message)
            .with_place(name)
            .with_fix(format!(
                "Set `{property}` in the project, and pack with the .NET SDK 10 or later."
            ))
    };
    TYPES
        .into_iter()
        .filter(|(name, _)| is_missing(name))
        .map(fault)
        .collect()
}
