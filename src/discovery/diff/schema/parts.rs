//! The gaps in what two variants say of an array's items and of an object's properties.

use std::cell::OnceCell;

use foldhash::HashSet;
use serde_json::Value;

use super::budget::weight;
use super::evidence::Treatment;
use super::gap::{Evidence, Gap, GapKind};
use super::inclusion::{Inclusion, VariantPair};
use super::node::{Check, Kind, NodeId};
use super::samples::NoSample;
use super::schemas::Schemas;
use super::variants::Variant;

/// The steps that are kept for each part that is still to be compared.
const STEPS_PER_PART: usize = 2_000;

/// The object with just a variant's required properties. It is built when the first example needs it.
struct SmallestObject<'s, 'a> {
    schemas: &'s Schemas<'a>,
    variant: &'s Variant,
    object: OnceCell<Result<Value, NoSample>>,
}

impl SmallestObject<'_, '_> {
    /// A copy of the object, which the budget pays for.
    fn copy(&self) -> Result<Value, NoSample> {
        let schemas = self.schemas;
        let build = || {
            schemas
                .object(self.variant, &|all| schemas.sample(all))
                .map(Value::from)
        };
        let object = self.object.get_or_init(|| schemas.budget.with_half(build));
        let object = object.as_ref().map_err(|reason| *reason)?;
        schemas
            .budget
            .charge(weight(object))
            .ok_or(NoSample::TooLarge)?;
        Ok(object.clone())
    }
}

impl Inclusion<'_, '_> {
    /// The gaps in the length of an array, in each item with a schema of its own, and in the items after those.
    pub fn array_gaps(&mut self, pair: VariantPair<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let VariantPair { wide, narrow, .. } = pair;
        let mut gaps = self.item_count_gaps(pair);
        let tuple_len = schemas.tuple_len(wide).max(schemas.tuple_len(narrow));
        let max_len = schemas.lengths(wide).most.min(schemas.lengths(narrow).most);
        for position in 0..=tuple_len {
            if position as u64 >= max_len {
                break;
            }
            let step = if position < tuple_len {
                format!("[{position}]")
            } else {
                "[]".to_owned()
            };
            let parts_left = 1 + tuple_len - position;
            let item_gaps = schemas
                .budget
                .holding_back(parts_left * STEPS_PER_PART, || {
                    self.gaps(schemas.item(wide, position), schemas.item(narrow, position))
                });
            let array_with = |item: Value| {
                let mut items =
                    schemas.array(wide, position as u64 + 1, &|all| schemas.sample(all))?;
                items[position] = item;
                Ok(items.into())
            };
            for gap in item_gaps {
                gaps.push(self.lift(pair, gap, &step, array_with));
            }
        }
        gaps
    }

    /// The gaps in which properties are required, in each declared property, and in those that neither side declares.
    pub fn object_gaps(&mut self, pair: VariantPair<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let VariantPair { wide, narrow, .. } = pair;
        let smallest = SmallestObject {
            schemas,
            variant: wide,
            object: OnceCell::new(),
        };

        let mut gaps = Vec::new();
        let required: HashSet<&str> = schemas.required(wide).into_iter().collect();
        for name in schemas.required(narrow) {
            if !required.contains(name) {
                let evidence = self.confirm(pair, smallest.copy(), Treatment::Refuses);
                gaps.push(self.gap(&[wide, narrow], name, GapKind::Omission, evidence));
            }
        }

        let nodes = schemas.nodes_of(wide).chain(schemas.nodes_of(narrow));
        let declared = schemas.distinct(nodes.flat_map(|node| node.declared.iter().copied()));
        let undeclared_name = name_outside(&declared);
        let names = declared.iter().copied().map(Some).chain([None]);
        for (index, name) in names.enumerate() {
            let is_required = name.is_some_and(|name| required.contains(name));
            let parts_left = 1 + declared.len() - index;
            let property_gaps = schemas
                .budget
                .holding_back(parts_left * STEPS_PER_PART, || {
                    self.property_gaps(pair, name, is_required)
                });
            let object_with = |member: Value| {
                let mut object = smallest.copy()?;
                object[name.unwrap_or(&undeclared_name)] = member;
                Ok(object)
            };
            for gap in property_gaps {
                gaps.push(self.lift(pair, gap, name.unwrap_or("*"), object_with));
            }
        }
        gaps
    }

    /// The gaps in the value of one property, or with no name in that of any property that neither side declares.
    ///
    /// `is_required` says whether the wide variant requires the property.
    fn property_gaps(
        &mut self,
        pair: VariantPair<'_>,
        name: Option<&str>,
        is_required: bool,
    ) -> Vec<Gap> {
        let schemas = self.schemas;
        let wide_property = schemas.property(pair.wide, name);
        let narrow_property = schemas.property(pair.narrow, name);
        if schemas.allow_nothing(&wide_property) {
            return Vec::new();
        }
        let Some(name) = name else {
            return self.gaps(wide_property, narrow_property);
        };
        let is_refused = schemas.allow_nothing(&narrow_property);
        match (
            schemas.declaration(pair.wide, name),
            schemas.declaration(pair.narrow, name),
        ) {
            (Some(declaration), None) if !schemas.required(pair.narrow).contains(&name) => {
                let kind = GapKind::Undeclared {
                    declaration,
                    is_refused,
                };
                let evidence = self.any_value_of(&wide_property);
                let mut gaps = vec![self.gap_between(pair, kind, evidence)];
                // The narrow variant may still check the value, by `additionalProperties`.
                if !is_refused && !schemas.allow_anything(&narrow_property) {
                    gaps.extend(self.gaps(wide_property, narrow_property));
                }
                gaps
            }
            (None, Some(declaration))
                if !is_required
                    && !is_refused
                    && self.says_nothing_of(pair.wide, &wide_property) =>
            {
                if schemas.allow_anything(&narrow_property) {
                    return Vec::new();
                }
                let kind = GapKind::Unconstrained { declaration };
                vec![self.gap_between(pair, kind, Evidence::None)]
            }
            _ => self.gaps(wide_property, narrow_property),
        }
    }

    /// The evidence for a gap that any value of these schemas shows.
    fn any_value_of(&self, all: &[NodeId]) -> Evidence {
        match self.schemas.sample(all) {
            Ok(value) => Evidence::Example(value),
            Err(NoSample::TooLarge) => Evidence::Local,
            Err(NoSample::NoneFound | NoSample::TooDeep) => Evidence::None,
        }
    }

    /// Whether a variant lets anything through under a name that it does not declare, and to which `property` applies.
    fn says_nothing_of(&self, variant: &Variant, property: &[NodeId]) -> bool {
        let covers_undeclared_names = |check: &Check<'_>| {
            matches!(
                check,
                Check::PatternProperties { .. } | Check::Unevaluated(Kind::Object)
            )
        };
        self.schemas.allow_anything(property)
            && !self.schemas.has_check(variant, covers_undeclared_names)
    }
}

/// A property name that is none of these.
fn name_outside(names: &[&str]) -> String {
    let taken: HashSet<&str> = names.iter().copied().collect();
    (1..)
        .map(|number| format!("extra{number}"))
        .find(|name| !taken.contains(name.as_str()))
        .unwrap_or_default()
}
