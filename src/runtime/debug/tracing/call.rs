//! The calls that a trace has met, and the record of what they do.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::rc::Rc;

use anyhow::Result;

use super::journal::Journal;
use super::listing::{Kind, Listing};
use super::sources::Sources;
use super::stores::Stores;
use super::traps::{Trap, Traps};
use super::variables::{Variables, arguments, lasting_variables, this_of};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::runtime::clr;
use crate::runtime::debug::call_identity::CallIdentity;
use crate::runtime::debug::stepping::after_next_await;
use crate::runtime::inspect::Frame;
use crate::runtime::recording::{Beginning, Ending, Entry, Event};
use crate::runtime::values::{Value, summary};

/// The number of the call with which the trace begins.
pub const TRACED: usize = 0;
/// The most calls that can be suspended at once and still be followed to their ends.
const MAX_SUSPENDED: usize = 200;
const FILTERS_ARE_UNSEEN: &str =
    "the `when` of a catch is not traced, and what it changes shows on the line that threw";

/// One call, across all of its suspensions.
pub struct Call {
    pub listing: Rc<Listing>,
    /// How many calls lie between it and the traced one, which has the level 0.
    pub level: u32,
    /// Whether its statements are being stepped through.
    pub is_followed: bool,
    pub has_ended: bool,
    /// This goes up whenever it gives up a thread or takes one.
    pub segment: u32,
    pub statements_run: usize,
    /// How many calls its current statement has made.
    pub calls_in_statement: usize,
    /// How many calls it has made in all.
    pub calls_made: usize,
    /// An iterator's machine, which says how a `MoveNext` has ended.
    pub machine: Option<Value>,
    /// The variables that show what its last statement has changed, if that statement returns as well.
    lasting_variables: Vec<(String, Value)>,
    current: Option<CurrentStatement>,
    /// What tells it from other calls of its method, while it may be suspended.
    identity: Option<CallIdentity>,
    traps: Vec<Trap>,
}

struct CurrentStatement {
    index: usize,
    /// Whether other code of the method has run since, so that coming back to the statement runs it anew.
    is_left: bool,
    /// The variables at its start, and the names of those that it assigns. They are read only while recording.
    before: Option<(Variables, Vec<String>)>,
}

/// All the calls, by their numbers.
pub struct Calls {
    all: Vec<Call>,
    /// The numbers of those that have traps.
    watched: BTreeSet<usize>,
    traps: Traps,
    /// There is none on the way to the call that is to be recorded.
    journal: Option<Journal>,
    /// The numbers under which methods have been reported, by the address of their listing.
    reported: HashMap<*const Listing, usize>,
    sources: Sources,
}

impl Index<usize> for Calls {
    type Output = Call;
    fn index(&self, number: usize) -> &Call {
        &self.all[number]
    }
}

