//! Where in a module a line breakpoint goes.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::binding::{Site, is_optimized, own_assemblies};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::{Document, MethodDef};
use crate::metadata::pdb::Pdb;
use crate::runtime::inspect::source::SourceText;
use crate::runtime::modules::{Module, Modules};
use crate::support::text;

const LISTED: usize = 10;
/// The runtime compiles a hot method again, and binds a breakpoint in each version that has a place for it.
/// It does not tell which versions those are.
const OPTIMIZED: &str = "its code is optimized, so it may be missed: once its method is hot, the compiler may inline \
                         the method or leave this line no place of its own. Set a function breakpoint too, or use \
                         debug_launch, which turns optimization off";

/// A line of a file, by the file's path in the PDBs.
#[derive(Clone)]
pub struct Line {
    pub path: String,
    pub number: u32,
}

fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\'])
        .filter(|part| !part.is_empty() && *part != ".")
}

/// How many of their last parts two paths share. Letter case only breaks ties.
fn likeness(ours: &str, theirs: &str) -> (usize, usize) {
    let pairs = || parts(ours).rev().zip(parts(theirs).rev());
    (
        pairs()
            .take_while(|(a, b)| a.to_lowercase() == b.to_lowercase())
            .count(),
        pairs().take_while(|(a, b)| a == b).count(),
    )
}

fn paths(pdb: &Pdb) -> impl Iterator<Item = (Id<Document>, String)> {
    pdb.documents()
        .filter_map(|document| Some((document, pdb.path(document).ok()?)))
}

/// What a request for a line came to.
pub enum Resolution {
    Found(Line),
    /// No PDB at hand has such a file; why, with the nearest ones.
    Unknown(String),
}

/// Finds the one file and line that are meant, among all the PDBs at hand. Several equally good are an error.
pub fn resolve(
    file: &str,
    line: u32,
    content: Option<&str>,
    modules: &Modules,
) -> Result<Resolution> {
    let loaded = modules.all();
    let assemblies = own_assemblies(modules);
    let unloaded: Vec<_> = assemblies
        .iter()
        .filter(|each| !each.2)
        .filter_map(|each| each.1.pdb().ok()?)
        .collect();
    let pdbs = loaded
        .iter()
        .filter_map(|module| module.pdb())
        .chain(&unloaded);
    let known: Vec<_> = pdbs
        .flat_map(|pdb| {
            paths(pdb).map(move |(document, path)| (likeness(file, &path), path, pdb, document))
        })
        .collect();

    let Some(best) = known
        .iter()
        .max_by_key(|each| each.0)
        .filter(|each| each.0.0 > 0)
    else {
        let name = |path: &str| parts(path).next_back().unwrap_or_default().to_owned();
        let nearest = text::nearest(known.iter().map(|each| each.1.clone()), |path| {
            (name(file), name(path))
        });
        let problems = loaded
            .iter()
            .filter(|module| !module.is_framework())
            .filter_map(|module| module.pdb_problem());
        let mut reasons = vec![
            "no PDB at hand has this file; it binds if one that has is loaded later".to_owned(),
        ];
        reasons.extend((!nearest.is_empty()).then(|| format!("Nearest: {}", nearest.join("; "))));
        reasons.extend(problems.take(3));
        return Ok(Resolution::Unknown(reasons.join(". ")));
    };
    let rivals: BTreeSet<_> = known
        .iter()
        .filter(|each| each.0 == best.0)
        .map(|each| each.1.as_str())
        .collect();
    ensure!(
        rivals.len() == 1,
        "`{file}` matches several files. Give more of the path: {}",
        rivals
            .into_iter()
            .take(LISTED)
            .collect::<Vec<_>>()
            .join("; ")
    );
    let number = match content {
        None => line,
        Some(content) => {
            let source = SourceText::of(best.2, best.3, &[file]);
            by_content(
                &source.with_context(|| {
                    format!(
                        "the text of {} is not at hand. Give a line, or the file's path here",
                        best.1
                    )
                })?,
                content,
                line,
            )?
        }
    };
    Ok(Resolution::Found(Line {
        path: best.1.clone(),
        number,
    }))
}

