//! Tests on projects that the real SDK builds.

mod check;
#[cfg(all(feature = "debugger", unix))]
mod contract;
#[cfg(feature = "debugger")]
mod debug;
mod golden;
mod metadata_page;
mod methods;
#[cfg(unix)]
mod msbuild;
mod packaged;
mod projects;
#[cfg(all(feature = "debugger", unix))]
mod random_startup;
#[cfg(all(feature = "debugger", unix))]
mod scenarios;
#[cfg(all(feature = "debugger", unix))]
mod sdk;
mod servers;
#[cfg(all(feature = "debugger", unix))]
mod solutions;
#[cfg(all(feature = "debugger", unix))]
mod startup;
mod sync;
#[cfg(unix)]
mod tool;
#[cfg(all(feature = "debugger", unix))]
mod verify_builds;
#[cfg(all(feature = "debugger", unix))]
mod verifying;

use std::path::PathBuf;
use std::sync::LazyLock;

use kit::{Fixture, Sdk};

/// A project of `fixtures/scan.slnx`, built.
fn project(name: &str) -> PathBuf {
    static SOLUTION: LazyLock<PathBuf> = LazyLock::new(|| {
        let sources = [
            "scan.slnx",
            "Bookshelf",
            "Foundation",
            "Golden",
            "Language",
            "Plugin",
            "PluginHost",
            "Web",
        ];
        Fixture::new("scan", &sources)
            .dotnet(Sdk::Ten, "build scan.slnx")
            .build()
    });
    SOLUTION.join(name)
}

/// That project's build folder.
fn output(name: &str) -> PathBuf {
    project(name).join("bin/Debug/net10.0")
}

/// The newest release of each major version of the MCP SDK.
const NEWEST: [&str; 2] = ["1.4.2", "2.4.0"];

/// The build folder of one of `fixtures/Cases`.
fn case(sdk: &str, name: &str) -> PathBuf {
    let all = Fixture::new(&format!("cases-{sdk}"), &["Cases"])
        .dotnet(Sdk::Ten, &format!("build Cases -t:All -p:Sdk={sdk}"));
    all.build().join("Cases/out").join(name)
}

/// The untouched project of `dotnet new mcpserver`, built.
fn template() -> PathBuf {
    Fixture::bare("template", &[])
        .dotnet(Sdk::Newest, "new mcpserver -n Fresh --no-restore")
        .dotnet(
            Sdk::Newest,
            "build Fresh -p:RuntimeIdentifiers= -p:SelfContained=false -p:PublishSingleFile=false",
        )
        .build()
        .join("Fresh")
}

/// `scripts/test` runs this first, to learn whether .NET, NuGet and npm can be had.
#[test]
fn the_fixtures_build() {
    assert!(kit::node_client().join("node_modules").is_dir());
    assert!(
        output("Bookshelf")
            .join("ModelContextProtocol.Core.dll")
            .is_file()
    );
}

/// The output folder of a host and a library that use MCP Apps.
fn apps() -> PathBuf {
    Fixture::new("apps", &["Apps"])
        .dotnet(Sdk::Ten, "build Apps/Host -o out")
        .build()
        .join("out")
}
