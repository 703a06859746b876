//! Walks a type and writes the structure of its schema, as System.Text.Json's exporter does.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::{Value as Json, json};

use super::attributes::{custom_converter, number_handling_of, serialization};
use super::keywords::{Keywords, allow_null, keywords, of_type};
use super::members::Property;
use super::request::{Direction, SchemaDoubt, SchemaNotes, SchemaRequest};
use super::scalars::Scalar;
use super::schemas::Schemas;
use super::serializer::number_handling::{NAMED_FLOATS, WRITE_AS_STRING};
use super::serializer::plainly_converted;
use super::shape::Shape;
use crate::discovery::model::pointer_step;
use crate::discovery::naming::percent_encode;
use crate::discovery::reflection::{Attributes, Ty, is_sdk};
use crate::discovery::versions::Change;

/// The serializer's own limit on the steps of a path.
const MAX_DEPTH: usize = 64;
/// The most nodes in the schema of one parameter or result.
const MAX_NODES: usize = 10_000;

/// The schema of a parameter or a result. What is learned besides is added to `notes`.
pub fn export(schemas: &Schemas<'_>, request: &SchemaRequest<'_>, notes: &mut SchemaNotes) -> Json {
    let exporter = Exporter {
        schemas,
        request,
        notes,
        path: Vec::new(),
        first_paths: HashMap::default(),
        node_count: 0,
        is_cut_short: false,
    };
    exporter.export_root()
}

/// Writes one schema.
///
/// A node is made in two stages. [`Self::export`] gives its structure, and `finish` completes it. A parent finishes
/// its children, since it may first change them.
pub struct Exporter<'a> {
    pub(super) schemas: &'a Schemas<'a>,
    pub(super) request: &'a SchemaRequest<'a>,
    pub(super) notes: &'a mut SchemaNotes,
    /// The steps from the schema's root to the node that is being written.
    pub(super) path: Vec<String>,
    /// Where each composite type was first written, by the type and the address of the property that has that type.
    first_paths: HashMap<(Ty, Option<*const Property>), Vec<String>>,
    node_count: usize,
    /// Whether a limit has been reached. Every later node then allows any value.
    is_cut_short: bool,
}

/// What surrounds the type that is being exported.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The property that has the type.
    pub property: Option<&'a Rc<Property>>,
    /// The bits of `JsonNumberHandling` that the property, its class or the collection sets.
    pub number_handling: Option<i64>,
    /// This is set where the type is one branch of a polymorphic type.
    pub branch: Option<&'a Branch>,
    /// Whether the type is the `T` of a `Nullable<T>`.
    pub is_inside_nullable: bool,
}

/// How one derived type of a polymorphic type is told from the others.
pub struct Branch {
    /// The name and the value of the property that marks the derived type, if there is such a property.
    pub discriminator: Option<(String, Json)>,
    pub requires_discriminator: bool,
}

