//! Small pieces of text that several answers use.

/// Deeper levels of a tree are indented no further.
const MAX_INDENTED_LEVEL: usize = 30;

/// The spaces before a line at this level of a tree.
pub fn indent(level: usize, spaces_per_level: usize) -> String {
    " ".repeat(spaces_per_level * level.min(MAX_INDENTED_LEVEL))
}

/// Joins items by commas.
pub fn joined<T: ToString>(items: &[T]) -> String {
    joined_part(items, items.len())
}

/// Joins the first items of a list by commas, and adds dots if the whole list has more.
pub fn joined_part<T: ToString>(items: &[T], total: usize) -> String {
    let mut texts: Vec<_> = items.iter().map(T::to_string).collect();
    if items.len() < total {
        texts.push("...".to_owned());
    }
    texts.join(",")
}
