//! Builds the plainest value that a schema accepts.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::budget::{BYTES_PER_STEP, STEPS_PER_MEMBER, weight};
use super::node::{Check, Kind, NodeId};
use super::schemas::Schemas;
use super::variants::Variant;
use super::verdict::Verdict;

/// The most characters that an example may have in a string, and the greatest weight that it may have.
pub const MAX_SIZE: usize = 10_000;
/// How deep an example may nest, in the order in which that is tried. A recursive schema thus gives a shallow example.
const DEPTHS: [usize; 6] = [2, 3, 5, 8, 14, 32];

/// Why there is no sample.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoSample {
    /// None of the candidates fits.
    NoneFound,
    TooDeep,
    TooLarge,
}

/// Values that may fit a variant. Each is made, and paid for, only when it is asked for.
pub type Candidates<'s> = Box<dyn Iterator<Item = Value> + 's>;

/// Makes the sample of an item or a property from its schemas.
type SamplePart<'f> = &'f dyn Fn(&[NodeId]) -> Result<Value, NoSample>;

impl NoSample {
    /// The reason to give when a later variant has failed too. `TooDeep` stays, since a deeper search may then succeed.
    fn followed_by(self, later: Self) -> Self {
        if self == Self::TooDeep {
            self
        } else {
            self.max(later)
        }
    }
}

impl Schemas<'_> {
    /// The plainest value that these schemas are not known to refuse.
    pub fn sample(&self, all: &[NodeId]) -> Result<Value, NoSample> {
        for depth in DEPTHS {
            let sample = self.sample_within(all, depth);
            if sample != Err(NoSample::TooDeep) {
                return sample;
            }
        }
        Err(NoSample::NoneFound)
    }

    /// The first candidate of at most this depth that is accepted, or else the first that is not refused.
    fn sample_within(&self, all: &[NodeId], depth: usize) -> Result<Value, NoSample> {
        let mut fallback = Err(NoSample::NoneFound);
        for variant in self.variants(all).ok_or(NoSample::TooLarge)? {
            match self.candidates_within(&variant, depth) {
                Err(reason) => fallback = fallback.map_err(|known| known.followed_by(reason)),
                Ok(candidates) => {
                    for candidate in candidates {
                        match self.accept(all, &candidate) {
                            Verdict::Yes => return Ok(candidate),
                            Verdict::Unknown if fallback.is_err() => fallback = Ok(candidate),
                            Verdict::Unknown | Verdict::No => {}
                        }
                    }
                }
            }
            if self.budget.is_spent() {
                return Err(NoSample::TooLarge);
            }
        }
        fallback
    }

    /// The candidates for a variant's sample. An object or an array that has to be built nests at most this deep.
    fn candidates_within<'s>(
        &'s self,
        variant: &'s Variant,
        depth: usize,
    ) -> Result<Candidates<'s>, NoSample> {
        if variant.kind.is_scalar() || self.has_choices(variant) {
            return Ok(self.candidates(variant, &[]));
        }
        let sample_part = |all: &[NodeId]| {
            let depth_left = depth.checked_sub(1).ok_or(NoSample::TooDeep)?;
            self.sample_within(all, depth_left)
        };
        let smallest: Value = if variant.kind == Kind::Object {
            self.object(variant, &sample_part)?.into()
        } else {
            self.array(variant, 0, &sample_part)?.into()
        };
        Ok(Box::new(std::iter::once(smallest)))
    }

    /// Builds an object with just the required properties.
    pub fn object(
        &self,
        variant: &Variant,
        sample_part: SamplePart<'_>,
    ) -> Result<Map<String, Value>, NoSample> {
        let mut object = Map::new();
        let mut size = 0;
        for name in self.required(variant) {
            let member = sample_part(&self.property(variant, Some(name)))?;
            size += STEPS_PER_MEMBER + weight(&member);
            if size > MAX_SIZE
                || !self
                    .budget
                    .spend(STEPS_PER_MEMBER + name.len() / BYTES_PER_STEP)
            {
                return Err(NoSample::TooLarge);
            }
            object.insert(name.to_owned(), member);
        }
        Ok(object)
    }

    /// Builds the shortest array that has at least `min_len` items.
    pub fn array(
        &self,
        variant: &Variant,
        min_len: u64,
        sample_part: SamplePart<'_>,
    ) -> Result<Vec<Value>, NoSample> {
        let len = min_len.max(self.lengths(variant).least);
        let len = usize::try_from(len).unwrap_or(usize::MAX);
        let tuple_len = self.tuple_len(variant);
        let mut items = Vec::new();
        let mut size = 0_usize;
        for position in 0..len.min(tuple_len + 1) {
            let item_schemas = self.item(variant, position);
            let item = sample_part(&item_schemas)?;
            // All the items after the tuple have the same schemas.
            let copies = if position == tuple_len {
                len - tuple_len
            } else {
                1
            };
            let cost = weight(&item).saturating_mul(copies);
            size = size.saturating_add(cost);
            if size > MAX_SIZE + 1 || !self.budget.spend(2 * cost) {
                return Err(NoSample::TooLarge);
            }
            if copies > 1 && self.has_check(variant, |check| matches!(check, Check::UniqueItems)) {
                let distinct = self.distinct_scalars(&item_schemas, copies);
                items.extend(distinct.ok_or(NoSample::NoneFound)?);
            } else {
                items.extend(std::iter::repeat_n(item, copies));
            }
        }
        Ok(items)
    }

    /// Finds `count` different scalars that these schemas accept.
    fn distinct_scalars(&self, all: &[NodeId], count: usize) -> Option<Vec<Value>> {
        let variants = self.variants(all)?;
        let candidates = variants
            .iter()
            .filter(|variant| variant.kind.is_scalar())
            .flat_map(|variant| self.candidates(variant, &[]));
        let mut seen = HashSet::default();
        let mut values = Vec::new();
        for candidate in candidates {
            if self.accept(all, &candidate) != Verdict::Yes {
                continue;
            }
            let is_new = seen.insert(candidate.to_string());
            if is_new {
                values.push(candidate);
            }
            if values.len() == count {
                return Some(values);
            }
        }
        None
    }
}
