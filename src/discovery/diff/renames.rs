//! Tells a renamed item from one that was removed and another that was added.

use std::collections::HashMap;

use crate::discovery::model::{Item, Key};

type Pair<'a> = (Option<&'a Item>, Option<&'a Item>);

/// What may stay the same through a rename, the surest first.
const TRAITS: [fn(&Item) -> Option<String>; 4] = [
    |item| Some(read_template(item[Key::UriTemplate].as_str()?).0),
    |item| {
        Some(
            item[Key::Name]
                .as_str()?
                .replace(['_', '-', '.'], "")
                .to_lowercase(),
        )
    },
    |item| {
        item[Key::Description]
            .as_str()
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    },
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

/// A URI template without the names that no URI holds, and those names. A query's names are in its URIs.
fn read_template(template: &str) -> (String, Vec<&str>) {
    let mut parts = template.split('{');
    let (mut shape, mut names) = (parts.next().unwrap_or_default().to_owned(), Vec::new());
    for part in parts {
        shape.push('{');
        let Some((expression, literal)) = part
            .split_once('}')
            .filter(|_| !part.starts_with(['?', '&', ';']))
        else {
            shape += part;
            continue;
        };
        let variables = expression.trim_start_matches(['+', '#', '.', '/']);
        shape += &expression[..expression.len() - variables.len()];
        for variable in variables.split(',') {
            let (name, modifier) =
                variable.split_at(variable.find([':', '*']).unwrap_or(variable.len()));
            names.push(name);
            shape += &format!("{modifier},");
        }
        shape += &format!("}}{literal}");
    }
    (shape, names)
}

/// Whether two templates differ only in the names of variables. A name that moves gives a URI another meaning.
pub fn take_same_uris(old: &str, new: &str) -> bool {
    let [(old_shape, old_names), (new_shape, new_names)] = [old, new].map(read_template);
    old_shape == new_shape
        && old_names
            .iter()
            .zip(&new_names)
            .all(|(old, new)| old == new || !new_names.contains(old))
}
