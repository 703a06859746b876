//! What `check` needs to know of the code, besides the contract.

use foldhash::HashSet;

use super::entries::{Entry, marked_classes};
use crate::discovery::declaration::marked_methods;
use crate::discovery::flow::{Cause, Graph, Note, Reaches, Scope, Startup};
use crate::discovery::model::{Facts, Kind, Origin, Unregistered};
use crate::discovery::reflection::{Method, World, is_platform};
use crate::discovery::versions::Dependencies;

/// Any of these may take the console logger off standard output, or silence it.
const LOGGING: [&str; 8] = [
    "ClearProviders",
    "set_LogToStandardErrorThreshold",
    "SetMinimumLevel",
    "AddFilter",
    "UseSerilog",
    "AddSerilog",
    "UseNLog",
    "set_DisableDefaults",
];

pub struct Gatherer<'a> {
    world: &'a World,
    graph: &'a Graph,
    reaches: Reaches,
}

impl<'a> Gatherer<'a> {
    pub fn new(world: &'a World, graph: &'a Graph, dependencies: &Dependencies) -> Self {
        let projects = dependencies
            .projects()
            .filter(|name| !graph.holds(name))
            .filter_map(|name| world.module(name));
        Self {
            world,
            graph,
            reaches: Reaches::new(graph.modules.iter().cloned().chain(projects).collect()),
        }
    }

    pub fn complete(&self, origin: Origin, entry: &Entry) -> Origin {
        Origin {
            place: entry.method().place(None),
            reaches: self.reaches.of(entry.method()),
            ..origin
        }
    }

    /// `general` is what the start-up code does under any scenario.
    pub fn startup(&self, facts: &mut Facts, startup: &Startup, general: &Startup) {
        facts.has_startup = startup.is_found();
        if !startup.is_found() {
            return;
        }
        facts.stdio = startup.site_of(&Note::Stdio).map(|site| site.place());
        facts.has_authorization_filters = self.graph.mentions("AddAuthorizationFilters");
        facts.redirects_stdout = self.graph.mentions("SetOut");
        for kind in Kind::ALL {
            self.unregistered(facts, general, kind);
        }
        for event in &startup.events {
            let searched = match &event.note {
                Note::DefaultHost => {
                    facts.logs_to_stdout = event.is_certain_over_stdio
                        && !facts.redirects_stdout
                        && !self.configures_logging();
                    continue;
                }
                Note::Write(site) if event.is_certain_over_stdio => {
                    facts.early_writes.push(site.place());
                    continue;
                }
                Note::Route(pattern) => {
                    facts.routes.push(pattern.to_string());
                    continue;
                }
                Note::RouteGroup(prefix) => {
                    facts.route_groups.push(prefix.to_string());
                    continue;
                }
                Note::Instructions => {
                    facts.instructions = Some(event.site.place());
                    continue;
                }
                Note::Class(kind, ty) => match self.world.own_class(ty) {
                    // An assembly's search takes in abstract and empty classes without harm.
                    Some(class)
                        if marked_methods(&class, *kind).is_empty()
                            && !is_searched(startup, *kind, ty.home()) =>
                    {
                        (*kind, ty.csharp())
                    }
                    None if is_platform(ty.home()) => (*kind, ty.csharp()),
                    _ => continue,
                },
                // Shared start-up code often searches for all three kinds.
                Note::Search(kind, assembly, false)
                    if general.registered.is_empty() && *kind == Kind::Tool =>
                {
                    (*kind, format!("the assembly {assembly}"))
                }
                _ => continue,
            };
            facts
                .empty_registrations
                .push((searched.0, searched.1, event.site.place()));
        }
    }

    fn configures_logging(&self) -> bool {
        let settings = self
            .world
            .root
            .text_beside("appsettings.json")
            .unwrap_or_default()
            .to_lowercase();
        LOGGING.iter().any(|method| self.graph.mentions(method))
            || ["logtostandarderrorthreshold", "\"none\""]
                .iter()
                .any(|setting| settings.contains(setting))
    }

    fn unregistered(&self, facts: &mut Facts, startup: &Startup, kind: Kind) {
        let may_load = |scope: Scope| {
            matches!(scope, Scope::Everything)
                || scope == Scope::Membership(kind)
                || scope == Scope::Items(kind)
        };
        if startup.all_gaps().any(|gap| {
            may_load(gap.scope) && !matches!(gap.cause, Cause::Filter | Cause::MessageFilter)
        }) {
            return;
        }
        let listed = startup
            .servers
            .iter()
            .flat_map(|server| &server.items)
            .map(|item| &item.definition);
        // An item that the program fills in itself may stand for any marked method.
        if listed.clone().any(|definition| definition.is_handwritten) {
            return;
        }
        let definitions = startup
            .registered
            .iter()
            .chain(listed)
            .filter(|definition| definition.kind == kind);
        let methods = definitions.flat_map(|definition| definition.method.overrides());
        let registered: HashSet<_> = methods.map(|method| method.identity()).collect();
        for (class, methods) in
            marked_classes(self.graph, kind).filter(|(class, _)| !class.is_interface())
        {
            let is_own = class.module.name == self.world.root.name;
            let is_searched = is_searched(startup, kind, &class.module.name);
            let left: Vec<&Method> = methods
                .iter()
                .filter(|method| !registered.contains(&method.identity()))
                .collect();
            // A library of which some classes are chosen may well serve other programs with the rest.
            let is_used = || {
                registered
                    .iter()
                    .any(|(module, _)| *module == class.module.name)
            };
            if !left.is_empty() && (is_own || is_searched || !is_used()) {
                let methods = left.iter().map(|method| method.place(None)).collect();
                facts.unregistered.push(Unregistered {
                    kind,
                    class: class.ty.csharp(),
                    methods,
                    lacks_mark: is_searched,
                });
            }
        }
    }
}

fn is_searched(startup: &Startup, kind: Kind, assembly: &str) -> bool {
    startup
        .events
        .iter()
        .any(|event| matches!(&event.note, Note::Search(own, name, _) if *own == kind && **name == *assembly))
}
