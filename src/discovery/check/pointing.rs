//! Finds in the source what a rule has reported, and makes the finding point at it.

use super::checker::{Mark, Violation};
use crate::discovery::model::{CodeLocation, Finding, Origin, Part, Quote, SourceLine};
use crate::discovery::source::{ProgramSource, Site, Spot};
use crate::discovery::source_lines::locate;

/// A violation with its sites in the code.
pub(super) struct Located<'a> {
    pub violation: Violation<'a>,
    /// Each site, with the place that it stands for. There is at least one, though nothing may be known of it.
    pub sites: Vec<(Option<String>, Site)>,
    /// The method of the item that the violation is about, which may lie elsewhere.
    pub item_site: Option<Site>,
    /// The line to give where no site has a spot.
    fallback_line: Option<&'a SourceLine>,
}

impl<'a> Located<'a> {
    /// `origin` is the method of the violation's item.
    pub fn new(
        mut violation: Violation<'a>,
        origin: Option<&'a Origin>,
        source: Option<&ProgramSource>,
    ) -> Self {
        let find = |location: Option<&CodeLocation>, part: &Part| source?.site(location?, part);
        let item_location = origin.map(|origin| &origin.location);
        let mut marks = std::mem::take(&mut violation.marks);
        if marks.is_empty() {
            marks.push(Mark {
                place: None,
                location: None,
                part: violation.part.clone(),
            });
        }
        let mut sites = Vec::new();
        for mark in marks {
            let location = mark.location.or(violation.location);
            let part = match (origin, mark.part) {
                (Some(origin), Part::Parameter(name)) if location == item_location => {
                    Part::Parameter(declared_name(origin, name))
                }
                (_, part) => part,
            };
            sites.push((mark.place, find(location, &part).unwrap_or_default()));
        }
        let lines = [
            violation.location,
            item_location.filter(|_| violation.location.is_some()),
        ];
        Self {
            sites,
            item_site: find(item_location, &Part::Name),
            fallback_line: lines
                .into_iter()
                .flatten()
                .find_map(|each| each.source.as_ref()),
            violation,
        }
    }

    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        self.sites.iter().filter_map(|(_, site)| site.spot.as_ref())
    }

    /// Gives a finding its file, line and columns. `input` is the path of the server.
    pub fn point(&self, finding: &mut Finding, input: &str) {
        point_at(finding, self.spots(), self.fallback_line, input);
    }

    /// The file of the line that the PDB gives.
    pub fn fallback_file(&self, input: &str) -> Option<String> {
        Some(locate(self.fallback_line?, input))
    }
}

/// The name that a parameter has in C#, if a rule has named it as the wire does.
fn declared_name(origin: &Origin, name: String) -> String {
    let parameters = || origin.parameters.iter();
    match parameters().find(|each| each.name == name) {
        Some(renamed) if parameters().all(|each| each.declared_name != name) => {
            renamed.declared_name.clone()
        }
        _ => name,
    }
}

/// Points a finding at the first spot that has columns and underlines the others, or else points it at a line.
pub(super) fn point_at<'a>(
    finding: &mut Finding,
    spots: impl Iterator<Item = &'a Spot>,
    fallback_line: Option<&SourceLine>,
    input: &str,
) {
    let spots: Vec<_> = spots.filter(|spot| spot.span().is_some()).collect();
    if let [first, others @ ..] = &spots[..] {
        finding.file = first.file.path.clone();
        finding.line = Some(first.line());
        finding.span = first.span();
        finding.quote = first.excerpt(others).map_or(Quote::Nothing, Quote::Excerpt);
    } else if let Some(line) = fallback_line {
        finding.file = locate(line, input);
        finding.line = Some(line.line);
    }
}
