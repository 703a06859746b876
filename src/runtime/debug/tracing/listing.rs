//! What a trace needs to know of a method: its statements, the places at which it ends, and its source.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::exits::{self, CURRENT_FIELD, Exit};
use super::loops::{self, jump_target};
use super::sources::Sources;
use super::stores::Stores;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, Primitive, signature};
use crate::metadata::pdb::SequencePoint;
use crate::runtime::clr::Cast;
use crate::runtime::inspect::Frame;
use crate::runtime::modules::Module;
use crate::runtime::recording;
use crate::runtime::values::returned_field;

/// How the methods begin in which an iterator has its `finally` blocks.
const FINALLY_PREFIX: &str = "<>m__Finally";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Iterator,
    /// The `MoveNext` of an async method or of an async iterator.
    AsyncMachine,
    /// A method that the runtime itself suspends (.NET 11).
    RuntimeAsync,
}

pub struct Listing {
    pub module: Rc<Module>,
    pub method: Id<MethodDef>,
    pub kind: Kind,
    /// Whether its calls are worth recording, which those of generated code and of a getter of a field are not.
    pub is_written: bool,
    /// Whether it is a `finally` block that the compiler has moved out of an iterator.
    pub is_finally_block: bool,
    pub exits: Vec<Exit>,
    code: Vec<Instruction>,
    spans: Vec<Span>,
}

/// The IL of one sequence point.
pub struct Span {
    pub offsets: Range<u32>,
    /// Its index among the statements that the source shows. Hidden code has none.
    pub statement: Option<usize>,
    /// Whether the compiled code has a place at its start. It has none where a Release build keeps a value on the
    /// evaluation stack from one statement to the next.
    has_own_start: bool,
    point: SequencePoint,
    stores: OnceCell<Stores>,
}

impl Listing {
    fn read(frame: &Frame) -> Result<Self> {
        let assembly = frame.module.assembly()?;
        let body = assembly.method_body(frame.method)?;
        let code = il::decode(&body)?;
        let points = match frame.module.pdb() {
            Some(pdb) => pdb.sequence_points(frame.method)?,
            None => Vec::new(),
        };
        let mut spans = spans_of(points, body.len() as u32);
        let is_release = is_release_build(&frame.module)?;
        for span in spans.iter_mut().filter(|_| is_release) {
            span.has_own_start = assembly.stack_depth(frame.method, span.offsets.start)? == 0;
        }
        let kind = match frame.machine() {
            Some(machine) if machine.own_field("<>t__builder").is_ok() => Kind::AsyncMachine,
            Some(machine) if machine.own_field(CURRENT_FIELD).is_ok() => Kind::Iterator,
            _ if frame.is_runtime_async() => Kind::RuntimeAsync,
            _ => Kind::Plain,
        };
        let returns = assembly.method_signature(frame.method)?.returns;
        let has_result = match kind {
            Kind::RuntimeAsync => !returns.arguments().is_empty(),
            _ => *returns.unmodified() != signature::Type::Primitive(Primitive::Void),
        };
        let exits = match kind {
            Kind::Plain | Kind::RuntimeAsync => {
                let statements = spans.iter().map(|span| span.offsets.clone());
                exits::of_plain_method(&code, statements, has_result)
            }
            Kind::AsyncMachine => exits::of_async_machine(assembly, &code)?,
            Kind::Iterator => Vec::new(),
        };
        let name = assembly.method_name(frame.method)?;
        let is_finally_block = name.starts_with(FINALLY_PREFIX);
        let is_generated = assembly
            .find_attribute(
                frame.method.token(),
                "System.Runtime.CompilerServices",
                "CompilerGeneratedAttribute",
            )?
            .is_some();
        // Lambdas and local functions have that attribute too, and their names tell them apart.
        let is_synthesized = is_generated && !name.starts_with('<') && kind == Kind::Plain;
        let is_plain_getter =
            name.starts_with("get_") && returned_field(assembly, frame.method).is_some();
        Ok(Self {
            module: frame.module.clone(),
            method: frame.method,
            kind,
            is_written: frame.is_user_code() && !is_synthesized && !is_plain_getter,
            is_finally_block,
            exits,
            code,
            spans,
        })
    }

    pub fn span_at(&self, offset: u32) -> Option<&Span> {
        self.spans
            .iter()
            .find(|span| span.offsets.contains(&offset))
    }

