//! Which methods are on a server's lists, and how sure that is.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;

use super::gaps::{explain, kind_of};
use crate::discovery::declaration::{
    Definition, Openness, Property, Services, Setting, mark, marked_methods,
};
use crate::discovery::flow::{Cause, Gap, Graph, Listed, Scope, Served, Startup};
use crate::discovery::model::{Field, Kind};
use crate::discovery::reflection::{Class, Method, World};
use crate::discovery::schema::Serializer;

/// An item that a server may list, before it is described.
pub struct ListEntry {
    pub definition: Rc<Definition>,
    /// What start-up code has set on the item after the SDK made it.
    pub edits: BTreeMap<Property, Setting>,
    /// The item whose input schema start-up code has copied into this item.
    pub input_from: Option<Rc<Definition>>,
    /// Whether an object of the program's own class stands between the item and the server.
    pub is_wrapped: bool,
    /// What is in doubt and why, if the item may be missing or may be listed otherwise.
    pub doubt: Option<(Field, String)>,
}

impl ListEntry {
    /// An entry that is surely listed, just as the SDK makes it.
    pub fn new(definition: Rc<Definition>) -> Self {
        Self {
            definition,
            edits: BTreeMap::new(),
            input_from: None,
            is_wrapped: false,
            doubt: None,
        }
    }

    /// The entry of an item that start-up code is seen to register.
    fn of(listed: &Listed) -> Self {
        let doubt = if let Some(gap) = &listed.escape {
            Some((Field::Everything, explain(gap)))
        } else if !listed.is_certain {
            Some((Field::Listed, why_conditional(listed)))
        } else {
            None
        };
        Self {
            definition: listed.definition.clone(),
            edits: listed.edits.clone(),
            input_from: listed.input_from.clone(),
            is_wrapped: listed.is_wrapped,
            doubt,
        }
    }

    pub fn method(&self) -> &Method {
        &self.definition.method
    }
}

/// The reason of the doubt about an item that is registered on some paths only.
pub fn why_conditional(listed: &Listed) -> String {
    let method = listed.site.method.written_name();
    format!("{method} registers it only under a condition")
}

/// Each class of the program that declares methods with this kind's mark, together with those methods.
pub fn marked_classes(graph: &Graph, kind: Kind) -> impl Iterator<Item = (Class, Vec<Method>)> {
    let classes = graph.modules.iter().flat_map(|module| module.classes());
    classes.filter_map(move |class| {
        let methods: Vec<_> = class
            .methods()
            .filter(|method| method.attributes().has(mark(kind)))
            .collect();
        (!methods.is_empty()).then_some((class, methods))
    })
}

/// The definition of a marked method that is registered with these options, beside a container with these services.
fn plain_definition(
    kind: Kind,
    method: Method,
    serializer: &Rc<Serializer>,
    services: &Rc<Services>,
) -> Rc<Definition> {
    Rc::new(Definition {
        services: Some(services.clone()),
        ..Definition::plain(kind, method, serializer.clone())
    })
}

/// An entry for each marked method of an assembly that has no start-up code. `standard` is the SDK's own options.
pub fn of_library(world: &World, graph: &Graph, standard: &Rc<Serializer>) -> Vec<ListEntry> {
    let services = Rc::new(Services {
        openness: Some(Openness::NoStartup),
        ..Services::unknown()
    });
    let mut entries = Vec::new();
    for kind in Kind::ALL {
        for (class, _) in marked_classes(graph, kind) {
            if !Rc::ptr_eq(&class.module, &world.root) || class.is_open() {
                continue;
            }
            for method in marked_methods(&class, kind) {
                let definition = plain_definition(kind, method, standard, &services);
                entries.push(ListEntry::new(definition));
            }
        }
    }
    entries
}

/// A server's entries: its items in the order of their registration, and then the guesses for its gaps.
/// `standard` is the SDK's own serializer options.
pub fn of_server(
    graph: &Graph,
    startup: &Startup,
    server: &Served,
    standard: &Rc<Serializer>,
) -> Vec<ListEntry> {
    let mut entries: Vec<_> = server.items.iter().map(ListEntry::of).collect();
    let gaps = || server.gaps.iter().chain(&startup.gaps);
    let has_handler = |kind: Kind| {
        gaps().any(|gap| gap.scope == Scope::Membership(kind) && gap.cause == Cause::Handler)
    };
    let guesser = Guesser {
        graph,
        startup,
        server,
        standard,
    };
    for gap in gaps() {
        for kind in Kind::ALL {
            // Beside a handler, marked methods are as likely to be left over as to be listed.
            if kind_of(gap).is_none_or(|own| own == kind) && !has_handler(kind) {
                guesser.add_guesses(&mut entries, gap, kind);
            }
        }
    }
    entries
}

/// Guesses what a server registers where its start-up code cannot be followed.
struct Guesser<'a> {
    graph: &'a Graph,
    startup: &'a Startup,
    server: &'a Served,
    standard: &'a Rc<Serializer>,
}

impl Guesser<'_> {
    /// Adds the methods of one kind that a gap most likely stands for, unless they have entries already.
    fn add_guesses(&self, entries: &mut Vec<ListEntry>, gap: &Gap, kind: Kind) {
        let (field, candidates) = match &gap.cause {
            Cause::UnknownClasses(serializer) => (Field::Listed, self.marked(kind, serializer)),
            Cause::UnknownItems | Cause::OwnClass | Cause::TooLong | Cause::NeverStarted => {
                let created = self.startup.created.iter();
                let mut candidates: Vec<_> =
                    created.filter(|each| each.kind == kind).cloned().collect();
                candidates.extend(self.marked(kind, self.standard));
                (Field::Everything, candidates)
            }
            _ => return,
        };
        let mut known_methods: HashSet<_> = entries
            .iter()
            .filter(|entry| entry.definition.kind == kind)
            .map(|entry| entry.method().identity())
            .collect();
        for definition in candidates {
            let is_new = known_methods.insert(definition.method.identity());
            if is_new {
                entries.push(ListEntry {
                    doubt: Some((field.clone(), explain(gap))),
                    ..ListEntry::new(definition)
                });
            }
        }
    }

    /// Every marked method of one kind, as it would be if it were registered with these serializer options.
    fn marked(&self, kind: Kind, serializer: &Rc<Serializer>) -> Vec<Rc<Definition>> {
        let services = match &self.server.services {
            Some(services) => services.clone(),
            None => Rc::new(Services::unknown()),
        };
        marked_classes(self.graph, kind)
            .flat_map(|(_, methods)| methods)
            .map(|method| plain_definition(kind, method, serializer, &services))
            .collect()
    }
}
