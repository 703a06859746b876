//! Finds the source file and the line that a user means, among the files that the PDBs name.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::assemblies::own_assemblies;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Document;
use crate::metadata::pdb::{Checksum, Pdb};
use crate::runtime::inspect::source::{SourceText, read_file};
use crate::runtime::modules::{Module, Modules};
use crate::support::text;

/// How many candidates an error lists.
const MAX_CANDIDATES: usize = 10;
/// How many modules with no usable PDB a message names.
const MAX_PDB_PROBLEMS: usize = 3;
/// How many characters of a source line an error quotes.
const QUOTE_LIMIT: usize = 120;

/// A line of a source file.
#[derive(Clone)]
pub struct SourceLine {
    /// The file's path as the PDBs have it.
    pub path: String,
    pub number: u32,
    /// The path as the user gave it.
    given_path: String,
    checksum: Option<Checksum>,
    /// Whether the number is that of the user's text in a file that had changed since the build.
    is_from_changed_text: bool,
}

impl SourceLine {
    /// A warning, if the line may not be the one that the user means because the file has changed since the build.
    pub fn change_warning(&self) -> Option<String> {
        let number = self.number;
        let consequence = if self.is_from_changed_text {
            format!(
                "The content is on line {number} now, but the build may have other code on that line"
            )
        } else if self.has_file_changed() {
            format!("This is line {number} of the build, which may be another line now")
        } else {
            return None;
        };
        Some(format!(
            "the source file has changed since it was compiled. {consequence}. Rebuild and restart the program"
        ))
    }

    /// Looks at the file that the user has in mind. A relative path may be only the ending of the PDB's.
    fn has_file_changed(&self) -> bool {
        let mut paths = [self.path.as_str(), self.given_path.as_str()];
        if Path::new(&self.given_path).is_absolute() {
            paths.reverse();
        }
        let Some(checksum) = &self.checksum else {
            return false;
        };
        paths
            .into_iter()
            .find_map(read_file)
            .is_some_and(|bytes| !checksum.matches(&bytes))
    }
}

/// The outcome of a search for a line.
pub enum Resolution {
    Found(SourceLine),
    /// No PDB at hand has such a file. The text says so, and names the nearest files.
    UnknownFile(String),
}

/// A source file that a PDB names.
pub struct SourceFile<'pdb> {
    pdb: &'pdb Pdb,
    pub document: Id<Document>,
    pub path: String,
}

pub fn files_of(pdb: &Pdb) -> impl Iterator<Item = SourceFile<'_>> {
    pdb.documents().filter_map(move |document| {
        let path = pdb.path(document).ok()?;
        Some(SourceFile {
            pdb,
            document,
            path,
        })
    })
}

/// Finds the one file and line that are meant, among the PDBs of the loaded modules and of the program's other
/// assemblies. It fails if several files fit equally well. With `content`, the line is the one that has this text:
/// in the file as it was compiled if that is at hand, and otherwise in the file as it is now.
pub fn resolve(
    file: &str,
    line: u32,
    content: Option<&str>,
    modules: &Modules,
) -> Result<Resolution> {
    let loaded = modules.all();
    let unloaded_pdbs: Vec<_> = own_assemblies(modules)
        .iter()
        .filter(|own| !own.is_loaded)
        .filter_map(|own| own.assembly.pdb().ok()?)
        .collect();
    let loaded_pdbs = loaded.iter().filter_map(|module| module.pdb());
    let known: Vec<_> = loaded_pdbs
        .chain(&unloaded_pdbs)
        .flat_map(files_of)
        .collect();

    let Some(found) = best_match(file, &known)? else {
        return Ok(Resolution::UnknownFile(why_unknown(file, &known, &loaded)));
    };
    let mut number = line;
    let mut is_from_changed_text = false;
    if let Some(content) = content {
        let source = SourceText::of(found.pdb, found.document, &[file]).with_context(|| {
            format!(
                "the text of {} is not at hand. Give a line, or the file's path here",
                found.path
            )
        })?;
        number = line_with_content(&source, content, line)?;
        is_from_changed_text = source.has_changed;
    }
    Ok(Resolution::Found(SourceLine {
        path: found.path.clone(),
        number,
        given_path: file.to_owned(),
        checksum: found.pdb.checksum(found.document),
        is_from_changed_text,
    }))
}

/// The file whose path ends most like `wanted`, or `None` if no file has even its name.
fn best_match<'a>(wanted: &str, known: &'a [SourceFile<'a>]) -> Result<Option<&'a SourceFile<'a>>> {
    let ranked: Vec<_> = known
        .iter()
        .map(|file| (Likeness::of(wanted, &file.path), file))
        .collect();
    let Some(&(best_likeness, best)) = ranked.iter().max_by_key(|(likeness, _)| *likeness) else {
        return Ok(None);
    };
    if best_likeness.parts_in_any_case == 0 {
        return Ok(None);
    }
    let best_paths: BTreeSet<_> = ranked
        .iter()
        .filter(|(likeness, _)| *likeness == best_likeness)
        .map(|(_, file)| file.path.as_str())
        .collect();
    let candidates: Vec<_> = best_paths.into_iter().take(MAX_CANDIDATES).collect();
    ensure!(
        candidates.len() == 1,
        "`{wanted}` matches several files. Give more of the path: {}",
        candidates.join("; ")
    );
    Ok(Some(best))
}

