//! Tells a renamed property from one that was removed and another that was added.

use std::collections::BTreeMap;

use super::gap::{Gap, GapKind};
use super::node::Kind;
use super::schemas::Schemas;

/// The new path of each property that was probably renamed, by its old path.
pub type Renames = BTreeMap<String, String>;

/// A property that only one side declares.
struct Property<'g> {
    path: &'g str,
    /// The path of the object that has the property.
    parent: &'g str,
    /// The property's name without separators, in lower case.
    spelling: String,
    description: Option<&'g str>,
    /// The kinds of the property's values, apart from null.
    kinds: Vec<Kind>,
}

/// The removed and the added properties of one object that are not paired yet.
#[derive(Default)]
struct Siblings<'g> {
    removed: Vec<Property<'g>>,
    added: Vec<Property<'g>>,
}

/// Pairs removed and added properties of the same object: by spelling, then by description, and then by position.
pub fn find(schemas: &Schemas<'_>, lost: &[Gap], gained: &[Gap]) -> Renames {
    let mut by_parent = BTreeMap::<&str, Siblings<'_>>::new();
    for property in lost.iter().filter_map(|gap| Property::of(schemas, gap)) {
        by_parent
            .entry(property.parent)
            .or_default()
            .removed
            .push(property);
    }
    for property in gained.iter().filter_map(|gap| Property::of(schemas, gap)) {
        by_parent
            .entry(property.parent)
            .or_default()
            .added
            .push(property);
    }
    let mut renames = Renames::new();
    for mut siblings in by_parent.into_values() {
        siblings.pair_by(|property| Some(property.spelling.clone()), &mut renames);
        siblings.pair_by(
            |property| property.description.map(str::to_owned),
            &mut renames,
        );
        siblings.pair_by_position(&mut renames);
    }
    renames
}

impl<'g> Property<'g> {
    /// The property of a gap, if the gap is about one that the other side does not declare.
    fn of(schemas: &'g Schemas<'_>, gap: &'g Gap) -> Option<Self> {
        let GapKind::Undeclared { declaration, .. } = gap.kind else {
            return None;
        };
        let (parent, name) = gap.path.rsplit_once('.').unwrap_or(("", &gap.path));
        let variants = schemas.variants(&[declaration]).unwrap_or_default();
        let kinds = Kind::ALL
            .into_iter()
            .filter(|kind| {
                *kind != Kind::Null && variants.iter().any(|variant| variant.kind == *kind)
            })
            .collect();
        Some(Self {
            path: &gap.path,
            parent,
            spelling: name.replace(['_', '-'], "").to_lowercase(),
            description: schemas[declaration].json["description"].as_str(),
            kinds,
        })
    }
}

impl<'g> Siblings<'g> {
    /// Takes out the pairs that have the same key and the same kinds, and records them.
    fn pair_by(&mut self, key_of: fn(&Property<'g>) -> Option<String>, renames: &mut Renames) {
        let mut index_by_key = BTreeMap::new();
        for (index, new) in self.added.iter().enumerate() {
            if let Some(key) = key_of(new) {
                index_by_key.insert(key, index);
            }
        }
        let mut unpaired: Vec<Option<Property<'g>>> = self.added.drain(..).map(Some).collect();
        for old in std::mem::take(&mut self.removed) {
            let partner = match key_of(&old).and_then(|key| index_by_key.get(&key)) {
                Some(index) => unpaired[*index].take_if(|new| new.kinds == old.kinds),
                None => None,
            };
            match partner {
                Some(new) => record(&old, &new, renames),
                None => self.removed.push(old),
            }
        }
        self.added = unpaired.into_iter().flatten().collect();
    }

    /// Records the remaining properties as pairs, if both sides are alike in number and in kinds.
    fn pair_by_position(&self, renames: &mut Renames) {
        let pairs = || self.removed.iter().zip(&self.added);
        if self.removed.len() == self.added.len()
            && pairs().all(|(old, new)| old.kinds == new.kinds)
        {
            for (old, new) in pairs() {
                record(old, new, renames);
            }
        }
    }
}

/// Records a pair as a rename, unless both have the same path.
fn record(old: &Property<'_>, new: &Property<'_>, renames: &mut Renames) {
    if old.path != new.path {
        renames.insert(old.path.to_owned(), new.path.to_owned());
    }
}
