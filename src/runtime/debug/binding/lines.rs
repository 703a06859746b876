//! Where in a module a line breakpoint goes.

use std::rc::Rc;

use anyhow::Result;

use super::site::Site;
use super::source_files::{SourceLine, files_of};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::MethodDef;
use crate::runtime::debug::optimization::is_optimized;
use crate::runtime::modules::{Module, Modules};
use crate::runtime::problem::Problem;

const FOLDED_LINE: &str = "this Release build has folded the line into the one before it, so the compiled code may have \
    no place for it. It then moves to the next line that has one, or is not set. A Debug build has a place for every line";

/// A statement of a source file, and where its IL starts.
struct Statement {
    method: Id<MethodDef>,
    offset: u32,
    first_line: u32,
    last_line: u32,
}

/// One site in each method that has a statement on the line. A lambda on that line is bound with its parent.
pub fn sites(module: &Rc<Module>, line: &SourceLine) -> Result<Vec<Site>> {
    let mut statements = statements_in_file(module, &line.path)?;
    let Some(chosen_line) = choose_line(&statements, line.number) else {
        return Ok(Vec::new());
    };
    statements.retain(|statement| statement.first_line == chosen_line);
    statements.dedup_by_key(|statement| statement.method);

    let mut caveats = Vec::new();
    if chosen_line != line.number {
        let moved = format!(
            "line {} starts no statement, so it moved to line {chosen_line}",
            line.number
        );
        caveats.push(moved.into());
    }
    if is_optimized(module) {
        caveats.push(Problem::OptimizedLine.into());
    } else if statements
        .iter()
        .any(|each| starts_amid_values(module, each))
    {
        caveats.push(FOLDED_LINE.into());
    }
    let sites = statements.iter().map(|statement| Site {
        line: Some((line.path.clone(), chosen_line)),
        caveats: caveats.clone(),
        ..Site::at(module, statement.method, statement.offset)
    });
    Ok(sites.collect())
}

/// The statements that a module has from one source file, by method and then by offset.
fn statements_in_file(module: &Module, path: &str) -> Result<Vec<Statement>> {
    let Some(pdb) = module.pdb() else {
        return Ok(Vec::new());
    };
    let Some(file) = files_of(pdb).find(|file| file.path == path) else {
        return Ok(Vec::new());
    };
    let mut statements = Vec::new();
    for method in module.assembly()?.tables.ids::<MethodDef>() {
        for point in pdb.sequence_points(method)? {
            if point.document == file.document
                && let Some((first_line, last_line)) = point.lines
            {
                statements.push(Statement {
                    method,
                    offset: point.offset,
                    first_line,
                    last_line,
                });
            }
        }
    }
    Ok(statements)
}

/// The first line of the statement that a breakpoint on `line` means.
///
/// Within a statement of several lines, that is the statement itself, unless a lambda inside it has a statement at or
/// after the line. Anywhere else, it is the next statement.
fn choose_line(statements: &[Statement], line: u32) -> Option<u32> {
    let next_start = statements
        .iter()
        .map(|statement| statement.first_line)
        .filter(|&first_line| first_line >= line)
        .min();
    let enclosing = statements
        .iter()
        .filter(|statement| (statement.first_line..=statement.last_line).contains(&line))
        .max_by_key(|statement| (statement.first_line, statement.last_line));
    if let Some(enclosing) = enclosing
        && next_start.is_none_or(|next_start| next_start > enclosing.last_line)
    {
        return Some(enclosing.first_line);
    }
    next_start
}

/// Whether a module that has code from a line's file is loaded.
pub fn is_file_loaded(line: &SourceLine, modules: &Modules) -> bool {
    modules
        .all()
        .iter()
        .filter_map(|module| module.pdb())
        .flat_map(files_of)
        .any(|file| file.path == line.path)
}

/// Says why a line of a known file is set nowhere.
pub fn why_unbound(line: &SourceLine, modules: &Modules) -> String {
    if is_file_loaded(line, modules) {
        format!("{} has no code at or after line {}", line.path, line.number)
    } else {
        "pending: it binds when the file's assembly is loaded".to_owned()
    }
}

/// Whether a Release build's statement starts with values on the IL's stack, as when a local has been left out.
/// The runtime keeps a place for a breakpoint only where that stack is empty, and tells so only once it compiles the method.
fn starts_amid_values(module: &Module, statement: &Statement) -> bool {
    let option = module
        .pdb()
        .and_then(|pdb| pdb.compilation_option("optimization").ok()?);
    let depth = || {
        module
            .assembly()
            .ok()?
            .stack_depth(statement.method, statement.offset)
            .ok()
    };
    option.is_some_and(|option| option.starts_with("release")) && depth() != Some(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_means_its_own_statement_or_the_next() {
        // The statement on lines 10 to 14 has a lambda on line 12.
        let statements = [(3, 5), (10, 14), (12, 12)].map(|(first_line, last_line)| Statement {
            method: Id::new(1),
            offset: 0,
            first_line,
            last_line,
        });
        let chosen = [1, 4, 6, 11, 13, 15].map(|line| choose_line(&statements, line));
        assert_eq!(
            chosen,
            [Some(3), Some(3), Some(10), Some(12), Some(10), None]
        );
    }
}