    pub fn exit_at(&self, offset: u32) -> Option<&Exit> {
        self.exits.iter().find(|exit| exit.offset == offset)
    }

    pub fn statement_starts(&self) -> impl Iterator<Item = u32> {
        self.visible().map(|span| span.offsets.start)
    }

    fn visible(&self) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(|span| span.statement.is_some())
    }

    /// Whether a call can return without passing an exit, as that of an expression body does.
    pub fn may_return_unseen(&self) -> bool {
        let returns = self.code.iter().filter(|each| each.opcode == op::RET);
        self.kind == Kind::Plain && returns.count() > self.exits.len()
    }

    /// Whether the statement at an offset is a `throw;`.
    pub fn rethrows_at(&self, offset: u32) -> bool {
        let rethrows = |span: &Span| {
            self.code_in(&span.offsets)
                .any(|each| each.opcode == op::RETHROW)
        };
        self.span_at(offset).is_some_and(rethrows)
    }

    pub fn has_filter(&self) -> bool {
        self.code.iter().any(|each| each.opcode == op::ENDFILTER)
    }

    pub fn has_finally(&self) -> bool {
        self.code.iter().any(|each| each.opcode == op::ENDFINALLY)
    }

    /// The IL from an offset to the start of the next statement that the source shows.
    pub fn rest_of_statement(&self, offset: u32) -> Range<u32> {
        let next = self.statement_starts().find(|&start| start > offset);
        offset..next.unwrap_or(u32::MAX)
    }

    /// The IL that a stepper may run through from an offset without passing a statement's start or an exit.
    pub fn stepping_ranges(&self, offset: u32) -> Vec<Range<u32>> {
        let own = self.span_at(offset);
        let own = own.map_or(offset..offset + 1, |span| span.offsets.clone());
        // A statement that hidden code jumps back to would otherwise never be left.
        let leads_back = |span: &&Span| {
            let mut inside = self.code_in(&span.offsets);
            inside.any(|each| jump_target(each) == Some(own.start))
        };
        let hidden = self
            .spans
            .iter()
            .filter(|span| span.statement.is_none() && span.offsets != own && !leads_back(span));
        let first = own.start..self.first_exit_in(offset + 1..own.end);
        let mut ranges = vec![first];
        for span in hidden {
            let end = self.first_exit_in(span.offsets.clone());
            ranges.push(span.offsets.start..end);
        }
        ranges.retain(|range| !range.is_empty());
        ranges
    }

    /// The offset of the first exit in a range, or else the range's end.
    fn first_exit_in(&self, offsets: Range<u32>) -> u32 {
        let exits = self.exits.iter().map(|exit| exit.offset);
        let first = exits.filter(|exit| offsets.contains(exit)).min();
        first.unwrap_or(offsets.end)
    }

    fn code_in(&self, offsets: &Range<u32>) -> impl Iterator<Item = &Instruction> {
        let first = self
            .code
            .partition_point(|each| each.offset < offsets.start);
        let end = offsets.end;
        self.code[first..]
            .iter()
            .take_while(move |each| each.offset < end)
    }

    /// The stores in and before a statement. `frame` is at the statement, and is read only the first time.
    pub fn stores_of<'a>(&self, span: &'a Span, frame: &Frame) -> Result<&'a Stores> {
        if let Some(known) = span.stores.get() {
            return Ok(known);
        }
        let start = span.offsets.start;
        // The result of an `await` is stored by the hidden code that follows its statement.
        let own = start..self.first_exit_in(self.rest_of_statement(start));
        let previous = self
            .visible()
            .take_while(|each| each.offsets.start < start)
            .last();
        let hidden_before = previous.map_or(start, |previous| previous.offsets.end)..start;
        let stores = Stores::of(frame, &self.code, &own, &hidden_before)?;
        Ok(span.stores.get_or_init(|| stores))
    }

    /// The method as a recording holds it.
    pub fn describe(&self, sources: &mut Sources) -> Result<recording::Method> {
        let points: Vec<_> = self.visible().map(|span| &span.point).collect();
        let first = points.first().context("the method has no source lines")?;
        let pdb = self.module.pdb().context("the method has no PDB")?;
        let path = pdb.path(first.document)?;
        let file = path.rsplit(['/', '\\']).next().unwrap_or_default();

        let mut caveats = Vec::new();
        if is_release_build(&self.module)? {
            caveats.push(format!(
                "{} is a Release build, in which the compiler has removed some variables and merged some lines",
                self.module.file_name()
            ));
        }
        let mut statements = Vec::new();
        for (span, nesting) in self.visible().zip(loops::nestings(&self.code, &points)) {
            let (first_line, last_line) = span.point.lines.unwrap_or_default();
            let lines = first_line..=last_line;
            let text = match sources.text(&self.module, span.point.document, lines) {
                Ok(text) => text,
                Err(problem) => {
                    caveats.push(format!("{file} {problem}, so its lines have no text"));
                    String::new()
                }
            };
            statements.push(recording::Statement {
                line: first_line,
                text,
                is_trivial: self.is_brace(span) || self.is_implicit_base_call(span)?,
                loops: nesting.loops,
                is_loop_head: nesting.is_head,
            });
        }
        caveats.dedup();
        Ok(recording::Method {
            name: self.short_name()?,
            file: file.to_owned(),
            statements,
            caveats,
        })
    }

    /// A brace is one character wide, as is the `x` of `x => x`. But only the second begins by loading an argument.
    fn is_brace(&self, span: &Span) -> bool {
        let SequencePoint { lines, columns, .. } = span.point;
        let is_one_character =
            lines.is_some_and(|(first, last)| first == last) && columns.1 == columns.0 + 1;
        let is_nop = self
            .code_in(&span.offsets)
            .next()
            .is_some_and(|first| first.opcode == op::NOP);
        let is_closing = span.statement != Some(0)
            && self
                .visible()
                .last()
                .is_some_and(|last| last.offsets == span.offsets);
        is_one_character && (is_nop || is_closing)
    }

    /// Whether a statement is the call with no arguments that a constructor makes to that of its base.
    fn is_implicit_base_call(&self, span: &Span) -> Result<bool> {
        let code = self
            .code_in(&span.offsets)
            .filter(|each| each.opcode != op::NOP);
        match code.collect::<Vec<_>>()[..] {
            [this, call] if this.opcode == op::LDARG && call.opcode == op::CALL => {
                let callee = call.token().context("a call names no method")?;
                Ok(self.module.assembly()?.member(callee)?.1 == ".ctor")
            }
            _ => Ok(false),
        }
    }

    fn short_name(&self) -> Result<String> {
        if self.is_finally_block {
            return Ok("finally".to_owned());
        }
        let assembly = self.module.assembly()?;
        let types = assembly.nesting(assembly.declaring_type(self.method)?)?;
        let full_name = self.module.method_name(self.method);
        for ty in types {
            let namespace = String::from_utf8_lossy(assembly.short_name(ty.token())?.0);
            if let Some(rest) = full_name.strip_prefix(&format!("{namespace}.")) {
                return Ok(rest.to_owned());
            }
        }
        Ok(full_name)
    }
}