impl Exporter<'_> {
    fn export_root(mut self) -> Json {
        let request = self.request;
        // Options that are not fully known are taken to leave the commonest types alone.
        let is_plain = matches!(
            self.schemas.shapes.of(request.ty),
            Shape::Scalar(Scalar::String | Scalar::Boolean | Scalar::Int32 | Scalar::Int64)
        );
        if !is_plain && let Some(reason) = &request.serializer.doubt {
            self.doubt(reason.clone());
        }
        let node = self.export(request.ty, Surroundings::default());
        self.finish(node, request.ty, None)
    }

    /// Notes that the node which is being written may be wrong.
    pub(super) fn doubt(&mut self, reason: String) {
        let mut pointer = self.request.position.clone();
        for step in &self.path {
            pointer.push('/');
            pointer += &pointer_step(step);
        }
        self.notes.doubts.push(SchemaDoubt { pointer, reason });
    }

    /// Notes that the node which is being written lacks the members of a type whose assembly is missing.
    pub(super) fn doubt_missing_members(&mut self, ty: &Ty) {
        self.doubt(format!(
            "the members of {} are not known, since {}.dll is not beside the program",
            ty.csharp(),
            ty.home()
        ));
    }

    /// Whether the program's libraries have a change. Ask only where the answer shows, since it may leave a doubt.
    pub(super) fn has(&self, change: Change) -> bool {
        self.schemas.versions.has(change)
    }

    /// Does `work` on the node that lies these steps below the current node.
    pub(super) fn below<T>(&mut self, steps: &[&str], work: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.path.len();
        self.path
            .extend(steps.iter().map(|step| (*step).to_owned()));
        let result = work(self);
        self.path.truncate(depth);
        result
    }

    /// The node of a type. Its children are finished, and the node itself is not.
    pub(super) fn export(&mut self, ty: &Ty, surroundings: Surroundings<'_>) -> Keywords {
        self.count_node();
        if self.is_cut_short {
            return Keywords::new();
        }
        let attributes = self.schemas.shapes.attributes(ty);
        let mut node = self.structure(ty, &attributes, surroundings);

        // What a property says is added to the node of its `Nullable<T>`, and not to that of the `T`.
        let is_outermost = !surroundings.is_inside_nullable;
        let is_obsolete = |attributes: &Attributes| attributes.has("System.Obsolete");
        let property = surroundings.property;
        let is_property_obsolete =
            is_outermost && property.is_some_and(|own| is_obsolete(&own.member.attributes));
        if (is_obsolete(&attributes) || is_property_obsolete) && self.has(Change::Deprecated) {
            node.insert("deprecated".into(), true.into());
        }
        let is_nullable = match property {
            Some(property) => property.is_nullable,
            None => ty.underlying().is_some(),
        };
        if is_outermost && is_nullable {
            allow_null(&mut node);
        }
        node
    }

    /// Counts one more node, and cuts the schema short if that node is beyond a limit.
    fn count_node(&mut self) {
        let nodes_left = self.schemas.nodes_left.get();
        self.schemas.nodes_left.set(nodes_left.saturating_sub(1));
        self.node_count += 1;
        let is_too_deep = self.path.len() > MAX_DEPTH;
        let is_too_large = self.node_count > MAX_NODES || nodes_left == 0;
        if self.is_cut_short || !(is_too_deep || is_too_large) {
            return;
        }
        self.is_cut_short = true;
        let root = self.request.ty.csharp();
        let fault = if is_too_deep {
            format!("the schema of {root} is deeper than {MAX_DEPTH} levels")
        } else {
            format!("the schema of {root} has too many nodes")
        };
        self.notes.doubts.push(SchemaDoubt {
            pointer: self.request.position.clone(),
            reason: format!("{fault}, so it is cut short here"),
        });
        if is_too_deep {
            self.notes.throws.push(fault);
        }
    }

    /// The keywords that follow from a type's shape, unless a converter or a `$ref` takes their place.
    /// `attributes` are those on the type.
    fn structure(
        &mut self,
        ty: &Ty,
        attributes: &Attributes,
        surroundings: Surroundings<'_>,
    ) -> Keywords {
        let shape = self.schemas.shapes.of(ty);
        let is_composite = self.schemas.shapes.of_underlying(ty).is_composite();

        let property = surroundings.property;
        let property_converter = property.and_then(|own| custom_converter(&own.member.attributes));
        // A converter for enums in the options overrules the converter on an enum.
        let is_overruled =
            matches!(shape, Shape::Enum(_)) && self.request.serializer.enum_style(ty).is_some();
        let type_converter = custom_converter(attributes).filter(|_| !is_overruled);
        if let Some(converter) = property_converter.as_ref().or(type_converter.as_ref()) {
            self.doubt_converter(converter, ty);
        }
        // The exporter knows nothing of a custom converter, and so allows any value.
        if type_converter.is_some()
            || self.request.serializer.converted.contains(ty)
            || (property_converter.is_some() && !is_composite)
        {
            return Keywords::new();
        }

        if is_composite && surroundings.branch.is_none() && !surroundings.is_inside_nullable {
            let key = (ty.clone(), property.map(Rc::as_ptr));
            if let Some(path) = self.first_paths.get(&key) {
                return keywords(json!({"$ref": self.reference_to(path)}));
            }
            self.first_paths.insert(key, self.path.clone());
        }
        self.shape_keywords(ty, shape, attributes, surroundings)
    }

    /// Notes that a custom converter decides a type's JSON, unless the schema for that converter is known.
    fn doubt_converter(&mut self, converter: &Ty, ty: &Ty) {
        let is_known = self.request.direction == Direction::Listed
            && (is_sdk(converter.home())
                || plainly_converted(self.schemas.world, converter).is_some());
        if !is_known {
            self.doubt(format!(
                "a custom converter decides the JSON of {}",
                ty.csharp()
            ));
        }
    }

    /// The value of a `$ref` to the node at `path`.
    fn reference_to(&self, path: &[String]) -> String {
        let mut reference = format!("#{}", self.request.position);
        for step in path {
            let plain = pointer_step(step);
            let encoded = percent_encode(&plain);
            let is_encoded = plain != encoded && self.has(Change::EncodedRefs);
            reference.push('/');
            reference += if is_encoded { &encoded } else { &plain };
        }
        reference
    }

    /// The keywords of a type that the serializer writes by its own rules.
    fn shape_keywords(
        &mut self,
        ty: &Ty,
        shape: Shape,
        attributes: &Attributes,
        surroundings: Surroundings<'_>,
    ) -> Keywords {
        let number_handling = surroundings
            .number_handling
            .or(number_handling_of(attributes))
            .unwrap_or(self.request.serializer.number_handling);
        match shape {
            Shape::Scalar(scalar) => self.scalar(scalar, number_handling),
            Shape::Bytes if self.has(Change::Base64Bytes) => {
                keywords(json!({"type": "string", "contentEncoding": "base64"}))
            }
            Shape::Bytes => of_type("string"),
            Shape::Any => Keywords::new(),
            Shape::JsonObject => of_type("object"),
            Shape::JsonArray => of_type("array"),
            Shape::Unsupported => {
                keywords(json!({"$comment": "Unsupported .NET type", "not": true}))
            }
            Shape::Nullable(inner) => self.nullable(&inner, surroundings, number_handling),
            Shape::Enum(_) | Shape::KnownEnum(_) => {
                self.enumeration(ty, surroundings.property.map(|own| &own.member.attributes))
            }
            Shape::Sequence(element) => {
                self.collection("array", "items", &element, number_handling)
            }
            Shape::Dictionary(value) => {
                self.collection("object", "additionalProperties", &value, number_handling)
            }
            Shape::Object(class)
                if surroundings.branch.is_none()
                    && attributes.has(serialization!("JsonDerivedType")) =>
            {
                self.polymorphic(&class, attributes)
            }
            Shape::Object(_) | Shape::Tuple { .. } => self.object(ty, attributes, surroundings),
            Shape::Unknown => {
                self.doubt_missing_members(ty);
                of_type("object")
            }
        }
    }

    fn scalar(&self, scalar: Scalar, number_handling: i64) -> Keywords {
        let is_written_as_string = self.request.direction == Direction::Written
            && number_handling & WRITE_AS_STRING != 0
            && scalar != Scalar::Boolean;
        if is_written_as_string {
            of_type("string")
        } else {
            scalar.schema(number_handling)
        }
    }

    /// The node of a `Nullable<T>`: that of `T`, with null added where [`allow_null`] does not reach.
    fn nullable(
        &mut self,
        inner: &Ty,
        surroundings: Surroundings<'_>,
        number_handling: i64,
    ) -> Keywords {
        let keeps_named_floats =
            matches!(self.schemas.shapes.of(inner), Shape::Scalar(Scalar::Float))
                && number_handling & NAMED_FLOATS != 0
                && self.has(Change::NullableNamedFloats);
        let inner_surroundings = Surroundings {
            property: surroundings.property,
            number_handling: keeps_named_floats.then_some(number_handling),
            branch: None,
            is_inside_nullable: true,
        };
        let mut node = self.export(inner, inner_surroundings);
        if let Some(Json::Array(values)) = node.get_mut("enum") {
            values.push(Json::Null);
        }
        // The first branch of a float that may be a name is the number.
        if keeps_named_floats
            && let Some(branches) = node.get_mut("anyOf")
            && let Some(Json::Object(number)) = branches.get_mut(0)
        {
            match number.get_mut("type") {
                Some(Json::Array(names)) => names.push("null".into()),
                _ => allow_null(number),
            }
        }
        node
    }

    /// The node of a sequence or a dictionary. The schema of its elements stands under `element_keyword`, unless that
    /// schema allows any value.
    fn collection(
        &mut self,
        json_type: &str,
        element_keyword: &str,
        element: &Ty,
        number_handling: i64,
    ) -> Keywords {
        let surroundings = Surroundings {
            number_handling: Some(number_handling),
            ..Surroundings::default()
        };
        let mut node = of_type(json_type);
        self.below(&[element_keyword], |this| {
            let element_node = this.export(element, surroundings);
            if !element_node.is_empty() {
                let schema = this.finish(element_node, element, None);
                node.insert(element_keyword.to_owned(), schema);
            }
        });
        node
    }
}
