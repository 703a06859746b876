//! Words a recorded call as lines of text.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use super::calls::Recording;
use super::entries::{Assignment, Ending, Event};
use super::rounds::{self, Step, Stretch};

const INDENT: &str = "  ";
/// Of the calls that one line makes, so many at the start and so many at the end are shown.
const FIRST_CALLS: usize = 4;
const LAST_CALLS: usize = 2;
/// How many of the calls between those are shown because they threw.
const THROWING_CALLS: usize = 3;
/// How many values the line for some folded rounds gives.
const FOLDED_VALUES: usize = 6;
/// What a line takes in a JSON list, besides its text as a JSON string.
const SEPARATOR_BYTES: usize = 1;

#[derive(Clone, Copy)]
pub struct Style {
    /// The id of the recording's first call. The others count on from it.
    pub first_id: usize,
    /// Whether to show every round of each loop, and every call of each line.
    pub is_unfolded: bool,
    /// Callees are opened only for as long as the lines take no more JSON than this.
    pub bytes: usize,
}

pub struct Text {
    pub lines: Vec<String>,
    /// How many of the calls that are shown have recorded lines which are not.
    pub closed_calls: usize,
    /// Those of the methods whose lines are shown.
    pub caveats: Vec<String>,
}

/// A part of the text inside one call.
enum Piece {
    Line(String),
    /// The place for the lines of a callee, at an indentation.
    Inside {
        call: usize,
        indent: usize,
    },
}

/// How much the lines of a callee are likely to tell, best first. Of two with the same rank the later is opened first,
/// since it is nearer to the result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// No call of its method has been opened.
    New,
    Repeated,
    /// Its method is one by which assertions and collections compare and print objects.
    Routine,
}

impl Rank {
    fn of(recording: &Recording, call: usize) -> Self {
        const ROUTINE: [&str; 5] = [
            ".Equals",
            ".GetHashCode",
            ".ToString",
            ".op_Equality",
            ".op_Inequality",
        ];
        let name = &recording.method_of(call).name;
        if ROUTINE.iter().any(|ending| name.ends_with(ending)) {
            Self::Routine
        } else {
            Self::New
        }
    }
}

impl Text {
    /// The text of one of a recording's calls. Its callees are opened in the order of their [`Rank`], while they fit.
    pub fn of(recording: &Recording, call: usize, style: Style) -> Self {
        let writer = Writer { recording, style };
        let mut text = Self {
            lines: vec![writer.heading(call)],
            closed_calls: 0,
            caveats: Vec::new(),
        };
        if let Some(this) = &recording.calls[call].beginning.this {
            text.lines.push(format!("this = {this}"));
        }
        let mut used: usize = text.lines.iter().map(|line| json_size(line)).sum();
        let mut opened = HashMap::new();
        let mut opened_methods = HashSet::new();
        let mut waiting = BinaryHeap::from([(Reverse(Rank::New), call, 0)]);
        while let Some((Reverse(rank), next, indent)) = waiting.pop() {
            let method = recording.calls[next].beginning.method;
            if rank == Rank::New && opened_methods.contains(&method) {
                waiting.push((Reverse(Rank::Repeated), next, indent));
                continue;
            }
            let pieces = writer.inside(next, indent);
            let size: usize = pieces.iter().map(Piece::json_size).sum();
            if next != call && used.saturating_add(size) > style.bytes {
                text.closed_calls += 1;
                continue;
            }
            used += size;
            for piece in &pieces {
                if let Piece::Inside { call, indent } = *piece {
                    waiting.push((Reverse(Rank::of(recording, call)), call, indent));
                }
            }
            for caveat in &recording.method_of(next).caveats {
                if !text.caveats.contains(caveat) {
                    text.caveats.push(caveat.clone());
                }
            }
            opened_methods.insert(method);
            opened.insert(next, pieces);
        }
        text.append(call, &mut opened);
        text
    }

    fn append(&mut self, call: usize, opened: &mut HashMap<usize, Vec<Piece>>) {
        for piece in opened.remove(&call).unwrap_or_default() {
            match piece {
                Piece::Line(line) => self.lines.push(line),
                Piece::Inside { call, .. } => self.append(call, opened),
            }
        }
    }
}

