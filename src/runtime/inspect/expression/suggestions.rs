//! Suggests the name that was meant, for the message about one that does not exist.

use crate::runtime::values::Type;
use crate::support::text;

/// The end of an error message, such as `. Nearest: a, b`. It is empty if no name is near.
pub fn suggestion(typed: &str, names: impl IntoIterator<Item = String>) -> String {
    let nearest = text::nearest(names, |name| (typed.to_owned(), name.to_owned()));
    if nearest.is_empty() {
        String::new()
    } else {
        format!(". Nearest: {}", nearest.join(", "))
    }
}

/// The names of the fields, properties and methods of a type and of its bases.
pub fn member_names(ty: &Type) -> Vec<String> {
    let mut names = Vec::new();
    for owner in ty.lineage() {
        let fields = owner.fields().iter();
        names.extend(fields.filter_map(|field| field.written_name().map(str::to_owned)));
        for (_, method) in owner.methods() {
            let name = method.trim_start_matches("get_");
            // Setters, generated methods, constructors and explicit implementations cannot be named.
            if !name.starts_with("set_") && !name.contains(['<', '.']) {
                names.push(name.to_owned());
            }
        }
    }
    names
}
