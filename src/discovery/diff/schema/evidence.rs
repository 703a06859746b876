//! Finds and confirms the examples that show a gap to be real.

use serde_json::Value;

use super::gap::{Evidence, Gap};
use super::inclusion::{Inclusion, VariantPair};
use super::node::Check;
use super::samples::NoSample;
use super::variants::Variant;
use super::verdict::Verdict;

/// What the narrow variant does with a value that was built to show a gap.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Refuses,
    IgnoresPart,
}

impl Inclusion<'_, '_> {
    /// The first of the candidates that the variant accepts and all its rivals refuse.
    pub fn counterexample(
        &self,
        wide: &Variant,
        rivals: &[&Variant],
        candidates: impl IntoIterator<Item = Value>,
    ) -> Evidence {
        let schemas = self.schemas;
        let is_example = |value: &Value| {
            schemas.accept(&wide.nodes, value) == Verdict::Yes && self.all_refuse(rivals, value)
        };
        let example = schemas
            .budget
            .with_half(|| candidates.into_iter().find(is_example));
        example.map_or(Evidence::None, Evidence::Example)
    }

    /// A counterexample among those candidates of the wide variant that fit a gap's description.
    pub fn counterexample_where(
        &self,
        pair: VariantPair<'_>,
        fits: impl Fn(&Value) -> bool,
    ) -> Evidence {
        let candidates = self.schemas.candidates(pair.wide, pair.rivals);
        self.counterexample(pair.wide, pair.rivals, candidates.filter(fits))
    }

    /// Turns a gap in an item or a property into a gap of the whole value.
    ///
    /// `step` is the part's step in the path, and `build_whole` makes an example of the whole from one of the part.
    pub fn lift(
        &self,
        pair: VariantPair<'_>,
        gap: Gap,
        step: &str,
        build_whole: impl FnOnce(Value) -> Result<Value, NoSample>,
    ) -> Gap {
        let path = gap.path_under(step);
        let treatment = if gap.blocks() {
            Treatment::Refuses
        } else {
            Treatment::IgnoresPart
        };
        let evidence = match gap.evidence {
            Evidence::Example(part) => self.confirm(pair, build_whole(part), treatment),
            Evidence::Local => self.confirm(pair, Err(NoSample::TooLarge), treatment),
            Evidence::None => Evidence::None,
        };
        Gap {
            path,
            evidence,
            ..gap
        }
    }

    /// Judges how well a value shows a gap, given how the narrow variant treats that value.
    pub fn confirm(
        &self,
        pair: VariantPair<'_>,
        value: Result<Value, NoSample>,
        treatment: Treatment,
    ) -> Evidence {
        let another_rival_may_accept = treatment == Treatment::Refuses && pair.rivals.len() != 1;
        let value = match value {
            Ok(value) => value,
            Err(NoSample::TooLarge) if !another_rival_may_accept => return Evidence::Local,
            Err(_) => return Evidence::None,
        };
        if another_rival_may_accept && !self.all_refuse(pair.rivals, &value) {
            return Evidence::None;
        }
        let is_unevaluated = |check: &Check<'_>| matches!(check, Check::Unevaluated(_));
        match self.schemas.accept(&pair.wide.nodes, &value) {
            Verdict::Yes => Evidence::Example(value),
            Verdict::Unknown if !self.schemas.has_check(pair.wide, is_unevaluated) => {
                Evidence::Local
            }
            Verdict::Unknown | Verdict::No => Evidence::None,
        }
    }

    fn all_refuse(&self, variants: &[&Variant], value: &Value) -> bool {
        variants
            .iter()
            .all(|variant| self.schemas.accept(&variant.nodes, value) == Verdict::No)
    }
}
