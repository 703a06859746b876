//! What becomes of the classes behind a server's items, of which the SDK makes a new object for each call.
//!
//! This reads the containers that the start-up code has left, and runs only when facts are gathered.

mod callbacks;
mod construction;
mod container;
mod fields;
mod framework_calls;
mod keys;
mod operands;
mod registrations;
mod state;
mod usage;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::domain::{Descriptor, Entry, Implementation, Value};
use super::framework::only;
use super::graph::Graph;
use super::notes::Note;
use super::outcome::{Scope, Served};
use super::startup::Startup;
use crate::discovery::declaration::{mark, marked_methods};
use crate::discovery::model::{
    Culprit, FrameworkParameter, IgnoredRegistration, LostState, Part, ServiceKind, Transport,
    TypeRegistration, Unconstructible, Writer,
};
use crate::discovery::reflection::{Class, Method, Ty, World};
use construction::{Constructions, Failure};
use container::Container;
use fields::{FieldUses, THIS, written_name};
use registrations::{Registrations, is_hosted_service, lifecycle_methods};

/// The key of each listed item, by the identity of its method.
pub type ItemKeys = HashMap<(Rc<str>, u32), String>;

/// What goes wrong with the objects behind a program's items, and which code its stdio hosts run besides the items.
#[derive(Default)]
pub struct Activation {
    pub unconstructible: Vec<Unconstructible>,
    pub unsupplied: BTreeMap<FrameworkParameter, ServiceKind>,
    pub lost_state: Vec<LostState>,
    pub ignored_registrations: Vec<IgnoredRegistration>,
    /// The constructors, the hosted services' methods and the callbacks.
    pub run_over_stdio: Vec<HostedCode>,
}

/// A method that a host or its container runs.
pub struct HostedCode {
    pub writer: Writer,
    pub method: Method,
}

/// A class of which the SDK makes an object for each call, with its listed instance methods and their keys.
struct ItemClass<'a> {
    class: Class,
    by_type: TypeRegistration,
    items: Vec<(&'a str, Method)>,
}

impl ItemClass<'_> {
    fn keys(&self) -> Vec<String> {
        self.items
            .iter()
            .map(|(key, _)| (*key).to_owned())
            .collect()
    }
}

impl Activation {
    pub fn read(world: &World, graph: &Graph, startup: &Startup, keys: &ItemKeys) -> Self {
        let mut all = Self::default();
        if startup
            .gaps
            .iter()
            .any(|gap| gap.scope == Scope::Everything)
        {
            return all;
        }
        let mut uses = FieldUses::new(world, graph);
        let mut origins = HashSet::default();
        for host in startup
            .hosts
            .iter()
            .filter(|host| origins.insert(host.origin))
        {
            // A fault counts only if the host has it in each state that it may start in.
            let states = startup
                .hosts
                .iter()
                .filter(|each| each.origin == host.origin);
            let readings = states.map(|state| match Container::new(world, graph, startup, state) {
                Some(container) => Self::of_container(&container, graph, startup, keys, &mut uses),
                None => Self::default(),
            });
            if let Some(common) = readings.reduce(Self::intersect) {
                all.add(common);
            }
        }
        all
    }

    fn intersect(mut self, other: Self) -> Self {
        let subjects: HashSet<_> = other
            .unconstructible
            .iter()
            .map(|each| &each.subject)
            .collect();
        self.unconstructible
            .retain(|each| subjects.contains(&each.subject));
        self.unsupplied
            .retain(|key, _| other.unsupplied.contains_key(key));
        let classes: HashSet<_> = other
            .ignored_registrations
            .iter()
            .map(|each| &each.class)
            .collect();
        self.ignored_registrations
            .retain(|each| classes.contains(&each.class));
        self
    }

    /// Adds what another host shows, unless it is known already.
    fn add(&mut self, other: Self) {
        extend_by(&mut self.unconstructible, other.unconstructible, |each| {
            (each.subject.clone(), each.items.clone())
        });
        self.unsupplied.extend(other.unsupplied);
        extend_by(&mut self.lost_state, other.lost_state, |each| {
            (each.writer.clone(), each.member.clone())
        });
        extend_by(
            &mut self.ignored_registrations,
            other.ignored_registrations,
            |each| each.items.clone(),
        );
        extend_by(&mut self.run_over_stdio, other.run_over_stdio, |each| {
            each.method.identity()
        });
    }

