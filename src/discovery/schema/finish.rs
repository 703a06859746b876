//! What Microsoft.Extensions.AI does to each node that System.Text.Json has exported.

use serde_json::{Value as Json, json};

use super::attributes::{DESCRIPTION, computed_by};
use super::exporter::Exporter;
use super::keywords::{Keywords, allow_null, into_schema};
use super::members::Property;
use super::request::Direction;
use super::shape::Shape;
use crate::discovery::reflection::{Attributes, Ty};
use crate::discovery::versions::Change;

/// The keywords that old releases take out of every schema.
const STRING_KEYWORDS: [&str; 4] = ["format", "pattern", "minLength", "maxLength"];

impl Exporter<'_> {
    /// Completes the node of a type, and gives its schema. `property` is the property that has the type.
    pub(super) fn finish(
        &mut self,
        mut node: Keywords,
        ty: &Ty,
        property: Option<&Property>,
    ) -> Json {
        self.complete_type(&mut node, ty);
        if self.is_at_root()
            && let Some(default) = self.request.default
        {
            node.insert("default".into(), self.parameter_default(default, ty));
        }
        // What the program says of a value does not bind what it writes.
        if self.request.direction == Direction::Listed {
            self.add_attribute_keywords(&mut node, ty, property);
            self.remove_unsupported_keywords(&mut node);
        }
        into_schema(node)
    }

    /// Whether the node that is being written is that of the parameter or the result itself.
    fn is_at_root(&self) -> bool {
        self.path.is_empty()
    }

    /// Adds what the exporter leaves out of a type: the `type` of an enum, the `items` of an array, and null.
    fn complete_type(&self, node: &mut Keywords, ty: &Ty) {
        let shapes = &self.schemas.shapes;
        let shape = shapes.of_underlying(ty);
        if shape.is_enum() && node.contains_key("enum") {
            node.shift_insert(0, "type".into(), "string".into());
        }
        let is_array = matches!(shape, Shape::Sequence(_)) && !node.is_empty();
        if is_array && !node.contains_key("items") && self.has(Change::AlwaysItems) {
            node.insert("items".into(), json!({}));
        }
        // A `?` on a parameter reaches every reference type below it too.
        let is_nullable = ty.underlying().is_some()
            || (self.request.is_nullable
                && node.get("type").is_some_and(Json::is_string)
                && !shapes.is_value_type(ty)
                && self.has(Change::NullableParameters));
        if is_nullable {
            allow_null(node);
        }
    }

    /// Adds the description and the data annotations. Those of the property or parameter come before the type's.
    fn add_attribute_keywords(
        &mut self,
        node: &mut Keywords,
        ty: &Ty,
        property: Option<&Property>,
    ) {
        let mut description = None;
        let mut attributes = Attributes::default();
        if let Some(property) = property {
            description = property.attributes.text(DESCRIPTION);
            attributes = property.attributes.clone();
        } else if self.is_at_root() {
            description = self.request.description.clone();
            attributes = self.request.attributes.clone();
        }
        if let Some(class) = self.schemas.shapes.definition(ty) {
            description = description.or_else(|| class.attributes().text(DESCRIPTION));
            attributes = Attributes::from_iter([attributes, class.inherited_attributes()]);
        }

        if let Some(description) = description {
            node.shift_insert(0, "description".into(), description.into());
        }
        if let Some(reason) = computed_by(&attributes) {
            self.doubt(reason);
        }
        self.annotate(node, ty, &attributes);
    }

    /// Takes out the keywords that the program's release of Microsoft.Extensions.AI does not keep.
    fn remove_unsupported_keywords(&self, node: &mut Keywords) {
        let has_any = STRING_KEYWORDS.iter().any(|each| node.contains_key(*each));
        if has_any && !self.has(Change::StringKeywords) {
            node.retain(|keyword, _| !STRING_KEYWORDS.contains(&keyword.as_str()));
        }
    }
}
