//! The structure of a schema, as System.Text.Json exports it.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Map, Value as Json, json};

use super::members::{Property, serialization};
use super::scalars::{NAMED_FLOATS, scalar};
use super::zero::WRITE_AS_STRING;
use super::{Direction, EnumStyle, Notes, Root, Schemas, Shape, plainly_converted};
use crate::discovery::model::pointer_step;
use crate::discovery::naming::percent_encode;
use crate::discovery::reflection::{Attributes, Ty, is_sdk};
use crate::discovery::versions::Change;

/// The serializer's own limit on the steps of a path.
const MAX_DEPTH: usize = 64;
/// In one parameter's or result's schema.
const MAX_NODES: usize = 10_000;

/// A node's keywords. None at all is the schema `true`.
pub type Node = Map<String, Json>;

pub struct Exporter<'a> {
    pub(super) schemas: &'a Schemas<'a>,
    pub(super) root: &'a Root<'a>,
    pub(super) notes: &'a mut Notes,
    pub(super) path: Vec<String>,
    /// Where each type was first written, for the property of that address or for none.
    written: HashMap<(Ty, usize), Vec<String>>,
    nodes: usize,
}

/// Where a type stands.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    pub property: Option<&'a Rc<Property>>,
    pub number_handling: Option<i64>,
    /// For a branch of a polymorphic type.
    pub branch: Option<&'a Branch>,
    /// For the `T` of a `Nullable<T>`.
    pub is_inner: bool,
}

pub struct Branch {
    pub discriminator: Option<(String, Json)>,
    pub requires_discriminator: bool,
}

pub fn node(keywords: Json) -> Node {
    if let Json::Object(map) = keywords {
        map
    } else {
        Node::new()
    }
}

pub fn allow_null(node: &mut Node) {
    if let Some(kind @ Json::String(_)) = node.get_mut("type") {
        *kind = json!([kind, "null"]);
    }
}

impl<'a> Exporter<'a> {
    pub fn new(schemas: &'a Schemas<'a>, root: &'a Root<'a>, notes: &'a mut Notes) -> Self {
        Self {
            schemas,
            root,
            notes,
            path: Vec::new(),
            written: HashMap::default(),
            nodes: 0,
        }
    }

    pub fn run(mut self) -> Json {
        let ty = self.root.ty;
        let is_plain = matches!(
            self.schemas.shape(ty),
            Shape::Scalar("String" | "Boolean" | "Int32" | "Int64")
        );
        if let Some(reason) = self.root.serializer.doubt.as_ref().filter(|_| !is_plain) {
            self.doubt(reason.clone());
        }
        let node = self.export(ty, Context::default());
        self.finish(node, ty, None)
    }

    pub(super) fn doubt(&mut self, reason: String) {
        let steps: String = self
            .path
            .iter()
            .map(|step| format!("/{}", pointer_step(step)))
            .collect();
        self.notes
            .doubts
            .push((self.root.position.clone() + &steps, reason));
    }

    pub(super) fn has(&self, change: Change) -> bool {
        self.schemas.versions.has(change)
    }

    pub(super) fn below<T>(&mut self, steps: &[&str], work: impl FnOnce(&mut Self) -> T) -> T {
        self.path
            .extend(steps.iter().map(|step| (*step).to_owned()));
        let result = work(self);
        self.path.truncate(self.path.len() - steps.len());
        result
    }

    /// A node whose children are finished, and which is not.
    pub(super) fn export(&mut self, ty: &Ty, context: Context<'_>) -> Node {
        if !self.may_go_on() {
            return Node::new();
        }
        let attributes = self
            .schemas
            .definition(ty)
            .map(|class| class.attributes())
            .unwrap_or_default();
        let mut node = self.structure(ty, &attributes, context);
        let is_obsolete = |attributes: &Attributes| attributes.has("System.Obsolete");
        if (is_obsolete(&attributes)
            || context
                .property
                .is_some_and(|own| is_obsolete(&own.member.attributes) && !context.is_inner))
            && self.has(Change::Deprecated)
        {
            node.insert("deprecated".into(), true.into());
        }
        if !context.is_inner
            && context
                .property
                .map_or(ty.underlying().is_some(), |property| property.is_nullable)
        {
            allow_null(&mut node);
        }
        node
    }

    fn may_go_on(&mut self) -> bool {
        let left = &self.schemas.nodes_left;
        let is_too_deep = self.path.len() > MAX_DEPTH;
        if is_too_deep || self.nodes == MAX_NODES || left.get() == 0 {
            if self.nodes <= MAX_NODES {
                let limit = if is_too_deep {
                    "is deeper than 64 levels"
                } else {
                    "has too many nodes"
                };
                let reason = format!("the schema of {} {limit}", self.root.ty.csharp());
                self.notes
                    .throws
                    .extend(is_too_deep.then(|| reason.clone()));
                self.notes.doubts.push((
                    self.root.position.clone(),
                    reason + ", so it is cut short here",
                ));
            }
            self.nodes = MAX_NODES + 1;
        }
        left.set(left.get().saturating_sub(1));
        self.nodes += 1;
        self.nodes <= MAX_NODES
    }

