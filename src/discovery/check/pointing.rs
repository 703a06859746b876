//! Finds in the source what a rule has reported, and makes the finding point at it.

use super::checker::{Mark, Violation};
use crate::discovery::model::{CodeLocation, Creation, Finding, Origin, Part, Quote, SourceLine};
use crate::discovery::source::{ProgramSource, Site, Spot};
use crate::discovery::source_lines::locate;

/// A violation with its sites in the code.
pub(super) struct Located<'a> {
    pub violation: Violation<'a>,
    /// There is at least one mark, though nothing may be known of its site.
    pub marks: Vec<(Mark<'a>, Site)>,
    /// The methods of the items that the violation is about, which may lie elsewhere.
    pub items: Vec<(&'a CodeLocation, Site)>,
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
        if violation.marks.is_empty() {
            violation.marks.push(Mark {
                place: None,
                location: None,
                part: violation.part.clone(),
            });
        }
        let mut marks = Vec::new();
        for mut mark in std::mem::take(&mut violation.marks) {
            mark.location = mark.location.or(violation.location);
            if let (Some(origin), Part::Parameter(name)) = (origin, &mut mark.part)
                && mark.location == item_location
            {
                *name = declared_name(origin, name).to_owned();
            }
            if let Some(creation) = origin.and_then(|origin| origin.creation.as_ref())
                && mark.location == item_location
                && let Some(part) = overriding_part(creation, &mark.part)
            {
                mark.location = Some(&creation.location);
                mark.part = part;
            }
            let site = find(mark.location, &mark.part).unwrap_or_default();
            marks.push((mark, site));
        }
        let origins = origin.iter().chain(&violation.other_origins);
        let item = |origin: &&'a Origin| {
            Some((&origin.location, find(Some(&origin.location), &Part::Name)?))
        };
        // A class without code has no line, and then the item's is better than none.
        let fallback_line = violation
            .location
            .and_then(|own| own.source.as_ref().or_else(|| origin?.source()));
        Self {
            marks,
            items: origins.filter_map(item).collect(),
            fallback_line,
            violation,
        }
    }

    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        self.marks.iter().filter_map(|(_, site)| site.spot.as_ref())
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

/// The part of a call of `Create` that takes the place of a part of the method's attributes, if one does.
fn overriding_part(creation: &Creation, part: &Part) -> Option<Part> {
    match part {
        Part::Attribute(name) | Part::AttributeArgument(name) => creation
            .options
            .contains_key(name)
            .then_some(Part::AttributeArgument(name)),
        Part::InText(found) if found.parameter.is_none() => {
            let mut texts = creation.options.values().flatten();
            texts.any(|text| *text == found.text).then(|| part.clone())
        }
        _ => None,
    }
}

/// The name that a parameter has in C#, if a rule has named it as the wire does.
fn declared_name<'a>(origin: &'a Origin, name: &'a str) -> &'a str {
    let parameters = || origin.parameters.iter();
    match parameters().find(|each| each.name == name) {
        Some(renamed) if parameters().all(|each| each.declared_name != name) => {
            &renamed.declared_name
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
