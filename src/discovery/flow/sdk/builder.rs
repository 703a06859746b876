//! `AddMcpServer`, and the calls on the builder that it returns.

use std::rc::Rc;

use super::names::{
    http_options_type, is_known_hook, item_type, kind_in, kind_of, sdk_type, server_options_type,
};
use crate::discovery::declaration::{mark, marked_methods};
use crate::discovery::flow::domain::{
    Entry, Facet, Foreign, Implementation, ObjectId, Presence, Value,
};
use crate::discovery::flow::framework::{Call, DONE};
use crate::discovery::flow::hosting::OptionsPhase;
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::notes::Note;
use crate::discovery::flow::outcome::{Cause, Scope};
use crate::discovery::model::{Kind, Transport};
use crate::discovery::reflection::{Ty, is_platform};

/// The property of the options that a method such as `WithListToolsHandler` or `AddCallToolFilter` sets or adds to.
fn hook_property(method: &str) -> Option<Rc<str>> {
    let property = match (method.strip_prefix("With"), method.strip_prefix("Add")) {
        (Some(handler), _) if handler.ends_with("Handler") => handler.to_owned(),
        (_, Some(filter)) if filter.ends_with("Filter") => format!("{filter}s"),
        _ => return None,
    };
    is_known_hook(&property).then(|| property.into())
}