impl Piece {
    fn line(indent: usize, text: &str) -> Self {
        Self::Line(INDENT.repeat(indent) + text)
    }

    fn json_size(&self) -> usize {
        match self {
            Self::Line(line) => json_size(line),
            Self::Inside { .. } => 0,
        }
    }
}

fn json_size(line: &str) -> usize {
    serde_json::Value::from(line).to_string().len() + SEPARATOR_BYTES
}

struct Writer<'a> {
    recording: &'a Recording,
    style: Style,
}

impl Writer<'_> {
    /// A call's id, name, arguments and result.
    fn heading(&self, number: usize) -> String {
        let call = &self.recording.calls[number];
        let ending = match &call.ending {
            Some(Ending::Returned(Some(result))) => format!("returned {result}"),
            Some(Ending::Returned(None)) => "returned".to_owned(),
            Some(Ending::Threw(exception)) => format!("threw {exception}"),
            Some(Ending::Yielded(item)) => format!("yielded {item}"),
            Some(Ending::Exhausted) => "had no more items".to_owned(),
            Some(Ending::Disposed) => "was disposed before its end".to_owned(),
            Some(Ending::NotWatched(why)) => format!("was not followed to its end: {why}"),
            None => "was not seen to end".to_owned(),
        };
        format!(
            "{} {}({}) {ending}",
            self.id(number),
            self.recording.method_of(number).name,
            listed(&call.beginning.arguments)
        )
    }

    fn id(&self, call: usize) -> String {
        format!("#{}", self.style.first_id + call)
    }

    /// The lines of a call, after the name of its file if the caller's is another.
    fn inside(&self, call: usize, indent: usize) -> Vec<Piece> {
        let method = self.recording.method_of(call);
        let caller = self.recording.calls[call].beginning.caller;
        let callers_file = caller.map(|caller| &self.recording.method_of(caller).file);
        let mut pieces = Vec::new();
        if indent == 0 || callers_file != Some(&method.file) {
            pieces.push(Piece::line(indent, &format!("in {}", method.file)));
        }
        let steps = rounds::steps(method, &self.recording.calls[call].events);
        self.write_steps(&steps, 0, indent, &mut pieces);
        pieces
    }

    /// `level` is the number of loops that all the steps lie in.
    fn write_steps(&self, steps: &[Step<'_>], level: usize, indent: usize, out: &mut Vec<Piece>) {
        for stretch in rounds::stretches(steps, level) {
            match stretch {
                Stretch::Straight(steps) => {
                    let is_same_line =
                        |a: &Step<'_>, b: &Step<'_>| a.statement.line == b.statement.line;
                    for line in steps.chunk_by(is_same_line) {
                        self.write_line(line, indent, out);
                    }
                }
                Stretch::Loop { rounds, level } => self.write_loop(&rounds, level, indent, out),
            }
        }
    }

    fn write_loop(
        &self,
        rounds: &[&[Step<'_>]],
        level: usize,
        indent: usize,
        out: &mut Vec<Piece>,
    ) {
        let mut shown = rounds::shown_rounds(rounds, level);
        if self.style.is_unfolded {
            shown.fill(true);
        }
        let mut first = 0;
        for run in shown.chunk_by(|earlier, later| !earlier && !later) {
            let end = first + run.len();
            if run[0] {
                out.push(Piece::line(
                    indent,
                    &format!("round {end} of {}", rounds.len()),
                ));
                self.write_steps(rounds[first], level + 1, indent + 1, out);
            } else {
                let effects = self.effects_of(&rounds[first..end]);
                let line = format!("rounds {} to {end} are folded{effects}", first + 1);
                out.push(Piece::line(indent, &line));
            }
            first = end;
        }
    }

    /// The calls that some rounds made, and the last value of each variable that they changed.
    fn effects_of(&self, rounds: &[&[Step<'_>]]) -> String {
        let mut calls = Vec::new();
        let mut values: Vec<Assignment> = Vec::new();
        let mut has_more = false;
        for event in rounds
            .iter()
            .copied()
            .flatten()
            .flat_map(|step| step.events)
        {
            match event {
                Event::Call(callee) => calls.push(*callee),
                Event::Changed(changes) => {
                    for (name, value) in changes {
                        if let Some(known) = values.iter_mut().find(|known| known.0 == *name) {
                            known.1.clone_from(value);
                        } else if values.len() < FOLDED_VALUES {
                            values.push((name.clone(), value.clone()));
                        } else {
                            has_more = true;
                        }
                    }
                }
                _ => {}
            }
        }
        let mut effects = String::new();
        if let [first, .., last] = calls[..] {
            effects += &format!(" (calls {} to {})", self.id(first), self.id(last));
        }
        if !values.is_empty() {
            effects += &format!(" → {}", listed(&values));
        }
        if has_more {
            effects += ", …";
        }
        effects
    }

    /// Writes the steps that follow each other on one line of the source, and the calls that they made.
    fn write_line(&self, steps: &[Step<'_>], indent: usize, out: &mut Vec<Piece>) {
        let mut effects = Vec::new();
        let mut callees = Vec::new();
        let mut omissions = Vec::new();
        for event in steps.iter().flat_map(|step| step.events) {
            match event {
                Event::Statement(_) => {}
                Event::Call(callee) => callees.push(*callee),
                Event::Changed(changes) => effects.push(listed(changes)),
                Event::Exception(exception) => {
                    effects.push(format!("threw {}", self.unless_told(exception, &callees)));
                }
                Event::Yielded(item) => effects.push(format!("yielded {item}")),
                Event::Resumed => effects.push("was suspended".to_owned()),
                Event::CallsOmitted => omissions.push("its further calls were not recorded"),
                Event::StatementsOmitted => omissions.push("the further lines were not recorded"),
            }
        }
        effects.dedup();
        let is_trivial = steps.iter().all(|step| step.statement.is_trivial);
        if !is_trivial || !effects.is_empty() || !callees.is_empty() {
            let statements = steps.iter().map(|step| step.statement);
            let text = statements
                .map(|each| &each.text)
                .max_by_key(|text| text.len());
            let mut line = format!("{}:", steps[0].statement.line);
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                line += &format!(" {text}");
            }
            if !effects.is_empty() {
                line += &format!(" → {}", effects.join(", "));
            }
            out.push(Piece::line(indent, &line));
        }
        self.write_callees(&callees, indent + 1, out);
        out.extend(omissions.iter().map(|each| Piece::line(indent + 1, each)));
    }

    /// An exception's line, or only its type if the heading of one of these calls has the rest.
    fn unless_told<'a>(&self, exception: &'a str, callees: &[usize]) -> &'a str {
        let last = callees.last().map(|&callee| &self.recording.calls[callee]);
        match last.and_then(|call| call.ending.as_ref()) {
            Some(Ending::Threw(told)) if told == exception => {
                exception.split_once(": ").map_or(exception, |(ty, _)| ty)
            }
            _ => exception,
        }
    }

    fn write_callees(&self, callees: &[usize], indent: usize, out: &mut Vec<Piece>) {
        let mut throwing = 0;
        let mut is_shown = |position: usize, callee: usize| {
            let is_few = callees.len() <= FIRST_CALLS + LAST_CALLS + 1;
            let is_outermost = position < FIRST_CALLS || position + LAST_CALLS >= callees.len();
            if self.style.is_unfolded || is_few || is_outermost {
                return true;
            }
            let has_thrown = matches!(self.recording.calls[callee].ending, Some(Ending::Threw(_)));
            throwing += usize::from(has_thrown);
            has_thrown && throwing <= THROWING_CALLS
        };
        let positions = callees.iter().copied().enumerate();
        let marked: Vec<_> = positions
            .map(|(position, callee)| (callee, is_shown(position, callee)))
            .collect();
        for run in marked.chunk_by(|earlier, later| !earlier.1 && !later.1) {
            if let [(first, _), .., (last, _)] = *run {
                let ids = format!("{} to {}", self.id(first), self.id(last));
                let line = format!("{} calls are folded ({ids})", run.len());
                out.push(Piece::line(indent, &line));
                continue;
            }
            let call = run[0].0;
            out.push(Piece::line(indent, &self.heading(call)));
            if self.recording.calls[call].beginning.is_followed {
                let indent = indent + 1;
                out.push(Piece::Inside { call, indent });
            }
        }
    }
}

fn listed(assignments: &[Assignment]) -> String {
    let each = assignments.iter();
    let each: Vec<_> = each
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    each.join(", ")
}
