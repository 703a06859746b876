//! Reads a recording into a profile.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::model::{Clock, Profile, Weighted};
use super::samples::{SampleTotals, Samples};
use super::symbols::Symbols;
use super::tally::{ByType, Tally};
use super::thread_times::{self, Heading, ThreadTimes};
use crate::metadata::names::{NameTree, Spelling};
use crate::runtime::nettrace::{self, Header, Reader, StackId, Tables};

/// The most frames that the runtime gives for one stack.
const MAX_FRAMES: usize = 100;
/// The method by which an `await`, and whatever else passes an exception on, throws it again.
const RETHROW: &str = "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw";

/// Reads a `.nettrace`, with the threads' times if they lie beside it.
pub fn read_file(path: &Path) -> Result<Profile> {
    let open_and_read = || {
        ensure!(path.metadata()?.is_file(), "it is not a file");
        let times_path = thread_times::path_beside(path);
        let times = match File::open(&times_path) {
            Ok(file) => Some(Box::new(BufReader::new(file)) as Box<dyn BufRead>),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => bail!("{}: {cause}", times_path.display()),
        };
        read(BufReader::new(File::open(path)?), times)
    };
    open_and_read().with_context(|| format!("cannot read {}", path.display()))
}

/// A recording that is cut short gives what it has up to there, with a note. Any other damage is an error.
pub fn read(events: impl Read, times: Option<Box<dyn BufRead + '_>>) -> Result<Profile> {
    const TIMES: &str = "the .cpu file beside it, with the threads' times";
    let mut reader = Reader::open(events)?;
    let header = reader.header.clone();
    let times = times.map(ThreadTimes::open).transpose().context(TIMES)?;
    let mut heading = times
        .as_ref()
        .map(|times| times.heading.clone())
        .unwrap_or_default();
    ensure!(
        times.is_none() || heading.start_ticks == header.start_ticks,
        "{TIMES}, belongs to another recording"
    );

    let mut tables = Tables::default();
    let mut tally = Tally::new(&header, Samples::new(&header, times));
    let is_cut = match reader.read(&mut tables, |tables, event| tally.add(tables, event)) {
        Err(nettrace::Error::Cut) => true,
        other => other.map(|()| false)?,
    };
    tally.close();
    if heading.seconds <= 0.0 {
        heading.seconds = header.seconds(tally.last_ticks - header.start_ticks);
    }
    let mut profile = assemble(&header, &heading, &tables, tally).context(TIMES)?;
    profile.lost_events = reader.lost_events();
    if is_cut {
        let note = "The file is cut short, so this is only a part of the recording, and names may be missing.";
        profile.notes.insert(0, note.to_owned());
        profile.other_cpu = None;
    }
    Ok(profile)
}

/// Gives the stacks of a tally their names.
struct Namer<'a> {
    symbols: Symbols<'a>,
    tables: &'a Tables,
    pointer_size: usize,
    has_cut_stacks: bool,
}

impl Namer<'_> {
    fn weighted(&mut self, stack: StackId, label: Option<String>, amount: f64) -> Weighted {
        let addresses = self.tables.addresses(stack, self.pointer_size);
        self.has_cut_stacks |= addresses.len() >= MAX_FRAMES;
        Weighted {
            frames: self.symbols.frames_of(addresses),
            label,
            amount,
        }
    }

    /// The stacks that have an amount.
    fn each(&mut self, amounts: impl Iterator<Item = (StackId, f64)>) -> Vec<Weighted> {
        let mut amounts: Vec<_> = amounts.filter(|&(_, amount)| amount > 0.0).collect();
        amounts.sort_by_key(|&(stack, _)| stack);
        let weighted = amounts
            .into_iter()
            .map(|(stack, amount)| self.weighted(stack, None, amount));
        weighted.collect()
    }

    /// The milliseconds of each stack, and those of its late samples. CPU time is scaled from the sampled windows to
    /// all that the threads have had.
    fn times(&mut self, totals: &SampleTotals, seconds: f64) -> (Vec<Weighted>, Vec<Weighted>) {
        let stacks = (0..).zip(&totals.stacks);
        let Some(cpu) = &totals.cpu else {
            let round = seconds * 1e3 / totals.rounds.max(1) as f64;
            let amounts = stacks.map(|(stack, time)| (stack, time.working_samples as f64 * round));
            return (self.each(amounts), Vec::new());
        };
        let assigned: f64 = totals.stacks.iter().map(|time| time.cpu).sum();
        let unseen = if assigned == 0.0 { 1.0 } else { cpu.unseen };
        let scale = cpu.managed as f64 / 1e3 / (assigned + unseen);
        let mut time = self.each(
            stacks
                .clone()
                .map(|(stack, time)| (stack, time.cpu * scale)),
        );
        if unseen * scale > 0.0 {
            time.push(Weighted {
                frames: vec![self.symbols.unseen_frame()],
                label: None,
                amount: unseen * scale,
            });
        }
        let late = self.each(stacks.map(|(stack, time)| (stack, time.late_cpu * scale)));
        (time, late)
    }

    fn each_of_type(&mut self, amounts: &ByType) -> Vec<Weighted> {
        let mut entries: Vec<_> = amounts.entries().collect();
        entries.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        let weighted = entries.into_iter().map(|(name, stack, amount)| {
            let name = NameTree::parse(&name)
                .in_csharp()
                .print(Spelling::QualifiedCSharp);
            self.weighted(stack, Some(name), amount)
        });
        weighted.collect()
    }
}

