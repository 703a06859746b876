//! Runs the exporter on the types of the sample assembly, and on types of the framework that are built here.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::serializer::number_handling::{NAMED_FLOATS, WRITE_AS_STRING};
use super::*;
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Attributes, Ty, World};
use crate::discovery::versions::{Dependencies, Versions};
use crate::metadata::ecma::{Primitive, Value};
use crate::metadata::symbols::{Assembly, Folder};
use crate::metadata::{Result, Source};

/// The libraries that the sample is taken to run with. As a folder, this holds only the `deps.json` that names them.
#[derive(Clone, Copy)]
struct Libraries {
    ai: &'static str,
    json: &'static str,
}

const CURRENT: Libraries = Libraries {
    ai: "10.11.0",
    json: "10.0.0",
};
const OLD_AI: Libraries = Libraries {
    ai: "9.6.0",
    ..CURRENT
};
const DOTNET_11: Libraries = Libraries {
    json: "11.0.0",
    ..CURRENT
};

impl Folder for Libraries {
    fn open(&self, name: &str) -> Option<Result<Source>> {
        if name != "Bookshelf.deps.json" {
            return None;
        }
        let dependencies = json!({"libraries": {
            "ModelContextProtocol.Core/2.4.0": {},
            format!("Microsoft.Extensions.AI.Abstractions/{}", self.ai): {},
            format!("System.Text.Json/{}", self.json): {},
        }});
        Some(Ok(Source::from_bytes(dependencies.to_string().into())))
    }
}

/// A parameter named `p`, and the conditions under which its schema is exported.
struct Case {
    ty: Ty,
    libraries: Libraries,
    serializer: Serializer,
    description: Option<&'static str>,
    default: Option<Value>,
    is_nullable: bool,
    direction: Direction,
}

impl Case {
    /// A plain parameter of this type, under the SDK's own options and the current libraries.
    fn of(ty: Ty) -> Self {
        Self {
            ty,
            libraries: CURRENT,
            serializer: Serializer::standard(true),
            description: None,
            default: None,
            is_nullable: false,
            direction: Direction::Listed,
        }
    }

    fn export(&self) -> (Json, SchemaNotes) {
        let bytes = std::fs::read(kit::repo("fixtures/sample/Bookshelf.dll")).unwrap();
        let assembly = Assembly::open(Source::from_bytes(bytes), Arc::new(self.libraries));
        let world = World::new(&assembly.unwrap().unwrap());
        let versions = Versions::of(&world, &Dependencies::of(&world.root)).unwrap();
        let request = SchemaRequest {
            ty: &self.ty,
            serializer: &Rc::new(self.serializer.clone()),
            position: "/properties/p".to_owned(),
            description: self.description.map(str::to_owned),
            attributes: &Attributes::default(),
            default: self.default.as_ref(),
            is_nullable: self.is_nullable,
            direction: self.direction,
        };
        let mut notes = SchemaNotes::default();
        let schema = export(&Schemas::new(&world, &versions), &request, &mut notes);
        (schema, notes)
    }

    /// Asserts the schema, with the order of its keywords, and that nothing is in doubt or throws.
    #[track_caller]
    fn assert_gives(&self, expected: Json) {
        let (schema, notes) = self.export();
        assert_eq!(schema.to_string(), expected.to_string());
        assert_eq!(notes.doubts, []);
        assert_eq!(notes.throws, [""; 0]);
    }
}

/// A type of the sample assembly.
fn sample(name: &str) -> Ty {
    Ty::parse(&format!("Bookshelf.{name}"), &"Bookshelf".into())
}

/// A type of the framework, by its name below `System`.
fn system(name: &str, arguments: &[Ty]) -> Ty {
    Ty::known(&format!("System.{name}"), arguments.to_vec())
}

fn int() -> Ty {
    Ty::primitive(Primitive::Int32)
}

fn string() -> Ty {
    Ty::primitive(Primitive::String)
}

fn array(element: Ty) -> Ty {
    Ty::known(Ty::VECTOR, vec![element])
}

fn nullable(inner: Ty) -> Ty {
    system("Nullable`1", &[inner])
}

fn genre_schema() -> Json {
    json!({"type": "string", "enum": ["Any", "Fiction", "History", "Science"]})
}

fn book_schema() -> Json {
    json!({
        "type": "object",
        "properties": {
            "isbn": {"type": "string"},
            "title": {"type": "string"},
            "genre": genre_schema(),
        },
        "required": ["isbn", "title", "genre"],
    })
}

