//! The gaps in what two variants say of an array's items and of an object's properties.

use std::cell::LazyCell;

use foldhash::HashSet;
use serde_json::Value;

use super::budget::weight;
use super::gap::{Evidence, Gap, What};
use super::inclusion::{Inclusion, Match};
use super::node::{Check, Id, Kind};
use super::samples::Lack;
use super::validator::Verdict;

/// The steps that are kept for each part that is still to be compared.
const STEPS_PER_PART: usize = 2_000;

impl Inclusion<'_, '_> {
    pub fn array_gaps(&mut self, pair: Match<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = self.item_count_gaps(pair);
        let tuple_len = schemas
            .tuple_len(pair.wide)
            .max(schemas.tuple_len(pair.narrow));
        let most = schemas
            .lengths(pair.wide)
            .most
            .min(schemas.lengths(pair.narrow).most);
        for position in (0..=tuple_len).take_while(|position| (*position as u64) < most) {
            let step = if position < tuple_len {
                format!("[{position}]")
            } else {
                "[]".to_owned()
            };
            let compare = || {
                self.gaps(
                    schemas.item(pair.wide, position),
                    schemas.item(pair.narrow, position),
                )
            };
            for gap in schemas
                .budget
                .holding_back((1 + tuple_len - position) * STEPS_PER_PART, compare)
            {
                gaps.push(self.lift(pair, gap, &step, |item| {
                    let mut items = schemas
                        .array(pair.wide, position as u64 + 1, &|all| schemas.sample(all))?;
                    items[position] = item;
                    Ok(items.into())
                }));
            }
        }
        gaps
    }

    pub fn object_gaps(&mut self, pair: Match<'_>) -> Vec<Gap> {
        let (schemas, Match { wide, narrow, .. }) = (self.schemas, pair);
        let smallest = LazyCell::new(|| {
            schemas.budget.holding_back(usize::MAX, || {
                schemas
                    .object(wide, &|all| schemas.sample(all))
                    .map(Value::from)
            })
        });
        let copy = || {
            let object = smallest.as_ref().map_err(|lack| *lack)?;
            schemas
                .budget
                .spend(weight(object))
                .then(|| object.clone())
                .ok_or(Lack::TooLarge)
        };

        let mut gaps = Vec::new();
        let required: HashSet<&str> = schemas.required(wide).into_iter().collect();
        for name in schemas
            .required(narrow)
            .into_iter()
            .filter(|name| !required.contains(name))
        {
            gaps.push(self.gap(
                &[wide, narrow],
                name,
                What::Omission,
                self.confirm(pair, copy(), true),
            ));
        }

        let nodes = schemas.nodes_of(wide).chain(schemas.nodes_of(narrow));
        let names = schemas.distinct(nodes.flat_map(|node| node.declared.iter().copied()));
        let taken: HashSet<&str> = names.iter().copied().collect();
        let unnamed = (1..)
            .map(|number| format!("extra{number}"))
            .find(|name| !taken.contains(&**name));
        let unnamed = unnamed.unwrap_or_default();
        for (index, name) in names.iter().copied().map(Some).chain([None]).enumerate() {
            let is_required = name.is_some_and(|name| required.contains(name));
            let compare = || self.property_gaps(pair, name, is_required);
            for gap in schemas
                .budget
                .holding_back((1 + names.len() - index) * STEPS_PER_PART, compare)
            {
                gaps.push(self.lift(pair, gap, name.unwrap_or("*"), |member| {
                    let mut object = copy()?;
                    object[name.unwrap_or(&unnamed)] = member;
                    Ok(object)
                }));
            }
        }
        gaps
    }

