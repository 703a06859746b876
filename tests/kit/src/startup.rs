//! Compiles many small servers in one process, which is much quicker than a build of each.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::{Fixture, QUICK_BUILD, Sdk, cached, copy, files, repo, run};

pub const MCP_SDKS: [&str; 2] = ["1.4.2", "2.4.0"];

/// The assembly of one program in `fixtures/Startup/Written`.
pub fn written_startup(sdk: &str, name: &str) -> PathBuf {
    let sources = for_each_sdk(&repo("fixtures/Startup/Written"));
    compile("written-startup", "Written", &sources)
        .join(sdk)
        .join(format!("{name}.dll"))
}

/// The assembly of `fixtures/Check/<group>/<name>.cs`, which has a PDB and may use ASP.NET Core.
pub fn check_case(sdk: &str, group: &str, name: &str) -> PathBuf {
    let sources = for_each_sdk(&repo("fixtures/Check").join(group));
    compile_for_check(&format!("check-{group}"), &sources)
        .join(sdk)
        .join(format!("{name}.dll"))
}

/// Compiles each source as those of `fixtures/Check` are compiled. A source's path starts with its MCP SDK.
pub fn compile_for_check(name: &str, sources: &[(PathBuf, String)]) -> PathBuf {
    let prelude = repo("fixtures/Check/Prelude.cs");
    compile_with(
        name,
        &prelude,
        &tools("check-tools", true),
        &["--symbols"],
        sources,
    )
}

/// The sources in a folder, once for each MCP SDK.
fn for_each_sdk(folder: &Path) -> Vec<(PathBuf, String)> {
    let mut sources = Vec::new();
    for file in files(folder) {
        let source = fs::read_to_string(&file).unwrap();
        let name = file.file_name().unwrap();
        sources.extend(MCP_SDKS.map(|sdk| (Path::new(sdk).join(name), source.clone())));
    }
    sources
}

/// Compiles each source with the prelude in a folder of `fixtures/Startup`. A source's path starts with its MCP SDK.
pub fn compile(name: &str, prelude_folder: &str, sources: &[(PathBuf, String)]) -> PathBuf {
    let prelude = repo("fixtures/Startup")
        .join(prelude_folder)
        .join("Prelude.cs");
    compile_with(name, &prelude, &tools("startup-tools", false), &[], sources)
}

fn compile_with(
    name: &str,
    prelude: &Path,
    tools: &Path,
    flags: &[&str],
    sources: &[(PathBuf, String)],
) -> PathBuf {
    let mut recipe = DefaultHasher::new();
    sources.hash(&mut recipe);
    for file in [
        prelude.to_owned(),
        tools.join("compiler/Compiler.dll"),
        tools.join("Template/Template.csproj"),
    ] {
        fs::read(file).unwrap().hash(&mut recipe);
    }
    cached(
        &format!("fixtures/{name}"),
        &format!("{:x}", recipe.finish()),
        |folder| {
            for sdk in MCP_SDKS {
                copy(&tools.join(sdk), &folder.join(sdk));
                copy(prelude, &folder.join(sdk).join("Prelude.cs"));
            }
            for (path, source) in sources {
                fs::write(folder.join(path), source).unwrap();
            }
            run(Sdk::Ten
                .command()
                .envs(QUICK_BUILD)
                .arg(tools.join("compiler/Compiler.dll"))
                .args(flags)
                .args(MCP_SDKS.map(|sdk| folder.join(sdk))));
        },
    )
}

/// A folder with the compiler, and with the dependencies for each MCP SDK.
fn tools(name: &str, has_web: bool) -> PathBuf {
    let mut fixture = Fixture::new(name, &["Startup/Compiler", "Startup/Template"])
        .dotnet(Sdk::Ten, "build Compiler -o compiler");
    for sdk in MCP_SDKS {
        fixture = fixture.dotnet(
            Sdk::Ten,
            &format!("build Template -p:Sdk={sdk} -p:Web={has_web} -o {sdk}"),
        );
    }
    fixture.build()
}