fn doubt(pointer: &str, reason: &str) -> SchemaDoubt {
    SchemaDoubt {
        pointer: pointer.to_owned(),
        reason: reason.to_owned(),
    }
}

#[test]
fn a_record_requires_the_parameters_of_its_constructor() {
    Case::of(sample("Book")).assert_gives(book_schema());
}

#[test]
fn a_class_holds_the_schemas_of_its_collections() {
    Case::of(sample("Shelf")).assert_gives(json!({
        "type": "object",
        "properties": {
            "books": {"type": ["array", "null"], "items": book_schema()},
            "dueDates": {
                "type": ["object", "null"],
                "additionalProperties": {"type": "string", "format": "date"},
            },
        },
    }));
}

#[test]
fn a_description_comes_from_the_parameter_or_else_from_the_type() {
    let mut case = Case::of(sample("CatalogTools"));
    case.assert_gives(json!({"description": "Finds books on the shelf.", "type": "object"}));
    case.description = Some("The catalog.");
    case.assert_gives(json!({"description": "The catalog.", "type": "object"}));
    case.direction = Direction::Written;
    case.assert_gives(json!({"type": "object"}));
}

#[test]
fn an_enum_and_its_default_are_written_by_name() {
    let mut case = Case::of(nullable(sample("Genre")));
    case.default = Some(Value::Integer(2));
    case.assert_gives(json!({
        "type": ["string", "null"],
        "enum": ["Any", "Fiction", "History", "Science", null],
        "default": "History",
    }));
}

#[test]
fn options_without_a_converter_make_an_enum_a_number() {
    let mut case = Case::of(sample("Genre"));
    case.serializer.enums.clear();
    case.serializer.is_custom = true;
    case.default = Some(Value::Integer(2));
    case.assert_gives(json!({"type": "integer", "default": 2}));
    let (_, notes) = case.export();
    assert_eq!(notes.numeric_enums, ["Genre"]);
}

#[test]
fn options_rename_properties_and_members_and_close_objects() {
    let mut case = Case::of(system("Tuple`1", &[system("IO.SearchOption", &[])]));
    case.serializer.naming = Some(Policy::SnakeCaseUpper);
    case.serializer.enums = vec![(None, EnumStyle::Names(Some(Policy::KebabCaseLower)))];
    case.serializer.refuses_unmapped = true;
    case.assert_gives(json!({
        "type": "object",
        "properties": {
            "ITEM1": {"type": "string", "enum": ["top-directory-only", "all-directories"]},
        },
        "required": ["ITEM1"],
        "additionalProperties": false,
    }));
}

#[test]
fn a_type_that_comes_again_is_a_reference() {
    let books = array(sample("Book"));
    let pair = system("Tuple`2", &[books.clone(), books]);
    Case::of(pair).assert_gives(json!({
        "type": "object",
        "properties": {
            "item1": {"type": ["array", "null"], "items": book_schema()},
            "item2": {
                "type": ["array", "null"],
                "items": {"$ref": "#/properties/p/properties/item1/items"},
            },
        },
        "required": ["item1", "item2"],
    }));
}

#[test]
fn the_frameworks_types_are_known_by_name() {
    let map = system(
        "Collections.Generic.IReadOnlyDictionary`2",
        &[string(), int()],
    );
    Case::of(map)
        .assert_gives(json!({"type": "object", "additionalProperties": {"type": "integer"}}));
    Case::of(system("Text.Json.JsonElement", &[])).assert_gives(json!(true));
    Case::of(system("Text.Json.Nodes.JsonArray", &[])).assert_gives(json!({"type": "array"}));
    Case::of(system("Func`1", &[int()]))
        .assert_gives(json!({"$comment": "Unsupported .NET type", "not": true}));
}

#[test]
fn a_nullable_parameter_makes_the_references_below_it_nullable() {
    let mut case = Case::of(array(string()));
    case.is_nullable = true;
    case.assert_gives(json!({"type": ["array", "null"], "items": {"type": ["string", "null"]}}));
    case.ty = array(int());
    case.assert_gives(json!({"type": ["array", "null"], "items": {"type": "integer"}}));
    case.libraries = OLD_AI;
    case.assert_gives(json!({"type": "array", "items": {"type": "integer"}}));
}