    fn of_container(
        container: &Container<'_>,
        graph: &Graph,
        startup: &Startup,
        keys: &ItemKeys,
        uses: &mut FieldUses<'_>,
    ) -> Self {
        let mut found = Self::default();
        let mut constructions = Constructions::new(container);
        let marked = marked_in(container, keys);
        let mut registered = HashMap::<Ty, Vec<&Descriptor>>::default();
        let mut consumers = HashMap::<Ty, Vec<Class>>::default();
        for (class, descriptor) in container.registered_classes() {
            for ty in class
                .methods_named(".ctor")
                .flat_map(|each| each.parameter_types())
            {
                consumers.entry(ty).or_default().push(class.clone());
            }
            registered.entry(class.ty).or_default().push(descriptor);
        }
        // A filter or a middleware can give a request other services than the host's.
        let has_other_services = container.may_be_other_container()
            || graph.mentions("set_RequestServices")
            || graph.mentions_on("MessageContext", "set_Services");

        for item_class in item_classes(container, startup, &marked) {
            let class = &item_class.class;
            let registrations = Registrations {
                container,
                class,
                descriptors: registered.get(&class.ty).map_or(&[], Vec::as_slice),
                consumers: &consumers,
            };
            match constructions
                .of_item_class(class)
                .filter(|_| !has_other_services)
            {
                Some(failure) => found.unconstructible.push(Unconstructible {
                    despite_object: Some(item_class.by_type).filter(|by_type| {
                        by_type.has_later_object || registrations.has_own_object()
                    }),
                    ..unconstructible(class.ty.csharp(), item_class.keys(), &failure)
                }),
                None => found.add_losses(&item_class, &registrations, &constructions, uses),
            }
        }
        for (key, method) in &marked {
            let parameters = method.parameters();
            for parameter in parameters.iter().filter(|_| !has_other_services) {
                if let Some(kind) = constructions.missing_from_framework(parameter) {
                    found
                        .unsupplied
                        .insert(((*key).to_owned(), parameter.name.clone()), kind);
                }
            }
            let failure = parameters
                .iter()
                .find_map(|each| constructions.of_item_parameter(method, each));
            if let Some(failure) = failure.filter(|_| !has_other_services) {
                let key = (*key).to_owned();
                found
                    .unconstructible
                    .push(unconstructible(key.clone(), vec![key], &failure));
            }
        }
        if container.may_use(Transport::Stdio) {
            found.add_hosted_code(container, constructions);
            found.add_callbacks(container, startup);
        }
        found
    }

    /// Adds the state and the registration that a class loses with each call.
    fn add_losses(
        &mut self,
        item_class: &ItemClass<'_>,
        registrations: &Registrations<'_>,
        constructions: &Constructions<'_>,
        uses: &mut FieldUses<'_>,
    ) {
        let class = &item_class.class;
        let items = item_class.items.iter();
        let effects: Vec<_> = items
            .map(|(key, method)| (*key, uses.of(class, method)))
            .collect();
        let is_singleton = registrations.has_singleton();
        for lasting in state::lasting_fields(uses, class, &effects, is_singleton) {
            let member = written_name(&lasting.field);
            let mut lineage = class.lineage();
            let owner = lineage.find(|each| each.ty.name() == lasting.field.owner.name());
            let part = if member == THIS {
                Part::Name
            } else if lasting.field.name.ends_with(">P") {
                // The compiler keeps a parameter of a primary constructor in such a field.
                Part::Parameter(member.clone())
            } else {
                Part::Member(member.clone())
            };
            self.lost_state.push(LostState {
                class: class.ty.csharp(),
                member,
                is_lock: lasting.is_lock,
                writer: lasting.writer.to_owned(),
                reader: lasting.reader.map(str::to_owned),
                is_registered_as_singleton: is_singleton,
                culprit: Culprit {
                    location: owner.as_ref().unwrap_or(class).place(),
                    part,
                },
            });
        }
        if let Some((site, loss)) = registrations.loss(constructions, uses, &effects) {
            self.ignored_registrations.push(IgnoredRegistration {
                class: class.ty.csharp(),
                items: item_class.keys(),
                loss,
                by_type: item_class.by_type,
                call: site.call(),
            });
        }
    }

    /// Adds the hosted services' methods, and the constructors that run for those and for the items.
    fn add_hosted_code(&mut self, container: &Container<'_>, mut constructions: Constructions<'_>) {
        // Where stdio is chosen under a condition, a service under a condition may be meant for the other paths.
        let is_always_stdio = container.surely_uses(Transport::Stdio);
        let mut hosted = HashSet::default();
        for (position, entry) in container.entries().iter().enumerate() {
            let descriptors = entry.descriptors().filter(|each| is_hosted_service(each));
            for descriptor in descriptors.filter(|_| is_always_stdio || entry.is_certain()) {
                let Some(class) = container.class_given_by(descriptor) else {
                    continue;
                };
                let mut methods = lifecycle_methods(&class);
                match descriptor.implementation {
                    Implementation::Type(_) => {
                        drop(constructions.of_descriptor(position, descriptor, &class.ty))
                    }
                    Implementation::Factory(_) => {
                        methods.extend(only(class.methods_named(".ctor")))
                    }
                    _ => {}
                }
                self.run_over_stdio
                    .extend(methods.into_iter().map(|method| HostedCode {
                        writer: Writer::HostedService(class.ty.csharp()),
                        method,
                    }));
                hosted.insert(class.ty);
            }
        }
        for constructor in constructions.constructors {
            let class = constructor.class.clone();
            for method in class.methods_named(".cctor").chain([constructor]) {
                let writer = if hosted.contains(&class.ty) {
                    Writer::HostedService(class.ty.csharp())
                } else {
                    Writer::Constructor(class.ty.csharp())
                };
                self.run_over_stdio.push(HostedCode { writer, method });
            }
        }
    }

