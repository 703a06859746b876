//! The schemas of objects, plain and polymorphic.

use std::rc::Rc;

use serde_json::{Value as Json, json};

use super::attributes::{REQUIRED, integer_of, number_handling_of, serialization};
use super::constants::json_constant;
use super::exporter::{Branch, Exporter, Surroundings};
use super::keywords::{Keywords, of_type};
use super::members::Property;
use super::shape::Shape;
use crate::discovery::reflection::{Attributes, Class, Ty};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

/// The value of `JsonUnmappedMemberHandling.Disallow`.
const DISALLOW_UNMAPPED: i64 = 1;

/// One of the types that a value of a polymorphic type can have.
pub struct DerivedType {
    pub ty: Ty,
    /// The value of the discriminator that marks this type, if it has one.
    pub tag: Option<Json>,
}

impl Exporter<'_> {
    /// The node of a class, a struct or a tuple. `attributes` are those on the type.
    pub(super) fn object(
        &mut self,
        ty: &Ty,
        attributes: &Attributes,
        surroundings: Surroundings<'_>,
    ) -> Keywords {
        let properties = self.schemas.properties(ty, self.request.serializer);
        if let Some(base) = &properties.unknown_base {
            self.doubt_missing_members(base);
        }
        if let Some(name) = &properties.clash {
            let cause = format!("two members of {} have the JSON name {name}", ty.csharp());
            self.notes.throws.push(cause);
        }

        let mut schemas = Keywords::new();
        let mut required = Vec::new();
        if let Some(branch) = surroundings.branch
            && let Some((name, tag)) = &branch.discriminator
        {
            schemas.insert(name.clone(), json!({"const": tag}));
            if branch.requires_discriminator {
                required.push(name);
            }
        }
        let number_handling = number_handling_of(attributes);
        for property in properties.list.iter().filter(|each| !each.is_ignored) {
            let schema = self.property_schema(property, number_handling);
            schemas.insert(property.name.clone(), schema);
            if property.is_required {
                required.push(&property.name);
            }
            if property.is_nullable {
                let member = format!("{}.{}", ty.csharp(), property.member.name);
                self.notes
                    .nullable_members
                    .insert(property.name.clone(), member);
            }
        }
        // Microsoft.Extensions.AI appends the properties with `[Required]`, also those that are ignored.
        if !surroundings.is_inside_nullable && !schemas.is_empty() {
            for property in &properties.list {
                if !property.is_required
                    && property.attributes.has(REQUIRED)
                    && self.has(Change::RequiredAttribute)
                {
                    required.push(&property.name);
                }
            }
        }

        let mut node = of_type("object");
        if !schemas.is_empty() {
            node.insert("properties".into(), schemas.into());
        }
        if !required.is_empty() {
            node.insert("required".into(), json!(required));
        }
        if self.refuses_unmapped(attributes) {
            node.insert("additionalProperties".into(), false.into());
        }
        node
    }

    /// The finished schema of a property. `class_handling` is the number handling that its class sets.
    fn property_schema(&mut self, property: &Rc<Property>, class_handling: Option<i64>) -> Json {
        let member = &property.member;
        let surroundings = Surroundings {
            property: Some(property),
            number_handling: number_handling_of(&member.attributes).or(class_handling),
            ..Surroundings::default()
        };
        self.below(&["properties", &property.name], |this| {
            let mut node = this.export(&member.ty, surroundings);
            if let Some(default) = &property.default {
                node.insert("default".into(), this.constant(default, &member.ty));
            }
            this.finish(node, &member.ty, Some(property))
        })
    }

    /// Whether a type with these attributes refuses a property that it does not declare.
    fn refuses_unmapped(&self, attributes: &Attributes) -> bool {
        match integer_of(attributes, serialization!("JsonUnmappedMemberHandling")) {
            Some(handling) => handling == DISALLOW_UNMAPPED,
            None => self.request.serializer.refuses_unmapped,
        }
    }

    /// The node of a class with `[JsonDerivedType]`, which has a branch of `anyOf` for each derived type.
    pub(super) fn polymorphic(&mut self, class: &Class, attributes: &Attributes) -> Keywords {
        let discriminator = discriminator_name(attributes);
        let derived_types = derived_types(class, attributes);
        // Where every branch has a tag, the parent requires the discriminator. Otherwise each tagged branch does.
        let are_all_tagged = derived_types.iter().all(|each| each.tag.is_some());
        let mut branches = Vec::new();
        for (index, derived) in derived_types.iter().enumerate() {
            let branch = Branch {
                discriminator: derived.tag.clone().map(|tag| (discriminator.clone(), tag)),
                requires_discriminator: !are_all_tagged,
            };
            branches.push(self.in_branch(index, |this| this.branch(&derived.ty, &branch)));
        }

        let mut node = Keywords::new();
        let is_object = |branch: &Keywords| branch.get("type").is_some_and(|name| name == "object");
        if branches.iter().all(is_object) {
            node.insert("type".into(), "object".into());
            for branch in &mut branches {
                branch.shift_remove("type");
            }
        }
        if are_all_tagged {
            node.insert("required".into(), json!([discriminator]));
        }
        // A branch that allows any value makes `anyOf` pointless.
        if !branches.iter().any(Keywords::is_empty) {
            let mut schemas = Vec::new();
            for (index, (branch, derived)) in branches.into_iter().zip(&derived_types).enumerate() {
                schemas.push(self.in_branch(index, |this| this.finish(branch, &derived.ty, None)));
            }
            node.insert("anyOf".into(), schemas.into());
        }
        node
    }

    /// Does `work` on one branch of the current node's `anyOf`.
    fn in_branch<T>(&mut self, index: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        self.below(&["anyOf", &index.to_string()], work)
    }

    /// The node of one derived type, which is not finished yet.
    fn branch(&mut self, ty: &Ty, branch: &Branch) -> Keywords {
        if !matches!(self.schemas.shapes.of(ty), Shape::Object(_)) {
            self.doubt(format!(
                "the derived type {} is no plain object",
                ty.csharp()
            ));
        }
        let surroundings = Surroundings {
            branch: Some(branch),
            ..Surroundings::default()
        };
        self.export(ty, surroundings)
    }
}

/// The name of the property that tells the derived types of a polymorphic type apart.
fn discriminator_name(attributes: &Attributes) -> String {
    let options = attributes.find(serialization!("JsonPolymorphic"));
    let name = options
        .as_ref()
        .and_then(|options| options.named("TypeDiscriminatorPropertyName")?.as_str());
    name.unwrap_or("$type").to_owned()
}

/// The types that a class's `[JsonDerivedType]`s name, and then the class itself if it can have instances.
pub fn derived_types(class: &Class, attributes: &Attributes) -> Vec<DerivedType> {
    let mut types = Vec::new();
    for attribute in attributes.all(serialization!("JsonDerivedType")) {
        if let Some(ty) = attribute.ty(attribute.fixed(0)) {
            let tag = attribute.fixed(1).filter(|tag| **tag != Value::Null);
            let tag = tag.and_then(json_constant);
            types.push(DerivedType { ty, tag });
        }
    }
    if !class.is_abstract() && !types.iter().any(|each| each.ty == class.ty) {
        let ty = class.ty.clone();
        types.push(DerivedType { ty, tag: None });
    }
    types
}
