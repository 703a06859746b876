//! Looks at every file, in parallel, and reads the few that mention MCP.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memchr::memmem::Finder;
use rayon::prelude::*;

use super::builds::Build;
use super::options::{OnProgress, Options};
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
const MIN_FILES_FOR_THREADS: usize = 256;

/// What was found in a set of files. The lists are in no particular order.
#[derive(Default)]
pub struct Survey {
    /// The assemblies that mention MCP, whether or not they have members.
    pub builds: Vec<Build>,
    pub unreadable: Vec<(PathBuf, Error)>,
    /// The programs that were compiled by Native AOT, and so keep no metadata.
    pub native_aot: Vec<PathBuf>,
    assemblies: usize,
    native: usize,
    opened: usize,
}

impl Survey {
    /// Counts what was looked at.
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

/// Looks at every file, and at every entry of a bundle among them.
pub fn survey(files: &[Location], options: Options<'_>, on_progress: OnProgress<'_>) -> Survey {
    let surveyor = Surveyor {
        mark: Finder::new(MARK),
        options,
        on_progress,
        done: AtomicUsize::new(0),
        total: AtomicUsize::new(0),
    };
    surveyor.survey_all(files)
}

/// What the threads of one survey share.
struct Surveyor<'a> {
    mark: Finder<'static>,
    options: Options<'a>,
    on_progress: OnProgress<'a>,
    /// How many files are done.
    done: AtomicUsize,
    /// How many files are known. The entries of a bundle are added when it is opened.
    total: AtomicUsize,
}

impl Surveyor<'_> {
    fn survey_all(&self, files: &[Location]) -> Survey {
        self.total.fetch_add(files.len(), Relaxed);
        let add = |survey, file| self.add(survey, file);
        // The entries of a container may be compressed, which is worth threads even for a few.
        let may_be_compressed = matches!(files, [Location::Entry(..), _, ..]);
        if files.len() < MIN_FILES_FOR_THREADS && !may_be_compressed {
            return files.iter().fold(Survey::default(), add);
        }
        files
            .par_iter()
            .fold(Survey::default, add)
            .reduce(Survey::default, Survey::merge)
    }

    /// Adds one file to a survey, as unreadable if need be, and reports the progress.
    fn add(&self, mut survey: Survey, file: &Location) -> Survey {
        if let Err(cause) = self.read(file, &mut survey) {
            survey.unreadable.push((file.path(), cause));
        }
        let done = self.done.fetch_add(1, Relaxed) + 1;
        (self.on_progress)(done, self.total.load(Relaxed));
        survey
    }

    /// Counts a file by its kind, and reads it into a build if it is an assembly that mentions MCP.
    fn read(&self, file: &Location, survey: &mut Survey) -> Result<()> {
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
                *survey = std::mem::take(survey).merge(self.survey_all(&entries));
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
