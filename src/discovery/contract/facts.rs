//! Gathers what `check` needs to know of the code, besides the contract.

use foldhash::HashSet;

use super::calls::CallSearch;
use super::described::DescribedItem;
use super::entries::{ListEntry, marked_classes};
use super::host_facts::HostFacts;
use super::item::Describer;
use crate::discovery::declaration::{Declaration, Definition, mark, marked_methods};
use crate::discovery::flow::{Cause, Conditions, Event, Gap, Graph, Note, Reaches, Scope, Startup};
use crate::discovery::model::{
    CallFacts, ClassForm, Creation, EmptyRegistration, Facts, Kind, Origin, SearchTarget,
    UnregisteredClass,
};
use crate::discovery::reflection::{Class, Method, Ty, World, is_platform};
use crate::discovery::versions::Dependencies;

/// Finds the facts about one program.
pub struct FactGatherer<'a> {
    world: &'a World,
    graph: &'a Graph,
    conditions: &'a Conditions<'a>,
    reaches: Reaches,
}

impl<'a> FactGatherer<'a> {
    pub fn new(
        world: &'a World,
        graph: &'a Graph,
        conditions: &'a Conditions<'a>,
        dependencies: &Dependencies,
    ) -> Self {
        Self {
            world,
            graph,
            conditions,
            reaches: Reaches::of_program(world, graph, dependencies),
        }
    }

    /// Adds to an item's origin what takes time to find: where its method is, and what the method can reach.
    pub fn complete_origin(&self, origin: Origin, definition: &Definition) -> Origin {
        let method = &definition.method;
        Origin {
            location: method.place(None),
            creation: creation_of(definition),
            reaches: self.reaches.of(method),
            ..origin
        }
    }

    /// What goes wrong when an item is called.
    pub fn call_facts(
        &self,
        describer: &Describer<'_>,
        entry: &ListEntry,
        described: &DescribedItem,
    ) -> CallFacts {
        let search = CallSearch {
            graph: self.graph,
            reaches: &self.reaches,
            describer,
            entry,
            described,
        };
        search.facts()
    }

    /// Adds the facts about the start-up code. `general` is what that code does under any scenario.
    pub fn add_startup_facts(&self, facts: &mut Facts, startup: &Startup, general: &Startup) {
        facts.has_startup = startup.is_found();
        if !startup.is_found() {
            return;
        }
        facts.stdio = startup.site_of(&Note::Stdio).map(|site| site.place());
        super::apps::add_facts(facts, self.graph);
        facts.has_authorization_filters = self.graph.mentions("AddAuthorizationFilters");
        facts.redirects_stdout = self.graph.mentions("SetOut");
        for kind in Kind::ALL {
            facts
                .unregistered
                .extend(self.unregistered_classes(general, kind));
        }
        for event in &startup.events {
            self.add_event(facts, event, startup, general);
        }
        let hosts = HostFacts {
            world: self.world,
            graph: self.graph,
            conditions: self.conditions,
            reaches: &self.reaches,
            startup,
        };
        hosts.add_to(facts);
    }

    /// Adds what one event of the start-up code tells.
    fn add_event(&self, facts: &mut Facts, event: &Event, startup: &Startup, general: &Startup) {
        let empty_registration =
            |kind: Kind, searched: String, target: SearchTarget| EmptyRegistration {
                kind,
                searched,
                target,
                call: event.site.call(),
            };
        match &event.note {
            Note::Write(site) if event.is_certain_over_stdio => {
                facts.early_writes.push(site.call());
            }
            Note::Route(pattern) => facts.routes.push(pattern.to_string()),
            Note::RouteGroup(prefix) => facts.route_groups.push(prefix.to_string()),
            Note::Instructions => facts.instructions = Some(event.site.place()),
            Note::Class(kind, ty) if self.is_registered_in_vain(ty, *kind, startup) => {
                let registration = empty_registration(*kind, ty.csharp(), self.search_target(ty));
                facts.empty_registrations.push(registration);
            }
            // Shared start-up code often searches for all three kinds, so only a vain search for tools counts.
            Note::Search(Kind::Tool, assembly, false) if general.registered.is_empty() => {
                let registration = empty_registration(
                    Kind::Tool,
                    format!("the assembly {assembly}"),
                    SearchTarget::Assembly,
                );
                facts.empty_registrations.push(registration);
            }
            _ => {}
        }
    }

    /// Whether a class that is registered for one kind of item surely has no such item.
    fn is_registered_in_vain(&self, ty: &Ty, kind: Kind, startup: &Startup) -> bool {
        match self.world.own_class(ty) {
            // An assembly's search takes in abstract and empty classes without harm.
            Some(class) => {
                marked_methods(&class, kind).is_empty() && !is_searched(startup, kind, ty.home())
            }
            None => is_platform(ty.home()),
        }
    }