impl Calls {
    pub fn new(journal: Option<Journal>) -> Self {
        Self {
            all: Vec::new(),
            watched: BTreeSet::new(),
            traps: Traps::default(),
            journal,
            reported: HashMap::new(),
            sources: Sources::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn record(&self, call: usize, event: Event) {
        if let Some(journal) = &self.journal {
            journal.add(Entry::Happened { call, event });
        }
    }

    /// Counts a call that another makes, and gives its position among that one's.
    pub fn count_callee(&mut self, caller: usize) -> usize {
        let caller = &mut self.all[caller];
        caller.calls_in_statement += 1;
        caller.calls_made += 1;
        caller.calls_made - 1
    }

    /// Adds the call that starts in a frame, and gives its number.
    pub fn begin(
        &mut self,
        frame: &Frame,
        listing: Rc<Listing>,
        caller: Option<usize>,
        is_followed: bool,
    ) -> Result<usize> {
        let number = self.all.len();
        self.report_beginning(frame, &listing, caller, is_followed)?;
        let machine = match listing.kind {
            Kind::Iterator => Some(frame.argument(0).pinned()?),
            _ => None,
        };
        let lasting_variables = if is_followed && listing.may_return_unseen() {
            lasting_variables(frame)?
        } else {
            Vec::new()
        };
        let deeper = u32::from(!listing.is_finally_block);
        self.all.push(Call {
            level: caller.map_or(0, |caller| self.all[caller].level + deeper),
            listing,
            is_followed,
            has_ended: false,
            segment: 0,
            statements_run: 0,
            calls_in_statement: 0,
            calls_made: 0,
            machine,
            lasting_variables,
            current: None,
            identity: None,
            traps: Vec::new(),
        });
        if let Some(caller) = caller {
            self.record(caller, Event::Call(number));
        }
        self.watch(number, frame)?;
        Ok(number)
    }

    fn report_beginning(
        &mut self,
        frame: &Frame,
        listing: &Rc<Listing>,
        caller: Option<usize>,
        is_followed: bool,
    ) -> Result<()> {
        let Some(journal) = &self.journal else {
            return Ok(());
        };
        let method = match self.reported.get(&Rc::as_ptr(listing)) {
            Some(&number) => number,
            None => {
                journal.add(Entry::Method(listing.describe(&mut self.sources)?));
                let number = self.reported.len();
                self.reported.insert(Rc::as_ptr(listing), number);
                number
            }
        };
        let this = match caller {
            None => this_of(frame)?.map(|this| summary(&this)),
            Some(_) => None,
        };
        journal.add(Entry::Began(Beginning {
            method,
            caller,
            arguments: arguments(frame)?,
            this: this.filter(|line| !line.ends_with("{ }")),
            is_followed,
        }));
        Ok(())
    }

    /// Ends a call, unless it has ended.
    pub fn end(&mut self, number: usize, ending: Ending) {
        let call = &mut self.all[number];
        if call.has_ended {
            return;
        }
        call.has_ended = true;
        call.is_followed = false;
        call.current = None;
        call.machine = None;
        call.lasting_variables.clear();
        call.identity = None;
        call.traps.clear();
        self.watched.remove(&number);
        if let Some(journal) = &self.journal {
            journal.add(Entry::Ended {
                call: number,
                ending,
            });
        }
    }

    /// Notes that a call has given up its thread or has taken one, and gives the number of the new segment.
    pub fn begin_segment(&mut self, number: usize) -> u32 {
        self.all[number].segment += 1;
        self.all[number].segment
    }

    /// From now on, waits only for a call's result.
    pub fn stop_following(&mut self, number: usize, frame: &Frame) -> Result<()> {
        self.record(number, Event::StatementsOmitted);
        self.all[number].is_followed = false;
        self.all[number].current = None;
        self.watch(number, frame)
    }
}

/// The statements of a call that is followed.
impl Calls {
    /// Notes where a call's frame has stopped. Gives whether that is the start of a statement.
    pub fn note_position(&mut self, number: usize, frame: &Frame) -> Result<bool> {
        let listing = self.all[number].listing.clone();
        let span = listing.span_at(frame.offset);
        let index = span.and_then(|span| span.statement);
        let mut current = self.all[number].current.as_mut();
        let is_running = current
            .as_ref()
            .is_some_and(|own| Some(own.index) == index && !own.is_left);
        if !is_running && let Some(current) = &mut current {
            current.is_left = true;
        }
        let (Some(span), Some(index)) = (span, index) else {
            return Ok(false);
        };
        if is_running || !span.starts_at(frame.offset) {
            return Ok(false);
        }

        let before = match self.journal {
            Some(_) => {
                let variables = Variables::of(frame)?;
                let stores = listing.stores_of(span, frame)?;
                self.record_changes(number, &variables, Some(stores));
                Some((variables, stores.own.clone()))
            }
            None => None,
        };
        self.record(number, Event::Statement(index));
        let call = &mut self.all[number];
        call.current = Some(CurrentStatement {
            index,
            is_left: false,
            before,
        });
        call.statements_run += 1;
        call.calls_in_statement = 0;
        Ok(true)
    }

    /// Records what the current statement has changed, for a call whose frame is at an exit.
    pub fn finish_statement(&self, number: usize, frame: &Frame) -> Result<()> {
        if self.journal.is_some() {
            self.record_changes(number, &Variables::of(frame)?, None);
        }
        Ok(())
    }

    /// The same for a call whose frame has just returned.
    pub fn finish_returned_statement(&self, number: usize) {
        let lasting = &self.all[number].lasting_variables;
        self.record_changes(number, &Variables::named(lasting), None);
    }

    /// `next` has the stores around the statement that now begins, if one does.
    fn record_changes(&self, number: usize, now: &Variables, next: Option<&Stores>) {
        let current = self.all[number].current.as_ref();
        if let Some((before, assigned)) = current.and_then(|current| current.before.as_ref()) {
            let mut assigned = assigned.clone();
            if let Some(next) = next {
                assigned.extend_from_slice(&next.just_before);
                assigned.extend(
                    next.earlier
                        .iter()
                        .filter(|name| !before.has(name))
                        .cloned(),
                );
            }
            let changes = now.changes_since(before, &assigned);
            if !changes.is_empty() {
                self.record(number, Event::Changed(changes));
            }
        }
    }

    /// Records that an exception has reached a call, whose statement then assigns nothing.
    pub fn note_exception(&mut self, number: usize, exception: &str) {
        if !self.all[number].is_followed {
            return;
        }
        self.record(number, Event::Exception(exception.to_owned()));
        if self.all[number].listing.has_filter()
            && let Some(journal) = &self.journal
        {
            journal.add(Entry::Note(FILTERS_ARE_UNSEEN.into()));
        }
        if let Some(current) = &mut self.all[number].current {
            current.is_left = true;
            if let Some((_, assigned)) = &mut current.before {
                assigned.clear();
            }
        }
    }
}

/// Finding a call again after it has been suspended.
impl Calls {
    /// Sets the traps that a call needs from its frame's position on: where it resumes if it is followed, and where
    /// it ends if it is not. They are set before it is suspended, since it may resume on another thread at once.
    pub fn watch(&mut self, number: usize, frame: &Frame) -> Result<()> {
        let call = &self.all[number];
        let listing = call.listing.clone();
        let own = |offset| (listing.method, offset);
        let exits = || listing.exits.iter().map(|exit| own(exit.offset)).collect();
        let mut running = 0..u32::MAX;
        let sites: Vec<_> = match (listing.kind, call.is_followed) {
            (Kind::Iterator, _) if number == TRACED => {
                let disposal = dispose_method(&listing)?.map(|method| (method, 0));
                [own(0)].into_iter().chain(disposal).collect()
            }
            (Kind::Plain | Kind::Iterator, _) => return Ok(()),
            (Kind::AsyncMachine, true) => vec![own(0)],
            (Kind::AsyncMachine | Kind::RuntimeAsync, false) => exits(),
            // Such a call resumes in the middle of its statement, or in a handler.
            (Kind::RuntimeAsync, true) => match after_next_await(frame)? {
                Some(resumption) => {
                    running = listing.rest_of_statement(frame.offset);
                    listing
                        .statement_starts()
                        .chain([resumption])
                        .map(own)
                        .collect()
                }
                None => {
                    self.all[number].identity = None;
                    return Ok(());
                }
            },
        };
        let obstacle = if sites.is_empty() {
            Some("its code has no place at which its result can be read")
        } else if self.watched.len() >= MAX_SUSPENDED && !self.watched.contains(&number) {
            Some("too many calls are suspended at once")
        } else {
            None
        };
        if let Some(obstacle) = obstacle {
            self.end(number, Ending::NotWatched(obstacle.to_owned()));
            return Ok(());
        }
        let traps = sites
            .into_iter()
            .map(|(method, offset)| self.traps.at(&listing, method, offset));
        let traps = traps.collect::<Result<_>>()?;
        let call = &mut self.all[number];
        call.traps = traps;
        call.identity = Some(CallIdentity::of(frame, &running)?);
        self.watched.insert(number);
        Ok(())
    }

    /// Whether a followed call is at a statement that may suspend it.
    pub fn may_be_suspended(&self, number: usize) -> bool {
        self.all[number].identity.is_some()
    }

    /// The call that a thread at one of the traps is running, if it is one of the trace's.
    pub fn at_trap(
        &self,
        raw: &clr::Breakpoint,
        frame: &dyn Fn() -> Result<Frame>,
    ) -> Result<Option<(usize, Frame)>> {
        let has_trap = |number: &usize| self.all[*number].traps.iter().any(|trap| trap.is(raw));
        let mut candidates = self.watched.iter().copied().filter(has_trap).peekable();
        if candidates.peek().is_none() {
            return Ok(None);
        }
        let frame = frame()?;
        let is_running = |number: &usize| {
            let identity = self.all[*number].identity.as_ref();
            identity.is_some_and(|identity| identity.is(&frame))
        };
        Ok(candidates.find(is_running).map(|number| (number, frame)))
    }
}

/// The `Dispose` of an iterator's machine, which runs the `finally` blocks if the consumer stops early.
fn dispose_method(iterator: &Listing) -> Result<Option<Id<MethodDef>>> {
    let assembly = iterator.module.assembly()?;
    let machine = assembly.declaring_type(iterator.method)?;
    for method in assembly.tables.list::<MethodDef, _>(machine)? {
        if assembly.method_name(method)?.ends_with("Dispose") {
            return Ok(Some(method));
        }
    }
    Ok(None)
}