/// How many of their last parts two paths share. The fields are compared in order, so letter case only breaks ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    parts_in_any_case: usize,
    exact_parts: usize,
}

impl Likeness {
    fn of(one: &str, other: &str) -> Self {
        let pairs = || parts(one).rev().zip(parts(other).rev());
        Self {
            parts_in_any_case: pairs()
                .take_while(|(a, b)| a.to_lowercase() == b.to_lowercase())
                .count(),
            exact_parts: pairs().take_while(|(a, b)| a == b).count(),
        }
    }
}

/// The folders and the file name in a path of any operating system.
fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\'])
        .filter(|part| !part.is_empty() && *part != ".")
}

/// Says that no PDB has a file, with the files of similar names and the modules whose PDBs are missing.
fn why_unknown(wanted: &str, known: &[SourceFile], loaded: &[Rc<Module>]) -> String {
    let mut sentences =
        vec!["no PDB at hand has this file; it binds if one that has is loaded later".to_owned()];
    let file_name = |path: &str| parts(path).next_back().unwrap_or_default().to_owned();
    let paths = known.iter().map(|file| file.path.clone());
    let nearest = text::nearest(paths, |path| (file_name(wanted), file_name(path)));
    if !nearest.is_empty() {
        sentences.push(format!("Nearest: {}", nearest.join("; ")));
    }
    let pdb_problems = loaded
        .iter()
        .filter(|module| !module.is_framework())
        .filter_map(|module| module.pdb_problem());
    sentences.extend(pdb_problems.take(MAX_PDB_PROBLEMS));
    sentences.join(". ")
}

/// Finds a line by its text. A line that equals the content wins over a line that only holds it. Of several lines,
/// the nearest to the line `near` wins, and if `near` is 0, several are an error.
fn line_with_content(source: &SourceText, content: &str, near: u32) -> Result<u32> {
    let content = content.trim();
    let mut matches: Vec<_> = source
        .lines()
        .filter(|(_, line)| line.trim() == content)
        .collect();
    if matches.is_empty() {
        matches = source
            .lines()
            .filter(|(_, line)| line.contains(content))
            .collect();
    }
    if matches.len() > 1 && near == 0 {
        let candidates: Vec<_> = matches
            .into_iter()
            .take(MAX_CANDIDATES)
            .map(quote)
            .collect();
        bail!(
            "several lines hold `{content}`. Add `line`: {}",
            candidates.join(" | ")
        );
    }
    let numbers = matches.iter().map(|(number, _)| *number);
    numbers
        .min_by_key(|number| number.abs_diff(near))
        .with_context(|| {
            format!(
                "no line holds `{content}`. Nearest: {}",
                similar_lines(source, content)
            )
        })
}

/// The lines that are most like `content`, as a list for a message.
fn similar_lines(source: &SourceText, content: &str) -> String {
    let nearest = text::nearest(source.lines().map(quote), |quoted| {
        let without_number = quoted.split_once(": ").map_or(quoted, |(_, line)| line);
        (content.to_owned(), without_number.to_owned())
    });
    if nearest.is_empty() {
        return "none".to_owned();
    }
    nearest.join(" | ")
}

/// A line after its number, as a message shows it.
fn quote((number, line): (u32, &str)) -> String {
    format!("{number}: {}", text::shorten(line.trim(), QUOTE_LIMIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_common_ending_beats_the_same_case() {
        let likeness = |path| Likeness::of("./src/Orders.cs", path);
        assert!(likeness(r"C:\app\Src\orders.cs") > likeness("/app/tests/Orders.cs"));
        assert!(likeness("/app/src/Orders.cs") > likeness("/app/Src/Orders.cs"));
        assert_eq!(likeness("/app/src/Other.cs").parts_in_any_case, 0);
    }

    #[test]
    fn a_line_is_found_by_its_text() {
        let source = SourceText::from_text("a = f();\n  f();\nb = g();\nc = g();");
        let find = |content, near| {
            line_with_content(&source, content, near).map_err(|cause| cause.to_string())
        };
        assert_eq!(find("f(); ", 0), Ok(2));
        assert_eq!(find("g()", 9), Ok(4));
        assert_eq!(
            find("g()", 0).unwrap_err(),
            "several lines hold `g()`. Add `line`: 3: b = g(); | 4: c = g();"
        );
    }
}