fn assemble(
    header: &Header,
    heading: &Heading,
    tables: &Tables,
    tally: Tally<'_>,
) -> Result<Profile> {
    let totals = tally.samples.finish(tables, &tally.code)?;
    let mut namer = Namer {
        symbols: Symbols::new(&tally.code, heading),
        tables,
        pointer_size: header.pointer_size,
        has_cut_stacks: false,
    };
    let rounds = totals.rounds.max(1) as f64;
    let (time, late) = namer.times(&totals, heading.seconds);
    let waiting = totals
        .stacks
        .iter()
        .map(|time| time.waiting_samples as f64 / rounds);
    let waits = namer.each((0..).zip(waiting));
    // Random samples have no bias, where ticks fall in step with a program that allocates in a pattern.
    let allocations = if tally.allocation_samples.is_empty() {
        namer.each_of_type(&tally.allocation_ticks)
    } else {
        namer.each_of_type(&tally.allocation_samples)
    };
    let waited = tally.contention.iter();
    let contention =
        namer.each(waited.map(|(&stack, &ticks)| (stack, header.seconds(ticks) * 1e3)));
    let exceptions = namer.each_of_type(&tally.exceptions);

    let mut notes = heading.notes.clone();
    notes.extend(namer.symbols.notes);
    if namer.has_cut_stacks {
        notes.push(format!(
            "Some stacks are deeper than {MAX_FRAMES} frames, and lack their outermost callers."
        ));
    }
    if tally.allocation_samples.is_empty() && allocations.len() > 1 {
        let note = "This runtime samples allocations at fixed distances. Where lines allocate in strict turns, one may get the others' bytes.";
        notes.push(note.to_owned());
    }
    if tally.malformed_events > 0 {
        notes.push(format!(
            "{} events could not be read.",
            tally.malformed_events
        ));
    }
    let mut profile = Profile {
        pid: header.pid,
        processors: header.processors,
        seconds: heading.seconds,
        is_whole_run: heading.is_whole_run,
        clock: totals.cpu.as_ref().map_or(Clock::Wall, |_| Clock::Cpu),
        methods: namer.symbols.methods,
        frames: namer.symbols.frames,
        time,
        working_samples: totals.stacks.iter().map(|time| time.working_samples).sum(),
        late,
        other_cpu: totals.cpu.map(|cpu| cpu.other as f64 / 1e3),
        waits,
        allocations,
        contention,
        exceptions: Vec::new(),
        collections: tally.collections.finish(header),
        starvations: tally.starvations,
        lost_events: 0,
        notes,
    };
    let is_first_throw = |stack: &Weighted| !is_rethrow(&profile, stack);
    profile.exceptions = exceptions.into_iter().filter(is_first_throw).collect();
    Ok(profile)
}

/// Whether an exception was only passed on, as by each `await` that it crosses.
fn is_rethrow(profile: &Profile, stack: &Weighted) -> bool {
    let innermost_first = stack
        .frames
        .iter()
        .rev()
        .map(|&frame| &profile.method_of(frame).name);
    let mut past_runtime =
        innermost_first.skip_while(|name| name.starts_with("System.Runtime.EH."));
    past_runtime.next().is_some_and(|name| name == RETHROW)
}
