//! The schemas of objects, plain and polymorphic.

use serde_json::{Value as Json, json};

use super::Shape;
use super::exporter::{Branch, Context, Exporter, Node, missing, node};
use super::members::serialization;
use crate::discovery::reflection::{Attributes, Class, Ty};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

impl Exporter<'_> {
    pub(super) fn object(
        &mut self,
        ty: &Ty,
        attributes: &Attributes,
        context: Context<'_>,
        own_handling: Option<i64>,
    ) -> Node {
        let found = self.schemas.properties(ty, self.root.serializer);
        if let Some(base) = &found.unknown_base {
            self.doubt(missing(base));
        }
        self.notes.throws.extend(
            found
                .clash
                .iter()
                .map(|name| format!("two members of {} have the JSON name {name}", ty.csharp())),
        );
        let (mut properties, mut required) = (Node::new(), Vec::new());
        if let Some(Branch {
            discriminator: Some((key, value)),
            requires_discriminator,
        }) = context.branch
        {
            properties.insert(key.clone(), json!({"const": value}));
            required.extend(requires_discriminator.then_some(key));
        }
        for property in found.list.iter().filter(|property| !property.is_ignored) {
            let member = &property.member;
            let handling = member
                .attributes
                .find(serialization!("JsonNumberHandling"))
                .and_then(|each| each.integer(0));
            let schema = self.below(&["properties", &property.name], |this| {
                let context = Context {
                    property: Some(property),
                    number_handling: handling.or(own_handling),
                    ..Context::default()
                };
                let mut node = this.export(&member.ty, context);
                if let Some(default) = &property.default {
                    node.insert("default".into(), this.constant(default, &member.ty));
                }
                this.finish(node, &member.ty, Some(property))
            });
            properties.insert(property.name.clone(), schema);
            required.extend(property.is_required.then_some(&property.name));
            if property.is_nullable {
                self.notes.members.insert(
                    property.name.clone(),
                    format!("{}.{}", ty.csharp(), member.name),
                );
            }
        }
        let annotated = found
            .list
            .iter()
            .filter(|each| !each.is_required && each.attributes.has(super::REQUIRED));
        required.extend(
            annotated
                .filter(|_| {
                    !context.is_inner
                        && !properties.is_empty()
                        && self.has(Change::RequiredAttribute)
                })
                .map(|each| &each.name),
        );

        let mut node = node(json!({"type": "object"}));
        node.extend((!properties.is_empty()).then(|| ("properties".into(), properties.into())));
        node.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
        let unmapped = attributes
            .find(serialization!("JsonUnmappedMemberHandling"))
            .and_then(|each| each.integer(0));
        if unmapped.map_or(self.root.serializer.refuses_unmapped, |handling| {
            handling == 1
        }) {
            node.insert("additionalProperties".into(), false.into());
        }
        node
    }

    pub(super) fn polymorphic(&mut self, class: &Class, attributes: &Attributes) -> Node {
        let options = attributes.find(serialization!("JsonPolymorphic"));
        let key = options
            .as_ref()
            .and_then(|each| each.named("TypeDiscriminatorPropertyName")?.as_str())
            .unwrap_or("$type");
        let mut derived: Vec<(Ty, Option<Json>)> = attributes
            .all(serialization!("JsonDerivedType"))
            .filter_map(|each| {
                Some((
                    each.ty(each.fixed(0))?,
                    each.fixed(1)
                        .filter(|id| **id != Value::Null)
                        .and_then(super::json_constant),
                ))
            })
            .collect();
        if !class.is_abstract() && !derived.iter().any(|(ty, _)| *ty == class.ty) {
            derived.push((class.ty.clone(), None));
        }
        let has_untagged = derived.iter().any(|(_, id)| id.is_none());
        let mut branches = Vec::new();
        for (index, (ty, id)) in derived.iter().enumerate() {
            let branch = Branch {
                discriminator: id.clone().map(|id| (key.to_owned(), id)),
                requires_discriminator: has_untagged,
            };
            branches.push(self.below(&["anyOf", &index.to_string()], |this| {
                if !matches!(this.schemas.shape(ty), Shape::Object(_)) {
                    this.doubt(format!(
                        "the derived type {} is no plain object",
                        ty.csharp()
                    ));
                }
                this.export(
                    ty,
                    Context {
                        branch: Some(&branch),
                        ..Context::default()
                    },
                )
            }));
        }
        let mut node = Node::new();
        if branches
            .iter()
            .all(|branch| branch.get("type").is_some_and(|kind| kind == "object"))
        {
            node.insert("type".into(), "object".into());
            branches
                .iter_mut()
                .for_each(|branch| drop(branch.shift_remove("type")));
        }
        node.extend((!has_untagged).then(|| ("required".into(), json!([key]))));
        if !branches.iter().any(Node::is_empty) {
            let finish = |(index, (branch, (ty, _))): (usize, (Node, &(Ty, _)))| {
                self.below(&["anyOf", &index.to_string()], |this| {
                    this.finish(branch, ty, None)
                })
            };
            node.insert(
                "anyOf".into(),
                branches
                    .into_iter()
                    .zip(&derived)
                    .enumerate()
                    .map(finish)
                    .collect(),
            );
        }
        node
    }
}
