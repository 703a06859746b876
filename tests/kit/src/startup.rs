//! Compiles many small servers in one process, which is much quicker than a build of each.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::{Fixture, Sdk, cached, copy, files, repo, run};

pub const MCP_SDKS: [&str; 2] = ["1.4.2", "2.4.0"];

/// The assembly of one program in `fixtures/Startup/Written`.
pub fn written_startup(sdk: &str, name: &str) -> PathBuf {
    let mut sources = Vec::new();
    for file in files(&repo("fixtures/Startup/Written")) {
        let source = fs::read_to_string(&file).unwrap();
        sources.extend(MCP_SDKS.map(|sdk| {
            (
                Path::new(sdk).join(file.file_name().unwrap()),
                source.clone(),
            )
        }));
    }
    compile("written-startup", "Written", &sources)
        .join(sdk)
        .join(format!("{name}.dll"))
}

/// Compiles each source with the prelude in a folder of `fixtures/Startup`. A source's path starts with its MCP SDK.
pub fn compile(name: &str, prelude_folder: &str, sources: &[(PathBuf, String)]) -> PathBuf {
    let prelude = repo("fixtures/Startup")
        .join(prelude_folder)
        .join("Prelude.cs");
    let tools = tools();
    let mut recipe = DefaultHasher::new();
    sources.hash(&mut recipe);
    for file in [
        prelude.clone(),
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
                copy(&prelude, &folder.join(sdk).join("Prelude.cs"));
            }
            for (path, source) in sources {
                fs::write(folder.join(path), source).unwrap();
            }
            run(Sdk::Ten
                .command()
                .arg(tools.join("compiler/Compiler.dll"))
                .args(MCP_SDKS.map(|sdk| folder.join(sdk))));
        },
    )
}

/// A folder with the compiler, and with the dependencies for each MCP SDK.
fn tools() -> PathBuf {
    let mut fixture = Fixture::new("startup-tools", &["Startup/Compiler", "Startup/Template"])
        .dotnet(Sdk::Ten, "build Compiler -o compiler");
    for sdk in MCP_SDKS {
        fixture = fixture.dotnet(Sdk::Ten, &format!("build Template -p:Sdk={sdk} -o {sdk}"));
    }
    fixture.build()
}
