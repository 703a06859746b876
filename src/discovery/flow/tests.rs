//! Runs the sample's start-up code, and holds what the tests of this folder share.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::domain::Value;
use super::interpreter::{Machine, field_key};
use super::{Conditions, Graph, Note, Startup};
use crate::discovery::model::{Kind, Transport};
use crate::discovery::naming::Naming;
use crate::discovery::reflection::{Class, FieldReference, Method, Ty, World};
use crate::discovery::schema::Serializer;
use crate::discovery::versions::Dependencies;
use crate::metadata::ecma::{Table, Token};
use crate::metadata::symbols::{Assembly, Folder};
use crate::metadata::{Result, Source};

struct EmptyFolder;

impl Folder for EmptyFolder {
    fn open(&self, _name: &str) -> Option<Result<Source>> {
        None
    }
}

/// The checked-in build of `fixtures/Bookshelf`, with none of its libraries beside it.
pub(super) struct Sample {
    world: Rc<World>,
    graph: Graph,
    conditions: Conditions<'static>,
}

impl Sample {
    pub fn open() -> Self {
        let bytes = include_bytes!("../../../fixtures/sample/Bookshelf.dll");
        let assembly = Assembly::open(Source::from_bytes(bytes.to_vec()), Arc::new(EmptyFolder));
        let world = World::new(&assembly.unwrap().unwrap());
        Self {
            graph: Graph::new(&world, &Dependencies::default()),
            conditions: Conditions {
                scenario: None,
                serializer: Rc::new(Serializer::default()),
                naming: Naming::SnakeCase,
                is_stateless_by_default: false,
                models_logging: false,
            },
            world,
        }
    }

    /// An interpreter that has run nothing yet.
    pub fn machine(&self) -> Machine<'_> {
        Machine::new(&self.world, &self.graph, &self.conditions)
    }

    pub fn class(&self, name: &str) -> Class {
        let mut classes = self.world.root.classes();
        classes
            .find(|class| class.ty.simple_name() == name)
            .unwrap()
    }

    pub fn method(&self, class: &str, name: &str) -> Method {
        self.class(class).methods_named(name).next().unwrap()
    }

    fn startup(&self) -> Startup {
        Startup::read(&self.world, &self.graph, &self.conditions)
    }
}

/// A value as a short text. `?` is unknown, `#1` is an object, and `|` stands between alternatives.
pub(super) fn show(value: &Value) -> String {
    match value {
        Value::Unknown => "?".to_owned(),
        Value::Null => "null".to_owned(),
        Value::Int(number) => number.to_string(),
        Value::Long(number) => format!("{number}L"),
        Value::Double(bits) => format!("{:?}", f64::from_bits(*bits)),
        Value::Text(text) => format!("'{text}'"),
        Value::Object(id) => format!("#{}", id.0),
        Value::Struct(fields) => {
            let fields: Vec<String> = fields
                .iter()
                .map(|(name, value)| format!("{name}: {}", show(value)))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
        Value::OneOf(all) => all.iter().map(show).collect::<Vec<_>>().join("|"),
        _ => panic!("no test expects such a value"),
    }
}

#[test]
fn the_sample_starts_one_stdio_server_with_no_gaps() {
    let startup = Sample::open().startup();
    assert_eq!(startup.servers.len(), 1);
    assert_eq!(startup.all_gaps().count(), 0);
    assert!(startup.servers[0].transports == BTreeSet::from([Transport::Stdio]));
}

#[test]
fn the_sample_lists_its_items_by_kind_and_then_as_registered() {
    let startup = Sample::open().startup();
    let items = &startup.servers[0].items;
    let names: Vec<String> = items
        .iter()
        .map(|item| {
            let definition = &item.definition;
            format!("{} {}", definition.kind.name(), definition.method.name())
        })
        .collect();
    assert_eq!(
        names,
        [
            "Tool SearchBooksAsync",
            "Tool Find",
            "Tool LendBook",
            "Tool ReturnBook",
            "Resource Title",
            "Resource OpenLoans",
            "Prompt RecommendBook"
        ]
    );
    assert!(items.iter().all(|item| item.is_certain));
}

#[test]
fn the_container_of_the_sample_holds_its_singleton() {
    let sample = Sample::open();
    let startup = sample.startup();
    let services = startup.servers[0].services.as_ref().unwrap();
    assert!(
        services
            .registered
            .contains(&(sample.class("Shelf").ty, true))
    );
    assert!(services.is_hosted);
    assert!(services.openness.is_none());
}

#[test]
fn what_the_sample_does_before_it_starts_is_certain() {
    let sample = Sample::open();
    let startup = sample.startup();
    let loans = Note::Class(Kind::Tool, sample.class("LoanTools").ty);
    for note in [Note::Stdio, loans] {
        let event = startup.events.iter().find(|event| event.note == note);
        assert!(event.unwrap().is_certain_over_stdio);
    }
    assert!(startup.site_of(&Note::Instructions).is_none());
}

#[test]
fn a_hidden_field_has_another_key_than_the_one_that_hides_it() {
    let key_in = |class: &str| {
        field_key(&FieldReference {
            owner: Ty::new(class.into(), "Bookshelf".into(), Vec::new(), false),
            name: "count".into(),
            token: Token {
                table: Table::Field,
                row: 1,
            },
            is_read_only: false,
        })
    };
    assert_eq!(&*key_in("Shop.Base"), "count@Shop.Base");
    assert_eq!(&*key_in("Shop.Derived"), "count@Shop.Derived");
}
