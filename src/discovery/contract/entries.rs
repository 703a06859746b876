//! Which methods are on a server's lists, and how sure that is.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::edits::field_of;
use crate::discovery::declaration::{mark, marked_methods};
use crate::discovery::flow::{
    Cause, Definition, Gap, Graph, Listed, Openness, Property, Scope, Served, Services, Setting,
    Startup,
};
use crate::discovery::model::{Doubt, Field, Kind, List};
use crate::discovery::reflection::{Class, Method, World};
use crate::discovery::schema::Serializer;

/// An item that a server may list.
pub struct Entry {
    pub definition: Rc<Definition>,
    /// What start-up code has set on it afterwards.
    pub edits: BTreeMap<Property, Setting>,
    /// The item whose input schema it has been given.
    pub input_from: Option<Rc<Definition>>,
    pub is_wrapped: bool,
    /// Why it may not be listed, or not like this.
    pub doubt: Option<(Field, String)>,
}

impl Entry {
    pub fn new(definition: Rc<Definition>) -> Self {
        Self {
            definition,
            edits: BTreeMap::new(),
            input_from: None,
            is_wrapped: false,
            doubt: None,
        }
    }

    fn of(listed: &Listed) -> Self {
        let escape = listed
            .escape
            .as_ref()
            .map(|gap| (Field::Everything, explain(gap)));
        Self {
            edits: listed.edits.clone(),
            input_from: listed.input_from.clone(),
            is_wrapped: listed.is_wrapped,
            doubt: escape
                .or_else(|| (!listed.is_certain).then(|| (Field::Listed, why_conditional(listed)))),
            ..Self::new(listed.definition.clone())
        }
    }

    pub fn method(&self) -> &Method {
        &self.definition.method
    }
}

pub fn why_conditional(listed: &Listed) -> String {
    format!(
        "{} registers it only under a condition",
        listed.site.method.written_name()
    )
}

/// Each class of the program that declares marked methods, with those.
pub fn marked_classes(graph: &Graph, kind: Kind) -> impl Iterator<Item = (Class, Vec<Method>)> {
    graph
        .modules
        .iter()
        .flat_map(|module| module.classes())
        .filter_map(move |class| {
            let methods: Vec<_> = class
                .methods()
                .filter(|method| method.attributes().has(mark(kind)))
                .collect();
            (!methods.is_empty()).then_some((class, methods))
        })
}

/// All the marked methods of an assembly that has no start-up code.
pub fn of_library(world: &World, graph: &Graph, standard: &Rc<Serializer>) -> Vec<Entry> {
    let services = Rc::new(Services {
        openness: Some(Openness::NoStartup),
        ..Services::unknown()
    });
    let mut entries = Vec::new();
    for kind in Kind::ALL {
        let classes = marked_classes(graph, kind)
            .filter(|(class, _)| Rc::ptr_eq(&class.module, &world.root) && !class.is_open());
        for method in classes.flat_map(|(class, _)| marked_methods(&class, kind)) {
            let definition = Definition {
                services: Some(services.clone()),
                ..Definition::plain(kind, method, standard.clone())
            };
            entries.push(Entry::new(Rc::new(definition)));
        }
    }
    entries
}

