//! A suppression beside the code, and the look-up of those that cover a site.

use std::ops::Range;

use foldhash::HashMap;

use super::file::Spot;
use super::scope::{Scope, Site, Target};
use crate::discovery::model::{CodeLocation, SourceLine};

/// What the codes of all rules start with.
pub(super) const CODE_PREFIX: &str = "MCPD1";

/// One code in a `#pragma warning disable`, or one attribute.
pub struct Suppression {
    /// The rule's code, in upper case.
    pub code: String,
    /// The simple name of the assembly that it was compiled into.
    pub assembly: String,
    /// Where it is written, if that was found.
    pub spot: Option<Spot>,
    /// For an attribute from metadata, the method or the class that it is in.
    pub owner: Option<CodeLocation>,
    /// The bytes that it covers in the file of its spot.
    pub(super) region: Option<Range<usize>>,
    pub(super) scopes: Vec<Scope>,
    /// See [`Target::parameter_types`].
    pub(super) parameter_types: Option<Vec<Option<String>>>,
}

impl Suppression {
    /// A suppression that covers nothing yet, if a check's id such as `MCPD1030:read-only-writes` has a rule's form.
    pub(super) fn of(check_id: &str, assembly: &str) -> Option<Self> {
        let code = check_id.split(':').next()?.trim().to_ascii_uppercase();
        let number = code.strip_prefix(CODE_PREFIX)?;
        number
            .bytes()
            .all(|each| each.is_ascii_digit())
            .then(|| Self {
                code,
                assembly: assembly.to_owned(),
                spot: None,
                owner: None,
                region: None,
                scopes: Vec::new(),
                parameter_types: None,
            })
    }

    /// Makes it cover what an attribute of the assembly does, given that attribute's `Scope` and `Target`.
    pub(super) fn cover_target(
        &mut self,
        scope: Option<&str>,
        target: Option<&str>,
        is_server: bool,
    ) {
        let is_scope = |name: &str| scope.is_some_and(|scope| scope.eq_ignore_ascii_case(name));
        match target {
            // As for the compiler, this scope is the namespace's own declaration, and nothing in it.
            Some(_) if is_scope("namespace") => {}
            Some(target) => {
                let target = Target::parse(target);
                self.scopes.push(target.scope);
                self.parameter_types = target.parameter_types;
            }
            None if scope.is_some() && !is_scope("module") => {}
            None if is_server => self.scopes.push(Scope::Program),
            None => self.scopes.push(Scope::Assembly(self.assembly.clone())),
        }
    }

    /// The name of what it stands on or targets. That is empty for a whole assembly.
    pub fn subject(&self) -> &str {
        match (&self.owner, self.scopes.first()) {
            (Some(owner), _) => &owner.method,
            (None, Some(Scope::Named(name))) => name,
            _ => "",
        }
    }

    /// The words of the code in its region.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let regions = self.spot.iter().zip(&self.region);
        regions.flat_map(|(spot, bytes)| {
            let tokens = &spot.file.code.tokens;
            tokens
                .starting_in(bytes)
                .filter_map(|index| tokens.name(index))
        })
    }

    /// The line that the PDB has for its owner.
    pub fn owner_line(&self) -> Option<&SourceLine> {
        self.owner.as_ref()?.source.as_ref()
    }

    /// The path that the PDB has for its file.
    pub fn recorded_path(&self) -> Option<&str> {
        let of_spot = self.spot.as_ref().map(|spot| &spot.file.recorded_path);
        Some(of_spot.or(self.owner_line().map(|line| &line.file))?)
    }

    fn fits_overload(&self, site: &Site) -> bool {
        let (Some(wanted), Some(actual)) = (&self.parameter_types, &site.parameter_types) else {
            return true;
        };
        let fits =
            |(wanted, actual): (&Option<String>, _)| wanted.as_ref().is_none_or(|ty| ty == actual);
        wanted.len() == actual.len() && wanted.iter().zip(actual).all(fits)
    }
}

/// The region of one suppression.
struct Region {
    bytes: Range<usize>,
    /// The furthest end among this region and those that start before it.
    furthest_end: usize,
    suppression: usize,
}

/// Finds the suppressions of a list that cover a site, and gives their indexes.
pub struct SuppressionIndex<'a> {
    all: &'a [Suppression],
    by_scope: HashMap<(&'a str, &'a Scope), Vec<usize>>,
    /// The regions by code and file, in the order in which they start.
    regions: HashMap<(&'a str, &'a str), Vec<Region>>,
}

impl<'a> SuppressionIndex<'a> {
    pub fn new(all: &'a [Suppression]) -> Self {
        let mut by_scope = HashMap::<_, Vec<_>>::default();
        let mut regions = HashMap::<_, Vec<_>>::default();
        for (index, each) in all.iter().enumerate() {
            let code = each.code.as_str();
            for scope in &each.scopes {
                by_scope.entry((code, scope)).or_default().push(index);
            }
            if let (Some(spot), Some(bytes)) = (&each.spot, &each.region) {
                regions
                    .entry((code, spot.file.path.as_str()))
                    .or_default()
                    .push(Region {
                        bytes: bytes.clone(),
                        furthest_end: 0,
                        suppression: index,
                    });
            }
        }
        for list in regions.values_mut() {
            list.sort_by_key(|region| region.bytes.start);
            let mut furthest_end = 0;
            for region in list {
                furthest_end = region.bytes.end.max(furthest_end);
                region.furthest_end = furthest_end;
            }
        }
        Self {
            all,
            by_scope,
            regions,
        }
    }

    pub fn covering(&self, code: &str, site: &Site) -> Vec<usize> {
        let mut found = Vec::new();
        for scope in site.scopes.iter().chain([&Scope::Program]) {
            let indexes = self.by_scope.get(&(code, scope)).into_iter().flatten();
            found.extend(indexes.filter(|index| self.all[**index].fits_overload(site)));
        }
        for spot in site.spot.iter().chain(&site.anchors) {
            let Some(regions) = self.regions.get(&(code, spot.file.path.as_str())) else {
                continue;
            };
            let offset = spot.bytes.start;
            let earlier =
                &regions[..regions.partition_point(|region| region.bytes.start <= offset)];
            let candidates = earlier
                .iter()
                .rev()
                .take_while(|region| region.furthest_end > offset);
            let around = candidates.filter(|region| region.bytes.contains(&offset));
            found.extend(around.map(|region| region.suppression));
        }
        found
    }

    /// The suppressions of a code that cover the place where another suppression is written.
    pub fn covering_suppression(&self, code: &str, other: &Suppression) -> Vec<usize> {
        let mut site = Site {
            spot: other.spot.clone(),
            scopes: other.scopes.clone(),
            ..Site::default()
        };
        site.scopes.push(Scope::Assembly(other.assembly.clone()));
        self.covering(code, &site)
    }
}
