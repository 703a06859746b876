//! Tells a renamed property from one that was removed and another that was added.

use std::collections::BTreeMap;

use super::Schemas;
use super::gap::{Gap, What};
use super::node::{Id, Kind};

/// A property that only one side declares.
struct Member<'g> {
    path: &'g str,
    /// Its name without separators, in lower case.
    spelling: String,
    description: Option<&'g str>,
    /// The kinds of its values, apart from null.
    kinds: Vec<Kind>,
}

/// By their old paths, the new paths of the properties that were probably renamed.
pub fn renames(schemas: &Schemas<'_>, lost: &[Gap], gained: &[Gap]) -> BTreeMap<String, String> {
    let mut by_parent = BTreeMap::<&str, [Vec<Member<'_>>; 2]>::new();
    for (side, gaps) in [lost, gained].into_iter().enumerate() {
        for gap in gaps {
            if let What::Undeclared { declaration, .. } = gap.what {
                let (parent, name) = gap.path.rsplit_once('.').unwrap_or(("", &gap.path));
                by_parent.entry(parent).or_default()[side].push(member(
                    schemas,
                    &gap.path,
                    name,
                    declaration,
                ));
            }
        }
    }
    let pairs = by_parent
        .into_values()
        .flat_map(|[removed, added]| pair_siblings(removed, added));
    pairs
        .filter(|(old, new)| old != new)
        .map(|(old, new)| (old.to_owned(), new.to_owned()))
        .collect()
}

fn member<'g>(schemas: &'g Schemas<'_>, path: &'g str, name: &str, declaration: Id) -> Member<'g> {
    let variants = schemas.variants(&[declaration]).unwrap_or_default();
    let has =
        |kind: &Kind| *kind != Kind::Null && variants.iter().any(|variant| variant.kind == *kind);
    Member {
        path,
        spelling: name.replace(['_', '-'], "").to_lowercase(),
        description: schemas[declaration].json["description"].as_str(),
        kinds: Kind::ALL.into_iter().filter(has).collect(),
    }
}

/// Pairs them by spelling, then by description, and what is left by position if it is alike in number and kinds.
fn pair_siblings<'g>(
    mut removed: Vec<Member<'g>>,
    mut added: Vec<Member<'g>>,
) -> Vec<(&'g str, &'g str)> {
    let traits: [fn(&Member<'g>) -> Option<String>; 2] = [
        |member| Some(member.spelling.clone()),
        |member| member.description.map(str::to_owned),
    ];
    let mut pairs = Vec::new();
    for of in traits {
        let mut candidates: Vec<Option<Member<'_>>> = added.into_iter().map(Some).collect();
        let by_trait: BTreeMap<String, usize> = candidates
            .iter()
            .flatten()
            .enumerate()
            .filter_map(|(index, new)| Some((of(new)?, index)))
            .collect();
        removed.retain(|old| {
            let index = of(old).and_then(|shared| by_trait.get(&shared));
            let partner =
                index.and_then(|index| candidates[*index].take_if(|new| new.kinds == old.kinds));
            pairs.extend(partner.as_ref().map(|new| (old.path, new.path)));
            partner.is_none()
        });
        added = candidates.into_iter().flatten().collect();
    }
    if removed.len() == added.len()
        && removed
            .iter()
            .zip(&added)
            .all(|(old, new)| old.kinds == new.kinds)
    {
        pairs.extend(
            removed
                .iter()
                .zip(&added)
                .map(|(old, new)| (old.path, new.path)),
        );
    }
    pairs
}