#[test]
fn an_old_ai_library_adds_no_items_and_drops_formats() {
    let mut anything = Case::of(array(Ty::primitive(Primitive::Object)));
    anything.assert_gives(json!({"type": "array", "items": {}}));
    anything.libraries = OLD_AI;
    anything.assert_gives(json!({"type": "array"}));

    let mut guid = Case::of(system("Guid", &[]));
    guid.assert_gives(json!({"type": "string", "format": "uuid"}));
    guid.libraries = OLD_AI;
    guid.assert_gives(json!({"type": "string"}));
}

#[test]
fn dotnet_11_names_the_encoding_of_bytes() {
    let mut case = Case::of(array(Ty::primitive(Primitive::Byte)));
    case.assert_gives(json!({"type": "string"}));
    case.libraries = DOTNET_11;
    case.assert_gives(json!({"type": "string", "contentEncoding": "base64"}));
}

#[test]
fn dotnet_11_lets_a_float_that_may_be_a_name_be_null() {
    let mut case = Case::of(nullable(Ty::primitive(Primitive::Double)));
    case.serializer.number_handling = NAMED_FLOATS;
    case.libraries = DOTNET_11;
    case.assert_gives(json!({"anyOf": [
        {"type": ["number", "null"]},
        {"enum": ["NaN", "Infinity", "-Infinity"]},
    ]}));
}

#[test]
fn numbers_as_strings_show_only_in_what_is_written() {
    let mut case = Case::of(int());
    case.serializer.number_handling = WRITE_AS_STRING;
    case.assert_gives(json!({"type": "integer"}));
    case.direction = Direction::Written;
    case.assert_gives(json!({"type": "string"}));
}

#[test]
fn the_default_of_a_struct_is_its_zero() {
    let tuple = system("ValueTuple`2", &[]).instantiate(vec![int(), string()], true);
    let mut case = Case::of(tuple);
    case.default = Some(Value::Null);
    case.assert_gives(json!({"type": "object", "default": {}}));
    case.serializer.includes_fields = true;
    case.assert_gives(json!({
        "type": "object",
        "properties": {"item1": {"type": "integer"}, "item2": {"type": ["string", "null"]}},
        "default": {"item1": 0},
    }));
}

#[test]
fn a_default_that_json_cannot_hold_throws() {
    let mut case = Case::of(Ty::primitive(Primitive::Double));
    case.default = Some(Value::Double(f64::NAN));
    let (schema, notes) = case.export();
    assert_eq!(schema, json!({"type": "number", "default": null}));
    assert_eq!(
        notes.throws,
        ["a default of double cannot be written as JSON"]
    );
}

#[test]
fn a_converter_allows_any_value_and_puts_the_default_in_doubt() {
    let mut case = Case::of(sample("Genre"));
    case.serializer.converted.push(sample("Genre"));
    case.default = Some(Value::Integer(1));
    let (schema, notes) = case.export();
    assert_eq!(schema, json!({"default": "Fiction"}));
    let reason = "a custom converter writes the default of Genre";
    assert_eq!(notes.doubts, [doubt("/properties/p/default", reason)]);
}

#[test]
fn a_missing_assembly_leaves_a_doubt_at_its_type() {
    let order = Ty::parse("Shop.Order", &"Shop".into());
    let (schema, notes) = Case::of(array(order)).export();
    assert_eq!(
        schema,
        json!({"type": "array", "items": {"type": "object"}})
    );
    let reason = "the members of Order are not known, since Shop.dll is not beside the program";
    assert_eq!(notes.doubts, [doubt("/properties/p/items", reason)]);
}

#[test]
fn a_schema_that_is_too_deep_is_cut_short_and_throws() {
    let nested = |levels: usize| (0..levels).fold(int(), |inner, _| array(inner));
    let (schema, notes) = Case::of(nested(64)).export();
    assert_eq!(
        schema.pointer(&"/items".repeat(64)),
        Some(&json!({"type": "integer"}))
    );
    assert_eq!(notes.throws, [""; 0]);

    let (schema, notes) = Case::of(nested(65)).export();
    assert_eq!(schema.pointer(&"/items".repeat(65)), Some(&json!({})));
    let fault = format!(
        "the schema of {} is deeper than 64 levels",
        nested(65).csharp()
    );
    let reason = format!("{fault}, so it is cut short here");
    assert_eq!(notes.doubts, [doubt("/properties/p", &reason)]);
    assert_eq!(notes.throws, [fault]);
}