    /// The gaps in the value of one property, or with no name in that of any property that neither side declares.
    fn property_gaps(
        &mut self,
        pair: Match<'_>,
        name: Option<&str>,
        is_required: bool,
    ) -> Vec<Gap> {
        let (schemas, Match { wide, narrow, .. }) = (self.schemas, pair);
        let (ours, theirs) = (schemas.property(wide, name), schemas.property(narrow, name));
        if schemas.allow_nothing(&ours) {
            return Vec::new();
        }
        let is_refused = schemas.allow_nothing(&theirs);
        let declarations =
            [wide, narrow].map(|variant| name.and_then(|name| schemas.declaration(variant, name)));
        let (what, evidence) = match declarations {
            [Some(declaration), None]
                if !name.is_some_and(|name| schemas.required(narrow).contains(&name)) =>
            {
                let evidence = match schemas.sample(&ours) {
                    Ok(value) => Evidence::Example(value),
                    Err(Lack::TooLarge) => Evidence::Local,
                    Err(Lack::NoneFound | Lack::TooDeep) => Evidence::None,
                };
                (
                    What::Undeclared {
                        declaration,
                        is_refused,
                    },
                    evidence,
                )
            }
            [None, Some(declaration)]
                if !is_required && !is_refused && self.says_nothing_of(pair, &ours) =>
            {
                if schemas.allow_anything(&theirs) {
                    return Vec::new();
                }
                (What::Unconstrained { declaration }, Evidence::None)
            }
            _ => return self.gaps(ours, theirs),
        };
        let is_still_checked = matches!(what, What::Undeclared { .. })
            && !is_refused
            && !schemas.allow_anything(&theirs);
        let mut gaps = vec![self.gap(&[wide, narrow], "", what, evidence)];
        if is_still_checked {
            gaps.extend(self.gaps(ours, theirs));
        }
        gaps
    }

    /// Whether the wide variant lets anything through under a name that it does not declare.
    fn says_nothing_of(&self, pair: Match<'_>, property: &[Id]) -> bool {
        let names_others = |check: &Check<'_>| {
            matches!(
                check,
                Check::PatternProperties { .. } | Check::Unevaluated(Kind::Object)
            )
        };
        self.schemas.allow_anything(property) && !self.has_check(pair, names_others)
    }

    /// Whether the wide variant has such an opaque keyword.
    fn has_check(&self, pair: Match<'_>, is_such: impl Fn(&Check<'_>) -> bool) -> bool {
        self.schemas
            .nodes_of(pair.wide)
            .flat_map(|node| &node.opaque)
            .any(|opaque| is_such(&opaque.check))
    }

    /// Makes a gap in a part one of the whole, whose example `around` builds from the part's.
    fn lift(
        &self,
        pair: Match<'_>,
        gap: Gap,
        step: &str,
        around: impl FnOnce(Value) -> Result<Value, Lack>,
    ) -> Gap {
        let (path, blocks) = (gap.path_under(step), gap.blocks());
        let evidence = match gap.evidence {
            Evidence::Example(part) => self.confirm(pair, around(part), blocks),
            Evidence::Local => self.confirm(pair, Err(Lack::TooLarge), blocks),
            Evidence::None => Evidence::None,
        };
        Gap {
            path,
            evidence,
            ..gap
        }
    }

    /// Judges a value that was built so that the narrow variant refuses it, or else ignores a part of it.
    fn confirm(&self, pair: Match<'_>, value: Result<Value, Lack>, is_refused: bool) -> Evidence {
        let schemas = self.schemas;
        let needs_no_check = !is_refused || pair.rivals.len() == 1;
        let value = match value {
            Ok(value) => value,
            Err(Lack::TooLarge) if needs_no_check => return Evidence::Local,
            Err(_) => return Evidence::None,
        };
        if !needs_no_check
            && pair
                .rivals
                .iter()
                .any(|rival| schemas.accept(&rival.nodes, &value) != Verdict::No)
        {
            return Evidence::None;
        }
        match schemas.accept(&pair.wide.nodes, &value) {
            Verdict::Yes => Evidence::Example(value),
            Verdict::Unknown
                if !self.has_check(pair, |check| matches!(check, Check::Unevaluated(_))) =>
            {
                Evidence::Local
            }
            Verdict::Unknown | Verdict::No => Evidence::None,
        }
    }
}
