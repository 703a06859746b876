//! The framework's types whose fields say little until they are put together.
//!
//! Each family of types has a file, whose `view` knows the private layouts by the names of their types. A layout
//! that is not as expected makes it fail, and the value is then shown by its fields.

mod aspnet;
mod expression_trees;
mod http;
mod json;
mod json_document;
mod network;
mod numbers;
mod reflection;
mod simple;
mod text;
mod threading;
mod times;
mod view;
mod xml;

use anyhow::Result;

use super::types::Type;
use super::value::Value;
pub use threading::task_status;
pub use times::order_of_times;
pub use view::{Listing, NestedView, Part, Piece, View};

/// Gives the view of a value, if the name of a type in its lineage is one of this family's.
/// A text in the line is cut at the given number of characters.
type Family = fn(&Value, &str, usize) -> Result<Option<View>>;
const FAMILIES: [Family; 12] = [
    times::view,
    numbers::view,
    text::view,
    threading::view,
    simple::view,
    reflection::view,
    network::view,
    http::view,
    aspnet::view,
    json::view,
    xml::view,
    expression_trees::view,
];

impl View {
    /// The view of a value whose exact type is `ty`. Gives `None` if the type or its layout is not known.
    pub fn of(value: &Value, ty: &Type, limit: usize) -> Option<Self> {
        for owner in ty.lineage() {
            let name = owner.generic_name.as_str();
            if !name.starts_with("System.") && !name.starts_with("Microsoft.") {
                continue;
            }
            for family in FAMILIES {
                if let Some(view) = family(value, name, limit).ok()? {
                    return Some(view);
                }
            }
        }
        None
    }
}
