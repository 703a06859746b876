//! Writes and compiles servers whose start-up code is random.

mod environment;
mod grammar;
mod writer;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

use environment::ENVIRONMENTS;
pub use environment::Environment;

use crate::{Fixture, Sdk, cached, copy, files, repo, run};

const MCP_SDKS: [&str; 2] = ["1.4.2", "2.4.0"];

/// A compiled program. Its seed alone decides its source, its MCP SDK and whether it is optimised.
pub struct RandomStartup {
    pub seed: u64,
    /// It reads nothing from its surroundings and makes only common framework calls.
    pub is_constant: bool,
    pub source: PathBuf,
    pub assembly: PathBuf,
}

impl RandomStartup {
    fn new(seed: u64, folder: &Path) -> Self {
        let sdk = MCP_SDKS[(seed % 2) as usize];
        let configuration = if seed % 4 < 2 { "Debug" } else { "Release" };
        let source = folder.join(sdk).join(format!("Seed{seed}{configuration}.cs"));
        Self { seed, is_constant: is_constant(seed), assembly: source.with_extension("dll"), source }
    }

    /// Those that are worth starting it in.
    pub fn environments(&self) -> &'static [Environment] {
        if self.is_constant { &ENVIRONMENTS[..1] } else { &ENVIRONMENTS }
    }
}

/// Builds one program for each seed.
pub fn random_startups(seeds: Range<u64>) -> Vec<RandomStartup> {
    let sources: Vec<_> = seeds.clone().map(|seed| writer::source(seed, is_constant(seed))).collect();
    let mut recipe = DefaultHasher::new();
    sources.hash(&mut recipe);
    for file in files(&repo("fixtures/RandomStartup")) {
        fs::read(file).unwrap().hash(&mut recipe);
    }
    let name = format!("fixtures/random-startup-{}-{}", seeds.start, seeds.end);
    let folder = cached(&name, &format!("{:x}", recipe.finish()), |folder| {
        let tools = tools();
        for sdk in MCP_SDKS {
            copy(&tools.join(sdk), &folder.join(sdk));
            copy(&repo("fixtures/RandomStartup/Prelude.cs"), &folder.join(sdk).join("Prelude.cs"));
        }
        for (seed, source) in seeds.clone().zip(&sources) {
            fs::write(RandomStartup::new(seed, folder).source, source).unwrap();
        }
        run(Sdk::Ten.command().arg(tools.join("compiler/Compiler.dll")).args(MCP_SDKS.map(|sdk| folder.join(sdk))));
    });
    seeds.map(|seed| RandomStartup::new(seed, &folder)).collect()
}

fn is_constant(seed: u64) -> bool {
    seed % 5 < 2
}

/// A folder with the compiler, and with the dependencies for each MCP SDK.
fn tools() -> PathBuf {
    let mut fixture = Fixture::new("random-startup-tools", &["RandomStartup/Compiler", "RandomStartup/Template"])
        .dotnet(Sdk::Ten, "build Compiler -o compiler");
    for sdk in MCP_SDKS {
        fixture = fixture.dotnet(Sdk::Ten, &format!("build Template -p:Sdk={sdk} -o {sdk}"));
    }
    fixture.build()
}