/// Gives the entries in the order of their registration, and the doubts that are about no single one.
pub fn of_server(
    graph: &Graph,
    startup: &Startup,
    server: &Served,
    standard: &Rc<Serializer>,
) -> (Vec<Entry>, Vec<Doubt>) {
    let mut entries: Vec<Entry> = server.items.iter().map(Entry::of).collect();
    let mut doubts = Vec::new();
    let gaps = || server.gaps.iter().chain(&startup.gaps);
    // An item that is in unknown hands may get any name.
    for gap in server.items.iter().filter_map(|item| item.escape.as_ref()) {
        let Scope::Items(kind) = gap.scope else {
            continue;
        };
        doubts.extend(
            List::of(kind)
                .iter()
                .map(|list| Doubt::about_list(*list, Field::Listed, explain(gap))),
        );
    }
    for gap in gaps() {
        let reason = explain(gap);
        let (kind, fields) = match gap.scope {
            Scope::Everything => (None, vec![Field::Everything]),
            Scope::Instructions => (None, vec![Field::Instructions]),
            Scope::Protocol | Scope::Identity => (None, Vec::new()),
            Scope::Membership(kind) => (Some(kind), vec![Field::Listed]),
            Scope::Items(kind) => (Some(kind), vec![Field::Everything]),
            Scope::Property(kind, property) => (Some(kind), vec![field_of(property)]),
        };
        for field in fields {
            match kind {
                Some(kind) => doubts.extend(
                    List::of(kind)
                        .iter()
                        .map(|list| Doubt::about_list(*list, field.clone(), &reason)),
                ),
                None => doubts.push(Doubt::about_server(field, &reason)),
            }
        }
        for each in Kind::ALL
            .into_iter()
            .filter(|each| kind.is_none_or(|kind| kind == *each))
        {
            // Beside a handler, marked methods are as likely to be left over.
            let has_handler = gaps().any(|other| {
                other.scope == Scope::Membership(each) && other.cause == Cause::Handler
            });
            if !has_handler {
                guess(&mut entries, graph, startup, server, gap, each, standard);
            }
        }
    }
    (entries, doubts)
}

/// Adds the methods that a gap most likely stands for.
fn guess(
    entries: &mut Vec<Entry>,
    graph: &Graph,
    startup: &Startup,
    server: &Served,
    gap: &Gap,
    kind: Kind,
    standard: &Rc<Serializer>,
) {
    let (serializer, field) = match &gap.cause {
        Cause::UnknownClasses(serializer) => (serializer, Field::Listed),
        Cause::UnknownItems | Cause::OwnClass | Cause::TooLong | Cause::NeverStarted => {
            (standard, Field::Everything)
        }
        _ => return,
    };
    let services = server
        .services
        .clone()
        .unwrap_or_else(|| Rc::new(Services::unknown()));
    let marked = marked_classes(graph, kind)
        .flat_map(|(_, methods)| methods)
        .map(|method| {
            Rc::new(Definition {
                services: Some(services.clone()),
                ..Definition::plain(kind, method, serializer.clone())
            })
        });
    let created = startup
        .created
        .iter()
        .filter(|definition| definition.kind == kind && field == Field::Everything);
    let of_kind = entries.iter().filter(|entry| entry.definition.kind == kind);
    let mut known: HashSet<_> = of_kind.map(|entry| entry.method().identity()).collect();
    let guesses = created
        .cloned()
        .chain(marked)
        .filter(|definition| known.insert(definition.method.identity()));
    entries.extend(guesses.map(|definition| Entry {
        doubt: Some((field.clone(), explain(gap))),
        ..Entry::new(definition)
    }));
}

pub fn explain(gap: &Gap) -> String {
    let method = gap.site.method.written_name();
    let items = match gap.scope {
        Scope::Membership(kind) | Scope::Items(kind) | Scope::Property(kind, _) => {
            format!("{}s", kind.name().to_lowercase())
        }
        _ => "settings".to_owned(),
    };
    match &gap.cause {
        Cause::Handler => format!("{items} are built in code, by a list handler that {method} sets"),
        Cause::Filter => format!("{method} adds a filter that can change the list"),
        Cause::MessageFilter => format!("{method} adds a message filter that can rewrite any reply"),
        Cause::UnknownClasses(_) => {
            format!("{method} registers the {items} of classes that are only known when it runs")
        }
        Cause::UnknownItems => format!("{items} are built in code: {method} registers what is only known when it runs"),
        Cause::OwnClass => format!("{items} are built in code: {method} registers objects of the program's own class"),
        Cause::MissingClass(ty) => {
            format!("{} is registered, but {}.dll is not beside the program", ty.csharp(), ty.home())
        }
        Cause::Escape(name) => format!("{method} gives part of the server to {name}, which is not followed"),
        Cause::UnknownTarget => format!("{method} changes the {items} of a server, in a way that cannot be followed"),
        Cause::Order => {
            "what start-up code does depends on the order of a collection, or on how many services the framework has"
                .to_owned()
        }
        Cause::ChangedQuery => format!("{method} changes what a LINQ query reads while it walks that query"),
        Cause::NeverStarted => "no path through the start-up code is seen to start a server".to_owned(),
        Cause::TooLong => "the start-up code is too long or too deep to follow to its end".to_owned(),
    }
}