/// A line that equals the content wins over one that holds it, and of several the one nearest `near`.
fn by_content(source: &SourceText, content: &str, near: u32) -> Result<u32> {
    let content = content.trim();
    let mut hits: Vec<_> = source
        .lines()
        .filter(|(_, own)| own.trim() == content)
        .collect();
    if hits.is_empty() {
        hits = source
            .lines()
            .filter(|(_, own)| own.contains(content))
            .collect();
    }
    let numbered =
        |(number, own): (u32, &str)| format!("{number}: {}", text::shorten(own.trim(), 120));
    match hits[..] {
        [] => {
            let without_number = |line: &str| {
                line.split_once(": ")
                    .map_or(line, |(_, own)| own)
                    .to_owned()
            };
            let nearest = text::nearest(source.lines().map(numbered), |line| {
                (content.to_owned(), without_number(line))
            });
            bail!(
                "no line holds `{content}`. Nearest: {}",
                if nearest.is_empty() {
                    "none".to_owned()
                } else {
                    nearest.join(" | ")
                }
            )
        }
        [_, _, ..] if near == 0 => {
            bail!(
                "several lines hold `{content}`. Add `line`: {}",
                hits.into_iter()
                    .take(LISTED)
                    .map(numbered)
                    .collect::<Vec<_>>()
                    .join(" | ")
            )
        }
        _ => Ok(hits
            .iter()
            .map(|hit| hit.0)
            .min_by_key(|number| number.abs_diff(near))
            .unwrap_or(near)),
    }
}

/// One site in each method that has a statement on the line: a lambda there is bound with its parent.
pub fn sites(module: &Rc<Module>, line: &Line) -> Result<Vec<Site>> {
    let Some(pdb) = module.pdb() else {
        return Ok(Vec::new());
    };
    let Some((document, _)) = paths(pdb).find(|(_, path)| *path == line.path) else {
        return Ok(Vec::new());
    };
    let mut statements = Vec::new();
    for method in module.assembly()?.tables.ids::<MethodDef>() {
        let points = pdb
            .sequence_points(method)?
            .into_iter()
            .filter(|point| point.document == document);
        statements.extend(points.filter_map(|point| Some((method, point.offset, point.lines?))));
    }
    // Within a statement of several lines, the line means that statement, unless a lambda's own come after it.
    let next = statements
        .iter()
        .map(|each| each.2.0)
        .filter(|&first| first >= line.number)
        .min();
    let around = statements
        .iter()
        .map(|each| each.2)
        .filter(|(first, last)| (first..=last).contains(&&line.number))
        .max();
    let Some(chosen) = around
        .filter(|(_, last)| next.is_none_or(|next| next > *last))
        .map(|(first, _)| first)
        .or(next)
    else {
        return Ok(Vec::new());
    };
    statements.retain(|each| each.2.0 == chosen);
    statements.dedup_by_key(|each| each.0);
    let mut caveats = Vec::new();
    if chosen != line.number {
        caveats.push(format!(
            "line {} starts no statement, so it moved to line {chosen}",
            line.number
        ));
    }
    if is_optimized(module) {
        caveats.push(OPTIMIZED.to_owned());
    }
    let caveat = (!caveats.is_empty()).then(|| caveats.join("; "));
    let site = |(method, offset, _)| Site {
        line: Some((line.path.clone(), chosen)),
        caveat: caveat.clone(),
        ..Site::at(module, method, offset)
    };
    Ok(statements.into_iter().map(site).collect())
}

/// Why a line of a known file is set nowhere.
pub fn why_unbound(line: &Line, modules: &Modules) -> String {
    if modules
        .all()
        .iter()
        .filter_map(|module| module.pdb())
        .flat_map(paths)
        .any(|(_, path)| path == line.path)
    {
        format!("{} has no code at or after line {}", line.path, line.number)
    } else {
        "pending: it binds when the file's assembly is loaded".to_owned()
    }
}
