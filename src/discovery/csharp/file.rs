//! One C# file, lexed and indexed.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::declaration::Declaration;
use super::directives::{Directives, DisabledWarning, LineDirective, Numbering, file_name};
use super::lexer::lex;
use super::lines::Lines;
use super::members::{NamedDeclaration, declarations};
use super::tokens::Tokens;

pub struct CSharpFile {
    pub tokens: Tokens,
    pub lines: Lines,
    pub disabled_warnings: Vec<DisabledWarning>,
    symbols: HashSet<String>,
    line_directives: Vec<LineDirective>,
    /// The types and the members, in the order in which they start.
    declarations: Vec<NamedDeclaration>,
    /// The indexes into `declarations`, by the full name.
    by_path: HashMap<String, Vec<usize>>,
}

impl CSharpFile {
    /// Reads a text that was compiled with these symbols. Gives `None` if it cannot be lexed, which is also so if it
    /// has an `#if` and the symbols are not known.
    pub fn parse(text: String, symbols: Option<HashSet<String>>) -> Option<Self> {
        let mut directives = Directives::new(symbols);
        let list = lex(&text, &mut directives)?;
        let lines = Lines::of(&text);
        let tokens = Tokens { text, list };
        let declarations = declarations(&tokens);
        let mut by_path = HashMap::<_, Vec<_>>::default();
        for (index, each) in declarations.iter().enumerate() {
            by_path.entry(each.path.clone()).or_default().push(index);
        }
        Some(Self {
            tokens,
            lines,
            disabled_warnings: directives.disabled,
            symbols: directives.symbols.unwrap_or_default(),
            line_directives: directives.lines,
            declarations,
            by_path,
        })
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.symbols.contains(symbol)
    }

    /// The types or members of a full name, as [`NamedDeclaration::path`] spells it.
    pub fn declared(&self, path: &str) -> impl Iterator<Item = &Declaration> {
        let indexes = self.by_path.get(path).into_iter().flatten();
        indexes.map(|index| &self.declarations[*index].declaration)
    }

    /// The type or the member that has a list of attributes.
    pub fn owner_of_attributes(&self, bracket: usize) -> Option<&NamedDeclaration> {
        let starts_before = |each: &NamedDeclaration| each.declaration.whole.start <= bracket;
        let count = self.declarations.partition_point(starts_before);
        let last = self.declarations[..count].last()?;
        let lists = last.declaration.attribute_lists(&self.tokens);
        lists.contains(&bracket).then_some(last)
    }

    /// The tokens of a statement, from the lines and columns that a PDB has for it.
    /// `other_path` is the file that the PDB names, if that is not this one.
    pub fn statement(
        &self,
        other_path: Option<&str>,
        lines: (u32, u32),
        columns: (u32, u32),
    ) -> Option<Range<usize>> {
        let text = &self.tokens.text;
        let tokens_from = |first_line: u32| {
            let last_line = first_line.checked_add(lines.1.checked_sub(lines.0)?)?;
            let start = self.lines.offset(text, first_line, columns.0)?;
            let end = self.lines.offset(text, last_line, columns.1)?;
            self.tokens.within(start..end)
        };
        let actual_lines = self.actual_lines(other_path.map(file_name), lines.0);
        let mut candidates = actual_lines.into_iter().filter_map(tokens_from);
        candidates.next().filter(|_| candidates.next().is_none())
    }

    /// The lines to which the compiler gives this file name and number, after any `#line`.
    fn actual_lines(&self, file_name: Option<&str>, number: u32) -> Vec<u32> {
        let line_of = |directive: &LineDirective| self.lines.number_at(directive.offset);
        let end_of_region = |next: usize| self.line_directives.get(next).map_or(u32::MAX, line_of);
        let mut lines = Vec::new();
        if file_name.is_none() && number < end_of_region(0) {
            lines.push(number);
        }
        for (index, directive) in self.line_directives.iter().enumerate() {
            let region = line_of(directive) + 1..end_of_region(index + 1);
            let actual = match directive.numbering {
                _ if directive.file_name.as_deref() != file_name => None,
                Numbering::Actual => Some(number),
                Numbering::From(first) => number
                    .checked_sub(first)
                    .and_then(|distance| region.start.checked_add(distance)),
                Numbering::Unknown => None,
            };
            lines.extend(actual.filter(|line| region.contains(line)));
        }
        lines
    }
}