    fn search_target(&self, ty: &Ty) -> SearchTarget {
        match self
            .world
            .own_class(ty)
            .filter(|class| !class.is_interface())
        {
            Some(class) => {
                let has_items = |kind: &Kind| !marked_methods(&class, *kind).is_empty();
                SearchTarget::Class(Kind::ALL.into_iter().find(has_items))
            }
            None if ty
                .arguments()
                .iter()
                .any(|each| each.name() == "System.Type") =>
            {
                SearchTarget::TypeList
            }
            None => SearchTarget::ForeignType,
        }
    }

    /// The classes with marked methods of one kind that no path through the start-up code registers.
    /// There are none wherever code that is not followed may register them.
    fn unregistered_classes(&self, startup: &Startup, kind: Kind) -> Vec<UnregisteredClass> {
        let items = || startup.servers.iter().flat_map(|server| &server.items);
        // An item that the program fills in itself may stand for any marked method.
        if startup.all_gaps().any(|gap| may_add_items(gap, kind))
            || items().any(|item| item.definition.is_handwritten)
        {
            return Vec::new();
        }
        let definitions = startup
            .registered
            .iter()
            .chain(items().map(|item| &item.definition));
        let registered: HashSet<_> = definitions
            .filter(|definition| definition.kind == kind)
            .flat_map(|definition| definition.method.overrides())
            .map(|method| method.identity())
            .collect();

        let mut classes = Vec::new();
        for (class, mut methods) in marked_classes(self.graph, kind) {
            methods.retain(|method| !registered.contains(&method.identity()));
            if methods.is_empty() || class.is_interface() {
                continue;
            }
            let assembly = &class.module.name;
            let is_searched = is_searched(startup, kind, assembly);
            // A library of which some classes are chosen may well serve other programs with the rest.
            let is_partly_used_library = *assembly != self.world.root.name
                && !is_searched
                && registered.iter().any(|(module, _)| module == assembly);
            if !is_partly_used_library {
                classes.push(UnregisteredClass {
                    kind,
                    name: class.ty.csharp(),
                    methods: methods.iter().map(|method| method.place(None)).collect(),
                    keys: methods
                        .iter()
                        .map(|method| self.wire_name(kind, method))
                        .collect(),
                    location: class.place(),
                    lacks_mark: is_searched,
                    has_mark: class
                        .inherited_attributes()
                        .has(&format!("{}Type", mark(kind))),
                    is_in_library: *assembly != self.world.root.name,
                    form: form_of(&class),
                });
            }
        }
        classes
    }

    /// The name under which the SDK would list a marked method.
    fn wire_name(&self, kind: Kind, method: &Method) -> String {
        let definition =
            Definition::plain(kind, method.clone(), self.conditions.serializer.clone());
        let name = Declaration::of(&definition).name(self.conditions.naming);
        let text = name.value.as_ref().and_then(|name| name.as_str());
        text.unwrap_or_default().to_owned()
    }
}

fn form_of(class: &Class) -> ClassForm {
    match (class.is_abstract(), class.is_sealed()) {
        (true, false) => ClassForm::Abstract,
        _ if class.is_open() => ClassForm::Generic,
        (true, true) => ClassForm::Static,
        (false, _) => ClassForm::Ordinary,
    }
}

/// Whether the code behind a gap may register items of this kind. A filter only changes what is there.
fn may_add_items(gap: &Gap, kind: Kind) -> bool {
    let is_about_kind = match gap.scope {
        Scope::Everything => true,
        Scope::Membership(own) | Scope::Items(own) => own == kind,
        _ => false,
    };
    is_about_kind && !matches!(gap.cause, Cause::Filter | Cause::MessageFilter)
}

/// Whether the start-up code searches a whole assembly for items of this kind, as `WithToolsFromAssembly` does.
fn is_searched(startup: &Startup, kind: Kind, assembly: &str) -> bool {
    startup.events.iter().any(|event| match &event.note {
        Note::Search(own_kind, name, _) => *own_kind == kind && **name == *assembly,
        _ => false,
    })
}

fn creation_of(definition: &Definition) -> Option<Creation> {
    let (method, offset) = definition.created_at.0.as_ref()?;
    let options = definition.options.iter().map(|(property, setting)| {
        let text = setting.value.as_ref().and_then(|value| value.as_str());
        (property.name(), text.map(str::to_owned))
    });
    Some(Creation {
        location: method.place(Some(*offset)),
        options: options.collect(),
    })
}