impl Machine<'_> {
    /// Models the SDK's extension methods on a service collection, on its own builders and on a web application.
    pub(super) fn server_builder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.receiver()?;
        match (call.class_of(0), call.name) {
            ("IServiceCollection", "AddMcpServer")
            | ("IMcpServerBuilder" | "IMcpRequestFilterBuilder" | "IMcpMessageFilterBuilder", _) => {
                let services = self.services_of(this)?;
                self.call_on_server_builder(call, services)
            }
            // These serve the lists or guard them, and change none.
            ("IEndpointRouteBuilder", "MapMcp") => {
                if let Some(Value::Text(pattern)) = call.values.get(1) {
                    self.note(Note::Route(pattern.clone()));
                }
                DONE
            }
            ("AuthenticationBuilder", "AddMcp") => {
                self.escape_all(&call.values[1..], &Holder::Blind);
                Some(this.clone())
            }
            _ => None,
        }
    }

    /// Models `AddMcpServer` and the methods of the SDK's builders, which all add to the collection `services`.
    fn call_on_server_builder(&mut self, call: &Call<'_>, services: ObjectId) -> Option<Value> {
        let builder = Value::Facet(Facet::ServiceBuilder, services);
        match call.name {
            "get_Services" => return Some(Value::Object(services)),
            "WithTools" | "WithPrompts" | "WithResources" => {
                self.add_items(call, services, kind_in(call.name)?)
            }
            "WithToolsFromAssembly" | "WithPromptsFromAssembly" | "WithResourcesFromAssembly" => {
                self.search_assembly(
                    services,
                    kind_in(call.name)?,
                    call.value_or_null(1),
                    call.value_or_null(2),
                );
            }
            _ => {
                self.configure_server(call, services, &builder)?;
                // The SDK registers services of its own in each such call.
                self.add_foreign_services(services);
            }
        }
        Some(builder)
    }

    /// Models the builder's methods that register no items. `None` for a method that is not known.
    fn configure_server(
        &mut self,
        call: &Call<'_>,
        services: ObjectId,
        builder: &Value,
    ) -> Option<()> {
        let argument = call.value_or_null(1);
        match call.name {
            "AddMcpServer" => {
                self.add_server_setup(services);
                self.add_action(services, &server_options_type(), argument);
            }
            "WithStdioServerTransport" => {
                self.note_stdio();
                self.add_transport(services, Transport::Stdio);
            }
            "WithStreamServerTransport" => self.add_transport(services, Transport::Stream),
            "WithHttpTransport" => {
                self.add_transport(services, Transport::Http);
                self.add_action(services, &http_options_type(), argument);
            }
            "AddAuthorizationFilters" => self.add_sdk_step(
                services,
                OptionsPhase::Configure,
                Implementation::AuthorizationFilters,
            ),
            "WithMcpApps" => {
                self.add_sdk_step(services, OptionsPhase::PostConfigure, Implementation::Apps)
            }
            "WithDistributedCacheEventStreamStore" | "WithTasks" => {
                self.escape_all(&call.values[1..], &Holder::Blind)
            }
            "WithRequestFilters" | "WithMessageFilters" => {
                self.invoke_with(argument, builder);
            }
            name => {
                let hook = Implementation::Hook {
                    property: hook_property(name)?,
                    callback: argument.clone(),
                };
                self.note_hook_site(argument);
                self.add_sdk_step(services, OptionsPhase::Configure, hook);
            }
        }
        Some(())
    }

    /// Records that the current path chooses the stdio transport.
    pub(super) fn note_stdio(&mut self) {
        self.state.notes.choose_stdio();
        self.note(Note::Stdio);
    }

    /// Registers the SDK's step that fills a server's options, unless the collection surely has it.
    fn add_server_setup(&mut self, services: ObjectId) {
        let service = OptionsPhase::Configure.service(&server_options_type());
        let setup = self.descriptor(Value::Type(service), Implementation::ServerSetup);
        self.edit_entries(services, |entries| {
            if entries
                .iter()
                .any(|entry| entry.is_server_setup() && entry.is_certain())
            {
                return;
            }
            // Every path has a server now, and so what came with one on some of them is no longer certain.
            for entry in entries.iter_mut() {
                if entry.presence == Presence::IfServed {
                    entry.presence = Presence::Perhaps;
                }
            }
            entries.push(Entry::once(setup));
        });
    }

    /// Registers a delegate that configures the unnamed options of a class, unless the delegate is null.
    fn add_action(&mut self, services: ObjectId, options: &Ty, action: &Value) {
        if *action != Value::Null {
            let step = Implementation::Configure {
                name: "".into(),
                action: action.clone(),
                dependencies: Vec::new(),
            };
            self.add_singleton(services, OptionsPhase::Configure.service(options), step);
        }
    }

    /// Registers one of the SDK's own steps for `McpServerOptions`.
    fn add_sdk_step(&mut self, services: ObjectId, phase: OptionsPhase, step: Implementation) {
        self.add_singleton(services, phase.service(&server_options_type()), step);
    }

    fn add_transport(&mut self, services: ObjectId, transport: Transport) {
        let service = sdk_type("Protocol.ITransport");
        self.add_singleton(services, service, Implementation::Transport(transport));
    }

    /// Models every overload of `WithTools`, `WithPrompts` and `WithResources`.
    fn add_items(&mut self, call: &Call<'_>, services: ObjectId, kind: Kind) {
        let options = call
            .argument_of("JsonSerializerOptions")
            .unwrap_or(&Value::Null);
        if let Some(ty) = call.callee.type_arguments.first()
            && (ty.is_unbound() || !self.is_sequence_of_items(ty, kind))
        {
            if call.type_of(1) == ty {
                self.note(Note::Target(kind, ty.clone()));
            }
            return self.add_class(services, kind, &Value::type_object(ty), options);
        }
        let element = call.type_of(1).arguments().first();
        let takes_types = element.is_some_and(|ty| ty.name() == "System.Type");
        for entry in self.entries(call.values.get(1).unwrap_or(&Value::Unknown)) {
            let earlier_count = self
                .state
                .heap
                .get(services)
                .map_or(0, |object| object.entries.len());
            for each in entry.value.alternatives() {
                match each {
                    Value::Null => {}
                    _ if takes_types => self.add_class(services, kind, each, options),
                    _ => self.add_singleton(
                        services,
                        item_type(kind),
                        Implementation::Instance(each.clone()),
                    ),
                }
            }
            // What was added for this entry is no more certain than the entry is.
            let presence = entry.presence_of_alternatives();
            self.edit_entries(services, |entries| {
                for added in entries.iter_mut().skip(earlier_count) {
                    added.presence = added.presence.max(presence);
                }
            });
        }
    }

    /// Whether a type is an array of items, or one of the framework's collections of them.
    fn is_sequence_of_items(&self, ty: &Ty, kind: Kind) -> bool {
        let is_item_class = |base: &Ty| {
            kind_of(base) == Some(kind) || base.simple_name().starts_with("DelegatingMcpServer")
        };
        let is_item = |element: &Ty| self.world.ancestry(element).iter().any(is_item_class);
        self.world.ancestry(ty).iter().any(|each| {
            // The `Values` of a dictionary have the key's type as their first type argument.
            let element_position = if each.simple_name() == "ValueCollection" {
                1
            } else {
                0
            };
            each.arguments().get(element_position).is_some_and(is_item)
                && (is_platform(each.home()) || each.name() == Ty::VECTOR)
        })
    }

    /// Registers the marked methods of a class.
    fn add_class(&mut self, services: ObjectId, kind: Kind, class: &Value, options: &Value) {
        let Some(ty) = class.ty() else {
            if *class != Value::Foreign(Foreign::ServiceType) {
                self.add_unlisted(
                    services,
                    kind,
                    Cause::UnknownClasses(self.serializer(options)),
                );
            }
            return;
        };
        self.note(Note::Class(kind, ty.clone()));
        match self.world.own_class(ty) {
            Some(class) => {
                for method in marked_methods(&class, kind) {
                    let marked = Implementation::Marked {
                        kind,
                        method: Rc::new(method),
                        serializer_options: options.clone(),
                    };
                    self.add_singleton(services, item_type(kind), marked);
                }
            }
            None if is_platform(ty.home()) => {}
            None => self.add_unlisted(services, kind, Cause::MissingClass(ty.clone())),
        }
    }

    /// Registers items that are not known, with the cause.
    fn add_unlisted(&mut self, services: ObjectId, kind: Kind, cause: Cause) {
        let gap = Value::Gap(Rc::new(self.gap_here(Scope::Membership(kind), cause)));
        let descriptor =
            self.descriptor(Value::Type(item_type(kind)), Implementation::Instance(gap));
        self.push_entry(services, Entry::many(descriptor));
    }

    /// Registers each marked class of an assembly. Null stands for the assembly of the running method.
    fn search_assembly(
        &mut self,
        services: ObjectId,
        kind: Kind,
        assembly: &Value,
        options: &Value,
    ) {
        let module = match assembly {
            Value::Null => Some(self.site().method.module().clone()),
            Value::Assembly(name) => self.world.module(name),
            _ => None,
        };
        let Some(module) = module else {
            return self.add_class(services, kind, &Value::Unknown, options);
        };
        let class_mark = format!("{}Type", mark(kind));
        let marked: Vec<Ty> = module
            .classes()
            .filter(|class| class.inherited_attributes().has(&class_mark))
            .map(|class| class.ty)
            .collect();
        self.note(Note::Search(kind, module.name.clone(), !marked.is_empty()));
        for ty in marked {
            self.add_class(services, kind, &Value::Type(ty), options);
        }
    }
}
