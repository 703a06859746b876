//! `AddMcpServer`, and the calls on the builder that it returns.

use std::rc::Rc;

use super::options::{http_options_type, is_known_hook, server_options_type};
use super::{item_type, kind_in, kind_of};
use crate::discovery::declaration::{mark, marked_methods};
use crate::discovery::flow::domain::{
    Entry, Facet, Foreign, Implementation, ObjectId, Presence, Value,
};
use crate::discovery::flow::framework::{Call, DONE, class_name};
use crate::discovery::flow::hosting::step_type;
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::{Cause, Gap, Note, Scope, Transport};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Ty, is_platform};

impl Machine<'_> {
    pub(super) fn server_builder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.values.first().filter(|_| !call.is_constructor())?;
        match (class_name(call.type_of(0)), call.name) {
            ("IServiceCollection", "AddMcpServer") => {}
            ("IMcpServerBuilder" | "IMcpRequestFilterBuilder" | "IMcpMessageFilterBuilder", _) => {}
            // These serve the lists or guard them, and change none.
            ("IEndpointRouteBuilder", "MapMcp") => {
                if let Some(Value::Text(pattern)) = call.values.get(1) {
                    self.note(Note::Route(pattern.clone()));
                }
                return DONE;
            }
            ("AuthenticationBuilder", "AddMcp") => {
                call.values[1..]
                    .iter()
                    .for_each(|argument| self.escape(argument, &Holder::Blind));
                return Some(this.clone());
            }
            _ => return None,
        }
        let services = self.services_of(this)?;
        let builder = Value::Facet(Facet::ServiceBuilder, services);
        let argument = call.values.get(1).unwrap_or(&Value::Null);
        match call.name {
            "get_Services" => return Some(Value::Object(services)),
            "AddMcpServer" => {
                self.add_server_setup(services);
                self.add_action(services, &server_options_type(), argument);
            }
            "WithStdioServerTransport" => {
                self.state.marks.choose_stdio();
                self.note(Note::Stdio);
                self.add_transport(services, Transport::Stdio);
            }
            "WithStreamServerTransport" => self.add_transport(services, Transport::Stream),
            "WithHttpTransport" => {
                self.add_transport(services, Transport::Http);
                self.add_action(services, &http_options_type(), argument);
            }
            "AddAuthorizationFilters" => {
                self.add_step_of_sdk(services, Implementation::AuthorizationFilters)
            }
            "WithMcpApps" => self.add_step_of_sdk(services, Implementation::Apps),
            "WithDistributedCacheEventStreamStore" | "WithTasks" => {
                call.values[1..]
                    .iter()
                    .for_each(|argument| self.escape(argument, &Holder::Blind));
            }
            "WithRequestFilters" | "WithMessageFilters" => {
                drop(self.invoke(argument, std::slice::from_ref(&builder)))
            }
            "WithTools" | "WithPrompts" | "WithResources" => {
                self.add_items(call, services, kind_in(call.name)?)
            }
            "WithToolsFromAssembly" | "WithPromptsFromAssembly" | "WithResourcesFromAssembly" => {
                self.search_assembly(
                    services,
                    kind_in(call.name)?,
                    argument,
                    call.values.get(2).unwrap_or(&Value::Null),
                );
            }
            name => {
                let handler = name
                    .strip_prefix("With")
                    .filter(|rest| rest.ends_with("Handler"))
                    .map(Rc::from);
                let filters = || {
                    name.strip_prefix("Add")
                        .filter(|rest| rest.ends_with("Filter"))
                        .map(|rest| format!("{rest}s").into())
                };
                let property = handler
                    .or_else(filters)
                    .filter(|property| is_known_hook(property))?;
                self.note_hook_site(argument);
                self.add_step_of_sdk(
                    services,
                    Implementation::Hook {
                        property,
                        callback: argument.clone(),
                    },
                );
            }
        }
        if !matches!(
            call.name.trim_end_matches("FromAssembly"),
            "WithTools" | "WithPrompts" | "WithResources"
        ) {
            self.add_foreign_services(services);
        }
        Some(builder)
    }

    fn add_server_setup(&mut self, services: ObjectId) {
        let setup = self.descriptor(
            step_type(&server_options_type(), false),
            Implementation::ServerSetup,
        );
        self.edit_entries(services, |entries| {
            if entries
                .iter()
                .any(|entry| entry.is_server_setup() && entry.is_certain())
            {
                return;
            }
            // Every path has a server now, and so what came with one on some of them is no longer certain.
            for entry in entries
                .iter_mut()
                .filter(|entry| entry.presence == Presence::IfServed)
            {
                entry.presence = Presence::Perhaps;
            }
            entries.push(Entry::once(setup));
        });
    }

    fn add_action(&mut self, services: ObjectId, options: &Ty, action: &Value) {
        if *action != Value::Null {
            let step = Implementation::Configure {
                name: "".into(),
                action: action.clone(),
                dependencies: Vec::new(),
            };
            self.add_descriptor(services, self.descriptor(step_type(options, false), step));
        }
    }

    fn add_step_of_sdk(&mut self, services: ObjectId, step: Implementation) {
        let is_post = step == Implementation::Apps;
        self.add_descriptor(
            services,
            self.descriptor(step_type(&server_options_type(), is_post), step),
        );
    }

    fn add_transport(&mut self, services: ObjectId, transport: Transport) {
        let service = Ty::new(
            "ModelContextProtocol.Protocol.ITransport".into(),
            "ModelContextProtocol.Core".into(),
            Vec::new(),
            false,
        );
        self.add_descriptor(
            services,
            self.descriptor(Value::Type(service), Implementation::Transport(transport)),
        );
    }

    /// `WithTools` and its kin, in all their overloads.
    fn add_items(&mut self, call: &Call<'_>, services: ObjectId, kind: Kind) {
        let options = call
            .argument_of("JsonSerializerOptions")
            .unwrap_or(&Value::Null);
        let holds_items = |ty: &Ty| {
            self.world.ancestry(ty).iter().any(|each| {
                let is_of_values = each.simple_name() == "ValueCollection";
                each.arguments()
                    .get(usize::from(is_of_values))
                    .is_some_and(|element| {
                        self.world.ancestry(element).iter().any(|base| {
                            kind_of(base) == Some(kind)
                                || base.simple_name().starts_with("DelegatingMcpServer")
                        })
                    })
                    && (is_platform(each.home()) || each.name() == Ty::VECTOR)
            })
        };
        match call.callee.type_arguments.first() {
            Some(ty) if ty.is_unbound() => self.add_class(services, kind, &Value::Unknown, options),
            Some(ty) if !holds_items(ty) => {
                self.add_class(services, kind, &Value::Type(ty.clone()), options)
            }
            _ => {
                let takes_types = call
                    .type_of(1)
                    .arguments()
                    .first()
                    .is_some_and(|ty| ty.name() == "System.Type");
                for entry in self.entries(call.values.get(1).unwrap_or(&Value::Unknown)) {
                    let added = self
                        .state
                        .heap
                        .get(services)
                        .map_or(0, |object| object.entries.len());
                    for each in entry
                        .value
                        .alternatives()
                        .iter()
                        .filter(|each| **each != Value::Null)
                    {
                        match takes_types {
                            true => self.add_class(services, kind, each, options),
                            false => self.add_descriptor(
                                services,
                                self.descriptor(
                                    Value::Type(item_type(kind)),
                                    Implementation::Instance(each.clone()),
                                ),
                            ),
                        }
                    }
                    let is_one = entry.value.alternatives().len() == 1;
                    let presence = if is_one {
                        entry.presence
                    } else {
                        entry.presence.max(Presence::Perhaps)
                    };
                    self.edit_entries(services, |entries| {
                        entries
                            .iter_mut()
                            .skip(added)
                            .for_each(|new| *new = new.at_most(presence))
                    });
                }
            }
        }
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
                    self.add_descriptor(
                        services,
                        self.descriptor(Value::Type(item_type(kind)), marked),
                    );
                }
            }
            None if is_platform(ty.home()) => {}
            None => self.add_unlisted(services, kind, Cause::MissingClass(ty.clone())),
        }
    }

    /// Registers items of which nothing is known but why.
    fn add_unlisted(&mut self, services: ObjectId, kind: Kind, cause: Cause) {
        let gap = Value::Gap(Rc::new(Gap {
            scope: Scope::Membership(kind),
            cause,
            site: self.site(),
        }));
        let value = self.descriptor(Value::Type(item_type(kind)), Implementation::Instance(gap));
        self.edit_entries(services, |entries| {
            entries.push(Entry {
                value,
                presence: Presence::Many,
            })
        });
    }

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
