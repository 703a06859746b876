//! The text of a traced statement. Each source file is read once.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::runtime::clr::Cast;
use crate::runtime::inspect::source::SourceText;
use crate::runtime::modules::Module;
use crate::support::text::shorten;

/// Where the text of a statement is cut, in characters.
const TEXT_LIMIT: usize = 140;

/// A file's lines, or what is wrong with it in words that follow its name.
type Lines = Result<Vec<String>, &'static str>;

/// The files that have been read, by the identity of their module and their document.
#[derive(Default)]
pub struct Sources(HashMap<(usize, Id<Document>), Lines>);

impl Sources {
    /// Some lines of a file as one. They are counted from 1.
    pub fn text(
        &mut self,
        module: &Module,
        document: Id<Document>,
        numbers: RangeInclusive<u32>,
    ) -> Result<String, &'static str> {
        let known = self.0.entry((module.raw.identity(), document));
        let lines = known.or_insert_with(|| read(module, document));
        let lines = lines.as_ref().map_err(|problem| *problem)?;
        let wanted = numbers.filter_map(|number| lines.get((number as usize).checked_sub(1)?));
        let trimmed: Vec<_> = wanted.take(TEXT_LIMIT).map(|line| line.trim()).collect();
        Ok(shorten(&trimmed.join(" "), TEXT_LIMIT))
    }
}

/// The lines of a file that has changed would mislead, so they are not given.
fn read(module: &Module, document: Id<Document>) -> Lines {
    match module
        .pdb()
        .and_then(|pdb| SourceText::of(pdb, document, &[]))
    {
        None => Err("was not found"),
        Some(source) if source.has_changed => Err("has changed since it was compiled"),
        Some(source) => Ok(source.lines().map(|(_, line)| line.to_owned()).collect()),
    }
}