    /// Adds the server's hooks, and the lifetime callbacks in the methods that start it.
    fn add_callbacks(&mut self, container: &Container<'_>, startup: &Startup) {
        for method in callbacks::hooks(container) {
            self.run_over_stdio.push(HostedCode {
                writer: Writer::Hook,
                method,
            });
        }
        // Beside another transport, a callback may be meant for that transport alone.
        let is_only_stdio = |server: &Served| server.transports.iter().eq([&Transport::Stdio]);
        if !startup.servers.iter().all(is_only_stdio) {
            return;
        }
        let starters = startup
            .servers
            .iter()
            .filter(|server| server.origin == container.host.origin);
        for body in starters.filter_map(|server| container.body(&server.site.method)) {
            for method in callbacks::lifetime_callbacks(&body) {
                self.run_over_stdio.push(HostedCode {
                    writer: Writer::LifetimeCallback,
                    method,
                });
            }
        }
    }
}

/// Adds those of the new values whose keys are new.
fn extend_by<T, K: Eq + std::hash::Hash>(
    values: &mut Vec<T>,
    new: Vec<T>,
    key_of: impl Fn(&T) -> K,
) {
    let mut known: HashSet<K> = values.iter().map(&key_of).collect();
    values.extend(new.into_iter().filter(|each| known.insert(key_of(each))));
}

fn unconstructible(subject: String, items: Vec<String>, failure: &Failure) -> Unconstructible {
    Unconstructible {
        subject,
        items,
        chain: failure.chain(),
        obstacle: failure.obstacle(),
        culprit: failure.culprit(),
        despite_object: None,
    }
}

/// The listed methods that `WithTools` and its kin have put into a container, each with its key.
fn marked_in<'a>(container: &Container<'_>, keys: &'a ItemKeys) -> Vec<(&'a str, Method)> {
    let mut seen = HashSet::default();
    let mut marked = Vec::new();
    for descriptor in container.entries().iter().flat_map(Entry::descriptors) {
        if let Implementation::Marked { method, .. } = &descriptor.implementation
            && let Some(key) = keys.get(&method.identity())
            && seen.insert(method.identity())
        {
            marked.push((key.as_str(), Method::clone(method)));
        }
    }
    marked
}

/// The classes that are registered by their types first. A method that several of them inherit counts for the first.
fn item_classes<'a>(
    container: &Container<'_>,
    startup: &Startup,
    marked: &[(&'a str, Method)],
) -> Vec<ItemClass<'a>> {
    let mut unclaimed: HashMap<_, _> = marked
        .iter()
        .map(|(key, method)| (method.identity(), *key))
        .collect();
    for definition in &startup.created {
        unclaimed.remove(&definition.method.identity());
    }
    let notes = || startup.events.iter().map(|event| &event.note);
    let (mut targets, mut searches) = (HashMap::default(), HashSet::default());
    for (order, note) in notes().enumerate() {
        match note {
            Note::Target(kind, ty) => {
                targets.insert((*kind, ty), order);
            }
            Note::Search(kind, assembly, _) => {
                searches.insert((*kind, &**assembly));
            }
            _ => {}
        }
    }
    let repeated = surely_repeated(container);
    let mut classes: Vec<ItemClass<'_>> = Vec::new();
    let mut positions = HashMap::default();
    for (order, note) in notes().enumerate() {
        let Note::Class(kind, ty) = note else {
            continue;
        };
        let Some(class) = container.world.own_class(ty) else {
            continue;
        };
        let target = targets.get(&(*kind, ty));
        let by_type = TypeRegistration {
            kind: *kind,
            is_searched: searches.contains(&(*kind, ty.home()))
                && class
                    .inherited_attributes()
                    .has(&format!("{}Type", mark(*kind))),
            has_later_object: target.is_some_and(|target| *target > order),
        };
        for method in marked_methods(&class, *kind) {
            // Of two items with one name, the SDK keeps the first.
            let is_by_type = target.is_none()
                || (by_type.has_later_object && repeated.contains(&method.identity()));
            if let Some(key) = unclaimed.remove(&method.identity())
                && is_by_type
                && !method.is_static()
            {
                let position = *positions.entry(ty).or_insert_with(|| {
                    classes.push(ItemClass {
                        class: class.clone(),
                        by_type,
                        items: Vec::new(),
                    });
                    classes.len() - 1
                });
                classes[position].items.push((key, method));
            }
        }
    }
    classes
}

/// The identities of the methods that are surely registered, and then registered again.
fn surely_repeated(container: &Container<'_>) -> HashSet<(Rc<str>, u32)> {
    let mut is_first_certain = HashMap::default();
    let mut repeated = HashSet::default();
    for entry in container.entries() {
        if let Value::Descriptor(descriptor) = &entry.value
            && let Implementation::Marked { method, .. } = &descriptor.implementation
        {
            match is_first_certain.get(&method.identity()) {
                Some(true) => {
                    repeated.insert(method.identity());
                }
                Some(false) => {}
                None => {
                    is_first_certain.insert(method.identity(), entry.is_certain());
                }
            }
        }
    }
    repeated
}
