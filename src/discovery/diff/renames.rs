//! Tells a renamed item from one that was removed and another that was added.

use std::collections::HashMap;

use crate::discovery::model::{Item, Key};

type Pair<'a> = (Option<&'a Item>, Option<&'a Item>);

/// What may stay the same through a rename, the surest first.
const TRAITS: [fn(&Item) -> Option<String>; 3] = [
    |item| Some(item[Key::Name].as_str()?.replace(['_', '-', '.'], "").to_lowercase()),
    |item| item[Key::Description].as_str().filter(|text| !text.is_empty()).map(str::to_owned),
    |item| {
        item[Key::InputSchema]["properties"]
            .as_object()
            .filter(|properties| !properties.is_empty())
            .map(|_| item[Key::InputSchema].to_string())
    },
];

/// Joins a removed item and an added one that alone share a trait.
pub fn join(pairs: &mut Vec<Pair<'_>>) {
    for of in TRAITS {
        let mut sharing = HashMap::<String, [Vec<usize>; 2]>::new();
        for (index, pair) in pairs.iter().enumerate() {
            if let (Some(item), None) | (None, Some(item)) = pair
                && let Some(shared) = of(item)
            {
                sharing.entry(shared).or_default()[usize::from(pair.0.is_none())].push(index);
            }
        }
        for [removed, added] in sharing.values() {
            if let ([removed], [added]) = (&removed[..], &added[..]) {
                pairs[*removed].1 = pairs[*added].1.take();
            }
        }
    }
    pairs.retain(|pair| pair.0.or(pair.1).is_some());
}