impl Span {
    /// Whether a stop at an offset in it is the first that a run of it makes.
    pub fn starts_at(&self, offset: u32) -> bool {
        offset == self.offsets.start || !self.has_own_start
    }
}

fn is_release_build(module: &Module) -> Result<bool> {
    let Some(pdb) = module.pdb() else {
        return Ok(false);
    };
    let level = pdb.compilation_option("optimization")?;
    Ok(level.is_some_and(|level| level.starts_with("release")))
}

fn spans_of(points: Vec<SequencePoint>, code_size: u32) -> Vec<Span> {
    let ends: Vec<_> = points.iter().skip(1).map(|next| next.offset).collect();
    let ends = ends.into_iter().chain([code_size]);
    let mut statements = 0..;
    let span = |(point, end): (SequencePoint, u32)| Span {
        offsets: point.offset..end,
        statement: point.lines.and_then(|_| statements.next()),
        has_own_start: true,
        point,
        stores: OnceCell::new(),
    };
    points.into_iter().zip(ends).map(span).collect()
}

/// The listings that have been read, by the identity of the module and the method.
#[derive(Default)]
pub struct Listings(HashMap<(usize, Id<MethodDef>), Rc<Listing>>);

impl Listings {
    pub fn of(&mut self, frame: &Frame) -> Result<Rc<Listing>> {
        let key = (frame.module.raw.identity(), frame.method);
        if let Some(known) = self.0.get(&key) {
            return Ok(known.clone());
        }
        let listing = Rc::new(Listing::read(frame)?);
        self.0.insert(key, listing.clone());
        Ok(listing)
    }
}
