//! What Microsoft.Extensions.AI does to each node that System.Text.Json has exported.

use serde_json::{Value as Json, json};

use super::annotations::{self, DESCRIPTION};
use super::exporter::{Exporter, Node, allow_null};
use super::members::Property;
use super::{Direction, Shape};
use crate::discovery::reflection::{Attributes, Ty};
use crate::discovery::versions::Change;

impl Exporter<'_> {
    pub(super) fn finish(&mut self, mut node: Node, ty: &Ty, property: Option<&Property>) -> Json {
        let is_root = self.path.is_empty();
        let shape = self.schemas.shape(ty.underlying().unwrap_or(ty));
        if matches!(shape, Shape::Enum(_) | Shape::KnownEnum(_)) && node.contains_key("enum") {
            node.shift_insert(0, "type".into(), "string".into());
        }
        let is_array = matches!(shape, Shape::Sequence(_)) && !node.is_empty();
        if is_array && !node.contains_key("items") && self.has(Change::AlwaysItems) {
            node.insert("items".into(), json!({}));
        }
        let may_gain_null = node.get("type").is_some_and(Json::is_string) && self.root.is_nullable;
        if ty.underlying().is_some()
            || (may_gain_null
                && !self.schemas.is_value_type(ty)
                && self.has(Change::NullableParameters))
        {
            allow_null(&mut node);
        }
        if let Some(default) = self.root.default.filter(|_| is_root) {
            node.insert("default".into(), self.parameter_default(default, ty));
        }

        // What the program says of a value does not bind what it writes.
        if self.root.direction == Direction::Written {
            return if node.is_empty() {
                true.into()
            } else {
                node.into()
            };
        }
        let class = self.schemas.definition(ty);
        let own = property
            .map(|property| &property.attributes)
            .or(is_root.then_some(self.root.attributes));
        let description = match property {
            Some(property) => property.attributes.text(DESCRIPTION),
            None => self.root.description.clone().filter(|_| is_root),
        };
        if let Some(text) = description.or_else(|| class.as_ref()?.attributes().text(DESCRIPTION)) {
            node.shift_insert(0, "description".into(), text.into());
        }
        let attributes: Attributes = own
            .cloned()
            .into_iter()
            .chain(class.map(|class| class.inherited_attributes()))
            .collect();
        if let Some(reason) = annotations::computed_by(&attributes) {
            self.doubt(reason);
        }
        self.annotate(&mut node, ty, &attributes);
        const STRING_KEYWORDS: [&str; 4] = ["format", "pattern", "minLength", "maxLength"];
        if STRING_KEYWORDS
            .iter()
            .any(|keyword| node.contains_key(*keyword))
            && !self.has(Change::StringKeywords)
        {
            node.retain(|keyword, _| !STRING_KEYWORDS.contains(&keyword.as_str()));
        }
        if node.is_empty() {
            true.into()
        } else {
            node.into()
        }
    }
}