    fn structure(&mut self, ty: &Ty, attributes: &Attributes, context: Context<'_>) -> Node {
        let shape = self.schemas.shape(ty);
        let (inner, serializer) = (
            self.schemas.shape(ty.underlying().unwrap_or(ty)),
            self.root.serializer,
        );
        let is_composite = matches!(
            inner,
            Shape::Object(_) | Shape::Tuple(..) | Shape::Sequence(_) | Shape::Dictionary(_)
        );
        let converter = |attributes: &Attributes| {
            let attribute = attributes.find(serialization!("JsonConverter"))?;
            attribute
                .ty(attribute.fixed(0))
                .filter(|converter| EnumStyle::of(converter, None).is_none())
        };
        let of_property = context
            .property
            .and_then(|property| converter(&property.member.attributes));
        let is_overruled = matches!(shape, Shape::Enum(_)) && self.style_in_options(ty).is_some();
        let of_type = converter(attributes).filter(|_| !is_overruled);
        let is_converted = of_type.is_some() || serializer.converted.contains(ty);
        let is_known = |converter: &Ty| {
            is_sdk(converter.home()) || plainly_converted(self.schemas.world, converter).is_some()
        };
        let is_written = self.root.direction == Direction::Written;
        if of_property
            .as_ref()
            .or(of_type.as_ref())
            .is_some_and(|converter| is_written || !is_known(converter))
        {
            self.doubt(format!(
                "a custom converter decides the JSON of {}",
                ty.csharp()
            ));
        }
        if is_converted || (of_property.is_some() && !is_composite) {
            return Node::new();
        }
        if is_composite
            && context.branch.is_none()
            && !context.is_inner
            && let Some(earlier) = self.earlier(ty, context)
        {
            return node(json!({"$ref": earlier}));
        }
        let own_handling = attributes
            .find(serialization!("JsonNumberHandling"))
            .and_then(|each| each.integer(0));
        let handling = context
            .number_handling
            .or(own_handling)
            .unwrap_or(serializer.number_handling);
        match shape {
            Shape::Scalar(name)
                if is_written && handling & WRITE_AS_STRING != 0 && name != "Boolean" =>
            {
                node(json!({"type": "string"}))
            }
            Shape::Scalar(name) => scalar(name, handling),
            Shape::Bytes if self.has(Change::Base64Bytes) => {
                node(json!({"type": "string", "contentEncoding": "base64"}))
            }
            Shape::Bytes => node(json!({"type": "string"})),
            Shape::Any => Node::new(),
            Shape::Node(kind) => node(json!({"type": kind})),
            Shape::Unsupported => node(json!({"$comment": "Unsupported .NET type", "not": true})),
            Shape::Nullable(inner) => self.nullable(&inner, context, handling),
            Shape::Enum(_) | Shape::KnownEnum(_) => {
                self.enumeration(ty, context.property.map(|own| &own.member.attributes))
            }
            Shape::Sequence(element) => self.collection("array", "items", &element, handling),
            Shape::Dictionary(value) => {
                self.collection("object", "additionalProperties", &value, handling)
            }
            Shape::Object(class)
                if context.branch.is_none()
                    && attributes.has(serialization!("JsonDerivedType")) =>
            {
                self.polymorphic(&class, attributes)
            }
            Shape::Object(_) | Shape::Tuple(..) => {
                self.object(ty, attributes, context, own_handling)
            }
            Shape::Unknown => {
                self.doubt(missing(ty));
                node(json!({"type": "object"}))
            }
        }
    }

    /// The `$ref` to where this type was written for this property, or else a note that it is written here.
    fn earlier(&mut self, ty: &Ty, context: Context<'_>) -> Option<String> {
        let key = (
            ty.clone(),
            context
                .property
                .map_or(0, |property| Rc::as_ptr(property).addr()),
        );
        let Some(path) = self.written.get(&key) else {
            self.written.insert(key, self.path.clone());
            return None;
        };
        let step = |step: &String| {
            let (plain, encoded) = (pointer_step(step), percent_encode(&pointer_step(step)));
            format!(
                "/{}",
                if plain != encoded && self.has(Change::EncodedRefs) {
                    encoded
                } else {
                    plain
                }
            )
        };
        Some(format!(
            "#{}{}",
            self.root.position,
            path.iter().map(step).collect::<String>()
        ))
    }

    fn nullable(&mut self, inner: &Ty, context: Context<'_>, handling: i64) -> Node {
        let is_float = matches!(
            self.schemas.shape(inner),
            Shape::Scalar("Half" | "Single" | "Double")
        );
        let keeps_names =
            is_float && handling & NAMED_FLOATS != 0 && self.has(Change::NullableNamedFloats);
        let number_handling = keeps_names.then_some(handling);
        let mut node = self.export(
            inner,
            Context {
                is_inner: true,
                number_handling,
                branch: None,
                ..context
            },
        );
        if let Some(Json::Array(values)) = node.get_mut("enum") {
            values.push(Json::Null);
        }
        if keeps_names
            && let Some(Json::Object(number)) = node
                .get_mut("anyOf")
                .and_then(|branches| branches.get_mut(0))
        {
            match number.get_mut("type") {
                Some(Json::Array(kinds)) => kinds.push("null".into()),
                _ => allow_null(number),
            }
        }
        node
    }

    fn collection(&mut self, kind: &str, keyword: &str, element: &Ty, handling: i64) -> Node {
        let schema = self.below(&[keyword], |this| {
            let node = this.export(
                element,
                Context {
                    number_handling: Some(handling),
                    ..Context::default()
                },
            );
            (!node.is_empty()).then(|| this.finish(node, element, None))
        });
        let mut node = node(json!({"type": kind}));
        node.extend(schema.map(|schema| (keyword.to_owned(), schema)));
        node
    }
}

pub fn missing(ty: &Ty) -> String {
    format!(
        "the members of {} are not known, since {}.dll is not beside the program",
        ty.csharp(),
        ty.home()
    )
}
