//! Makes one NetTrace stream of a recording's sessions, and saves it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::correction::Corrector;
use super::sightings::SightingWriter;
use crate::runtime::clr::platform;
use crate::runtime::nettrace::{self, Event, Meaning, Reader, Tables, Writer};
use crate::runtime::profile::thread_times::{self, Heading};
use crate::runtime::profile::{self, Profile};
use crate::support::atomic;

/// A file that has no name, so that nothing is left however we end.
pub fn scratch_file() -> Result<File> {
    let folder = platform::own_temporary_folder();
    tempfile::tempfile_in(&folder).with_context(|| format!("cannot write in {}", folder.display()))
}

/// The sessions' streams, as the runtime has sent them.
pub struct Streams {
    /// The rundown from before the recording.
    pub code: File,
    pub events: File,
    /// The stream of each burst, one after the other.
    pub samples: File,
}

/// A finished recording, in two files that have no names.
pub struct Recorded {
    pub has_program_ended: bool,
    events: File,
    times: File,
}

/// Says whether an event is wanted, and may change it.
type Filter<'a> = &'a mut dyn FnMut(&mut Event<'_>) -> io::Result<bool>;

/// The stream that is being put together.
struct Merge {
    writer: Writer<BufWriter<File>>,
    tables: Tables,
    lost_events: u64,
}

impl Streams {
    pub fn new() -> Result<Self> {
        Ok(Self {
            code: scratch_file()?,
            events: scratch_file()?,
            samples: scratch_file()?,
        })
    }

    /// The samples come last, so that a reader knows all methods when it meets the first of them.
    pub fn merge(
        self,
        mut heading: Heading,
        mut windows: File,
        has_program_ended: bool,
    ) -> Result<Recorded> {
        let header = Reader::open(from_start(&self.events)?);
        let header = header
            .context("the program ended before its runtime had sent anything")?
            .header;
        let mut merge = Merge {
            writer: Writer::begin(BufWriter::new(scratch_file()?), &header)?,
            tables: Tables::default(),
            lost_events: 0,
        };
        merge.add_streams(&self.code, &mut |event| Ok(event.meaning.is_about_code()))?;
        let mut sightings = SightingWriter::new(scratch_file()?);
        if !merge.add_streams(&self.events, &mut |event| {
            sightings.note(event).map(|()| true)
        })? {
            let note = "The program's last events are missing, as when it is killed, and some of the framework's methods may have no names.";
            heading.notes.push(note.to_owned());
        }
        let mut corrector = Corrector::new(sightings.into_reader()?, &header);
        merge.add_streams(&self.samples, &mut |event| {
            let is_sample = event.meaning == Meaning::Sample;
            if is_sample {
                corrector.correct(event)?;
            }
            Ok(is_sample)
        })?;
        let events = merge
            .writer
            .finish(&merge.tables, merge.lost_events)?
            .into_inner()?;

        heading.version = thread_times::VERSION;
        heading.start_ticks = header.start_ticks;
        let mut times = scratch_file()?;
        writeln!(times, "{}", serde_json::to_string(&heading)?)?;
        windows.rewind()?;
        io::copy(&mut windows, &mut times)?;
        Ok(Recorded {
            has_program_ended,
            events,
            times,
        })
    }
}

fn from_start(mut file: &File) -> Result<BufReader<&File>> {
    file.rewind()?;
    Ok(BufReader::new(file))
}

impl Merge {
    /// Adds the wanted events of each stream in a file. Gives whether the last of them is whole.
    fn add_streams(&mut self, file: &File, is_wanted: Filter<'_>) -> Result<bool> {
        let mut source = from_start(file)?;
        while !source.fill_buf()?.is_empty() {
            match self.add_stream(&mut source, is_wanted) {
                Err(cause) if matches!(cause.downcast_ref(), Some(nettrace::Error::Cut)) => {
                    return Ok(false);
                }
                other => other.context("the runtime's events cannot be read")?,
            }
        }
        Ok(true)
    }

    fn add_stream(&mut self, source: impl Read, is_wanted: Filter<'_>) -> Result<()> {
        let mut reader = Reader::open(source)?;
        let mut written = Ok(());
        let read = reader.read(&mut self.tables, |tables, mut event| {
            if written.is_ok() {
                written = match is_wanted(&mut event) {
                    Ok(true) => self.writer.add(tables, event),
                    other => other.map(drop),
                };
            }
        });
        self.lost_events += reader.lost_events();
        written?;
        Ok(read?)
    }
}

impl Recorded {
    pub fn profile(&self) -> Result<Profile> {
        profile::read(
            from_start(&self.events)?,
            Some(Box::new(from_start(&self.times)?)),
        )
    }

    /// Writes the events to a path, and the threads' times beside it.
    pub fn save(&self, path: &Path) -> Result<()> {
        atomic::copy_all([
            (
                &thread_times::path_beside(path),
                &mut from_start(&self.times)?,
            ),
            (path, &mut from_start(&self.events)?),
        ])
    }
}
