//! Looks at every file, in parallel, and reads the few that mention MCP.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::builds::Build;
use super::{Options, Progress};
use crate::discovery::model::Tally;
use crate::metadata::symbols::Assembly;
use crate::metadata::{Error, Result};
use crate::program::{Content, Location};

/// Every MCP attribute has this in its name, with one of the endings, and so has the class that declares `WithTools`.
const MARK: &str = "mcp";
const ENDINGS: [&str; 4] = ["server", "tooltrigger", "prompttrigger", "resourcetrigger"];

/// The SDK's libraries name MCP and mark nothing. They lie in every server's folder, and proving
/// that anew would take a third of the scan's time.
const SDK_LIBRARIES: [&str; 3] = [
    "ModelContextProtocol.dll",
    "ModelContextProtocol.Core.dll",
    "Microsoft.Extensions.AI.Abstractions.dll",
];

/// Fewer files on disk than this are read sooner than threads are started.
const WORTH_THREADS: usize = 256;

#[derive(Default)]
pub struct Survey {
    /// The assemblies that mention MCP, whether or not they have members.
    pub builds: Vec<Build>,
    pub unreadable: Vec<(PathBuf, Error)>,
    pub native_aot: Vec<PathBuf>,
    assemblies: usize,
    native: usize,
    opened: usize,
}

impl Survey {
    pub fn tally(&self) -> Tally {
        Tally {
            opened: self.opened,
            assemblies: self.assemblies,
            native: self.native + self.native_aot.len(),
            unreadable: self.unreadable.len(),
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.builds.extend(other.builds);
        self.unreadable.extend(other.unreadable);
        self.native_aot.extend(other.native_aot);
        self.assemblies += other.assemblies;
        self.native += other.native;
        self.opened += other.opened;
        self
    }
}

/// The lists in the result are in no particular order.
pub fn survey(files: &[Location], options: Options<'_>, progress: Progress<'_>) -> Survey {
    let (done, total) = (AtomicUsize::new(0), AtomicUsize::new(0));
    Surveyor {
        mark: Finder::new(MARK),
        options,
        progress,
        done,
        total,
    }
    .all(files)
}

struct Surveyor<'a> {
    mark: Finder<'static>,
    options: Options<'a>,
    progress: Progress<'a>,
    done: AtomicUsize,
    total: AtomicUsize,
}

impl Surveyor<'_> {
    fn all(&self, files: &[Location]) -> Survey {
        self.total.fetch_add(files.len(), Relaxed);
        let add = |mut survey: Survey, file: &Location| {
            if let Err(cause) = self.one(file, &mut survey) {
                survey.unreadable.push((file.path(), cause));
            }
            (self.progress)(
                self.done.fetch_add(1, Relaxed) + 1,
                self.total.load(Relaxed),
            );
            survey
        };
        let may_be_compressed = matches!(files, [Location::Entry(..), _, ..]);
        if files.len() < WORTH_THREADS && !may_be_compressed {
            return files.iter().fold(Survey::default(), add);
        }
        files
            .par_iter()
            .fold(Survey::default, add)
            .reduce(Survey::default, Survey::merge)
    }

    fn one(&self, file: &Location, survey: &mut Survey) -> Result<()> {
        match file.content()? {
            Content::Managed(image) => {
                let is_sdk = SDK_LIBRARIES.iter().any(|name| file.name().ends_with(name));
                if !is_sdk && image.mentions_any(&self.mark, &ENDINGS)? {
                    let assembly = Assembly::new(image, file.folder())?;
                    survey
                        .builds
                        .push(Build::read(&assembly, file.path(), self.options)?);
                }
                survey.assemblies += 1;
            }
            Content::Bundle(entries) => {
                *survey = std::mem::take(survey).merge(self.all(&entries));
                return Ok(());
            }
            Content::NativeAot => survey.native_aot.push(file.path()),
            Content::Native => survey.native += 1,
            Content::Other => {}
        }
        survey.opened += 1;
        Ok(())
    }
}
