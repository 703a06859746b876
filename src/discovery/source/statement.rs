//! Finds the statement of an instruction, and the call in it.

use std::ops::Range;
use std::rc::Rc;

use super::assembly::AssemblySource;
use super::file::{SourceFile, Spot};
use crate::discovery::csharp::Tokens;
use crate::discovery::model::Part;
use crate::discovery::reflection::Method;
use crate::metadata::ecma::il::{self, Instruction, op};
use crate::metadata::pdb::SequencePoint;

/// How the source names what an instruction calls.
#[derive(PartialEq)]
struct Called {
    /// The name of the method or the property, or for a constructor that of its class.
    name: String,
    is_property: bool,
}

/// An instruction with its statement.
struct Statement<'a> {
    method: &'a Method,
    offset: u32,
    file: Rc<SourceFile>,
    tokens: Range<usize>,
    /// The statement's instructions, in their order.
    instructions: Vec<Instruction>,
}

impl AssemblySource {
    /// The spot of a part of an instruction's statement. Where the part cannot be told for sure, it is the statement.
    pub fn instruction_spot(&self, method: &Method, offset: u32, part: &Part) -> Option<Spot> {
        let statement = self.statement_of(method, offset)?;
        let tokens = &statement.file.code.tokens;
        let range = statement
            .own_arguments()
            .unwrap_or(statement.tokens.clone());
        let bytes = match part {
            Part::Text(text) => tokens.find_in_strings(range.clone(), text),
            Part::InText(part) => {
                tokens.find_part_of_text(range.clone(), &part.text, part.bytes.clone())
            }
            _ => None,
        };
        if let Some(bytes) = bytes {
            let file = statement.file;
            return Some(Spot { file, bytes });
        }
        let found = match part {
            Part::Call(name) => statement.named_call(name),
            Part::AttributeArgument(name) => tokens
                .assignment(range, name)
                .or_else(|| statement.own_call()),
            _ => statement.own_call(),
        };
        Spot::of_tokens(&statement.file, found.unwrap_or(statement.tokens))
    }

    fn statement_of<'a>(&self, method: &'a Method, offset: u32) -> Option<Statement<'a>> {
        let mut points = self.sequence_points(method.id);
        // Code that the compiler hides, such as the rest of a statement after an `await`, goes with what precedes it.
        points.retain(|point| point.lines.is_some());
        let point_at = |offset: u32| -> Option<&SequencePoint> {
            points[..points.partition_point(|point| point.offset <= offset)].last()
        };
        let own = point_at(offset)?;
        let (file, tokens) = self.statement(own)?;
        let mut instructions = il::decode(&method.module().body(method.id)).ok()?;
        instructions.retain(|each| {
            point_at(each.offset)
                .is_some_and(|point| (point.lines, point.columns) == (own.lines, own.columns))
        });
        Some(Statement {
            method,
            offset,
            file,
            tokens,
            instructions,
        })
    }
}

impl Statement<'_> {
    fn called_by(&self, instruction: &Instruction) -> Option<Called> {
        if !matches!(instruction.opcode, op::CALL | op::CALLVIRT | op::NEWOBJ) {
            return None;
        }
        let module = self.method.module();
        let (owner, name) = module.assembly.member(instruction.token()?).ok()?;
        if name != ".ctor" {
            return Some(Called::named(&name));
        }
        let class = module.token_type(owner?, self.method.generics());
        Some(Called::named(class.simple_name()))
    }

    /// What the instruction itself calls.
    fn own_callee(&self) -> Option<Called> {
        let mut instructions = self.instructions.iter();
        self.called_by(instructions.find(|each| each.offset == self.offset)?)
    }

    /// The call that the instruction makes. Among several of one name, it is told by its place in their order.
    fn own_call(&self) -> Option<Range<usize>> {
        let called = self.own_callee()?;
        let instructions = self.instructions.iter();
        let alike: Vec<_> = instructions
            .filter(|each| self.called_by(each).as_ref() == Some(&called))
            .collect();
        let written = self.written_uses(&called);
        let last_start = written.iter().map(|each| each.start).max()?;
        let has_choice = self
            .file
            .code
            .tokens
            .has_choice(self.tokens.start..last_start);
        let is_in_order = !called.is_property && !has_choice;
        if written.len() != alike.len() || (written.len() > 1 && !is_in_order) {
            return None;
        }
        let position = alike.iter().position(|each| each.offset == self.offset)?;
        written.into_iter().nth(position)
    }

    /// The arguments of the call that the instruction makes. A property's accessor has none.
    fn own_arguments(&self) -> Option<Range<usize>> {
        let tokens = &self.file.code.tokens;
        let call = self
            .own_call()
            .filter(|_| self.own_callee().is_some_and(|called| !called.is_property))?;
        // A call that goes on to another line ends before its parenthesis.
        let last = call.end - 1;
        let parenthesis = if tokens.is(last, b')') {
            tokens.partner(last)
        } else {
            call.end
        };
        tokens
            .is(parenthesis, b'(')
            .then(|| tokens.inside(parenthesis))
    }

    fn named_call(&self, name: &str) -> Option<Range<usize>> {
        let called = Called::named(name);
        if self.own_callee().is_some_and(|own| own.name == called.name) {
            return self.own_call();
        }
        let mut written = self.written_uses(&called);
        written.pop().filter(|_| written.is_empty())
    }

    fn written_uses(&self, called: &Called) -> Vec<Range<usize>> {
        let tokens = &self.file.code.tokens;
        let uses = if called.is_property {
            let mentions = tokens.mentions(self.tokens.clone(), &called.name);
            mentions.map(|index| index..index + 1).collect()
        } else {
            tokens.calls(self.tokens.clone(), &called.name)
        };
        uses.into_iter()
            .map(|each| self.shown_part(tokens, each))
            .collect()
    }

    /// A call with a lone word that qualifies it, and without arguments that go on to another line.
    fn shown_part(&self, tokens: &Tokens, call: Range<usize>) -> Range<usize> {
        let line_of = |index: usize| {
            let bytes = tokens.bytes(index..index + 1)?;
            Some(self.file.code.lines.number_at(bytes.start))
        };
        let is_on_same_line = |index: usize| line_of(index) == line_of(call.start);
        let qualifier = call.start.checked_sub(2).filter(|&word| {
            let is_lone = word == 0 || !tokens.is(word - 1, b'.');
            tokens.is(word + 1, b'.')
                && tokens.word(word).is_some()
                && is_lone
                && is_on_same_line(word)
        });
        let last = call.end - 1;
        let end = if is_on_same_line(last) {
            call.end
        } else {
            tokens.partner(last)
        };
        qualifier.unwrap_or(call.start)..end
    }
}

impl Called {
    /// From a name such as `File.Delete`, `set_Name`, `List<int>` or ``List`1``.
    fn named(name: &str) -> Self {
        let plain = name.split(['<', '`']).next().unwrap_or(name);
        let last = plain.rsplit(['.', '+']).next().unwrap_or(plain);
        let property = last
            .strip_prefix("get_")
            .or_else(|| last.strip_prefix("set_"));
        Self {
            name: property.unwrap_or(last).to_owned(),
            is_property: property.is_some(),
        }
    }
}
