//! Writes and compiles servers whose start-up code is random.

mod environment;
mod grammar;
mod writer;

use std::ops::Range;
use std::path::{Path, PathBuf};

use environment::ENVIRONMENTS;
pub use environment::Environment;

use crate::startup::{MCP_SDKS, compile};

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
        let source = folder
            .join(sdk)
            .join(format!("Seed{seed}{configuration}.cs"));
        Self {
            seed,
            is_constant: is_constant(seed),
            assembly: source.with_extension("dll"),
            source,
        }
    }

    /// Those that are worth starting it in.
    pub fn environments(&self) -> &'static [Environment] {
        if self.is_constant {
            &ENVIRONMENTS[..1]
        } else {
            &ENVIRONMENTS
        }
    }
}

/// Builds one program for each seed.
pub fn random_startups(seeds: Range<u64>) -> Vec<RandomStartup> {
    let source = |seed| {
        (
            RandomStartup::new(seed, "".as_ref()).source,
            writer::source(seed, is_constant(seed)),
        )
    };
    let sources: Vec<_> = seeds.clone().map(source).collect();
    let folder = compile(
        &format!("random-startup-{}-{}", seeds.start, seeds.end),
        "Random",
        &sources,
    );
    seeds
        .map(|seed| RandomStartup::new(seed, &folder))
        .collect()
}

fn is_constant(seed: u64) -> bool {
    seed % 5 < 2
}
