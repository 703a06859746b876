//! The runtimes that programs are debugged on.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::dotnet::install;
use crate::{Fixture, Sdk, cached, copy, repo, run};

/// The folder that holds `dotnet` and this major version of the runtime, and no other.
pub fn runtime_root(major: u32) -> PathBuf {
    match major {
        8 => Sdk::Eight.root().to_owned(),
        9 => install("9", "dotnet-runtime=9", "--runtime dotnet --channel 9.0"),
        10 => Sdk::Ten.root().to_owned(),
        11 if cfg!(all(target_os = "linux", target_arch = "x86_64")) => {
            cached("dotnet/11", "11.0.0", assemble_eleven)
        }
        11 => install("11", "dotnet=11", "--runtime aspnetcore --channel 11.0"),
        other => panic!("there is no .NET {other}"),
    }
}

/// The same for Windows on x64, to be run under Wine.
pub fn windows_runtime_root(major: u32) -> PathBuf {
    let parts = ["runtime"]
        .into_iter()
        .chain((major == 10).then_some("aspnetcore"));
    let packages: Vec<_> = parts.map(|part| format!("dotnet-{part}={major}")).collect();
    let options = [
        "create",
        "-y",
        "--platform",
        "win-64",
        "--no-deps",
        "-c",
        "conda-forge",
    ];
    let install = |prefix: &Path| {
        drop(run(Command::new("micromamba")
            .args(options)
            .args(&packages)
            .arg("-p")
            .arg(prefix)))
    };
    cached(
        &format!("dotnet/windows-{major}"),
        &packages.join(" "),
        install,
    )
    .join("dotnet")
}

/// .NET 11's runtime pack under .NET 10's host, with .NET 10's ASP.NET Core.
fn assemble_eleven(root: &Path) {
    Fixture::new("runtime-11", &["Runtime11"])
        .dotnet(Sdk::Ten, "restore Runtime11")
        .build();
    for part in ["dotnet", "host", "shared/Microsoft.AspNetCore.App"] {
        copy(&Sdk::Ten.root().join(part), &root.join(part));
    }
    let pack =
        repo("target/nuget/microsoft.netcore.app.runtime.linux-x64/11.0.0/runtimes/linux-x64");
    for file in crate::files(&pack) {
        copy(
            &file,
            &root
                .join("shared/Microsoft.NETCore.App/11.0.0")
                .join(file.file_name().unwrap()),
        );
    }
    run(Command::new("chmod").args(["-R", "a+rx"]).arg(root));
}

/// The folder with `tests/client` and the npm packages that it names.
pub fn node_client() -> PathBuf {
    let recipe: String = crate::files(&repo("tests/client"))
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect();
    cached("client", &recipe, |folder| {
        copy(&repo("tests/client"), folder);
        run(Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
            .args(["install", "--no-audit", "--no-fund", "--ignore-scripts"])
            .current_dir(folder));
    })
}
