//! A built container: what it can supply, and how it makes each service.

use std::rc::Rc;

use super::{CONFIGURATION, HAS_LIBRARY_SERVICES, HAS_OTHER_CONTAINER, IS_HOSTED};
use crate::discovery::flow::domain::{
    Descriptor, Entry, Facet, Foreign, Implementation, Lifetime, Object, ObjectId, Presence, Role,
    Value,
};
use crate::discovery::flow::framework::{Call, class_name, completed_task};
use crate::discovery::flow::interpreter::{Holder, Machine, part_of};
use crate::discovery::flow::{Openness, Services};
use crate::discovery::reflection::{Class, Method, Ty, is_platform};

/// A provider's fields: the collection that it was built from, and an array with the singleton of each descriptor.
const COLLECTION: &str = "collection";
const SINGLETONS: &str = "singletons";
/// A cached value is held in a struct, so that it differs from an empty cache.
const CACHED: &str = "cached";
/// How many services may be under construction, each for the last.
const MAX_DEPTH: usize = 24;

impl Machine<'_> {
    pub(super) fn build_provider(&mut self, services: ObjectId) -> ObjectId {
        let unknown = self.unknown_services();
        let mut provider = Object::new(Role::Provider, None);
        if let Some(collection) = self.state.heap.get(services) {
            provider.fields = collection.fields.clone();
            provider.entries = collection.entries.clone();
        }
        // What was added to a collection that is not known may have been added to this one.
        if let Some(strays) = self.state.heap.get(unknown).filter(|_| services != unknown) {
            let brings_server = !provider.entries.iter().any(Entry::is_server_setup);
            let presence = if brings_server {
                Presence::IfServed
            } else {
                Presence::Perhaps
            };
            provider
                .entries
                .extend(strays.entries.iter().map(|entry| entry.at_most(presence)));
        }
        // Whoever made a collection that is not known has put other services into it.
        if services == unknown {
            provider.entries.insert(
                0,
                Entry {
                    value: self.descriptor(Value::Unknown, Implementation::External),
                    presence: Presence::Many,
                },
            );
            *provider.fields.slot(&IS_HOSTED.into()) = true.into();
        }
        *provider.fields.slot(&COLLECTION.into()) = Value::Object(services);
        *provider.fields.slot(&SINGLETONS.into()) =
            self.new_object(Role::Helper, &Ty::known(SINGLETONS, Vec::new()));
        let id = self.allocate(provider);
        self.inherit_escape(services, id);
        self.inherit_escape(unknown, id);
        id
    }

    /// A provider's descriptors. While its server is being made, those that come with the server are certain.
    pub fn descriptors(&self, provider: ObjectId) -> Vec<Entry> {
        let entries = self
            .state
            .heap
            .get(provider)
            .map_or(&[][..], |object| &object.entries);
        let settle = |entry: &Entry| match entry.presence {
            Presence::IfServed if self.registry.is_serving => Entry::once(entry.value.clone()),
            _ => entry.clone(),
        };
        entries.iter().map(settle).collect()
    }

    pub fn provider_of(&self, value: &Value) -> Option<ObjectId> {
        self.state
            .object(value)
            .filter(|object| object.role == Role::Provider)
            .and(value.id())
    }

    pub(super) fn provider_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.values.first().filter(|_| !call.is_constructor())?;
        if let (Value::Descriptor(descriptor), "Invoke", [_, provider]) =
            (this, call.name, &call.values[..])
        {
            return Some(self.make_service(provider, descriptor, &Ty::known("!", Vec::new())));
        }
        let provider = self.provider_of(this)?;
        let wanted = || {
            call.callee
                .type_arguments
                .first()
                .or_else(|| call.values.get(1)?.ty())
        };
        match call.name {
            // A scope stands for its provider, which makes a scoped service anew each time.
            "CreateScope" | "CreateAsyncScope" | "get_ServiceProvider" => Some(this.clone()),
            "Dispose" | "DisposeAsync" => {
                self.dispose_singletons(this);
                Some(completed_task(Value::Null))
            }
            "GetService" => Some(self.resolve(provider, wanted()?)),
            "GetRequiredService" => {
                let service = self.resolve(provider, wanted()?);
                self.throw_if(
                    service.truth().map(|is_there| !is_there),
                    "InvalidOperationException",
                );
                Some(
                    service
                        .filter(|each| *each != Value::Null)
                        .unwrap_or_default(),
                )
            }
            "GetServices" => {
                let entries = self.resolve_all(provider, wanted()?);
                Some(self.new_list(entries))
            }
            "CreateInstance" | "GetServiceOrCreateInstance"
                if call.class == "ActivatorUtilities" =>
            {
                let extra = call
                    .argument_of(Ty::VECTOR)
                    .map_or(Some(Vec::new()), |extra| self.certain_values(extra))?;
                let class = self
                    .program_class(wanted()?)
                    .filter(|_| extra.is_empty() && call.name == "CreateInstance")?;
                Some(self.activate_service(this, &class))
            }
            _ => None,
        }
    }

    /// A scope stands for its provider and disposes of no singleton, so each is only perhaps disposed of.
    pub(super) fn dispose_singletons(&mut self, provider: &Value) {
        let held = |machine: &Self, holder: &Value| -> Vec<Value> {
            let objects = holder
                .alternatives()
                .iter()
                .filter_map(|each| machine.state.object(each));
            objects
                .flat_map(|object| object.fields.iter().map(|(_, value)| value.clone()))
                .collect()
        };
        let pages = held(self, &self.property(provider, SINGLETONS));
        let cached: Vec<Value> = pages
            .iter()
            .flat_map(|page| held(self, page))
            .map(|each| part_of(&each, CACHED))
            .collect();
        for service in cached.iter().flat_map(Value::alternatives) {
            for method in ["Dispose", "DisposeAsync"] {
                if self.class_of(service).is_some() {
                    self.perhaps(|machine| drop(machine.call_by_name(service, method, &[])));
                }
            }
        }
    }

    /// What `GetService` gives.
    pub fn resolve(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let this = Value::Object(provider);
        let built_in = match (class_name(ty), ty.arguments()) {
            _ if !is_platform(ty.home()) => None,
            ("IServiceProvider" | "IServiceScopeFactory", _) => return this,
            ("IEnumerable", [element]) => {
                let entries = self.resolve_all(provider, element);
                return self.new_list(entries);
            }
            ("IConfiguration", _) => self
                .property(&this, CONFIGURATION)
                .filter(|each| *each != Value::Null),
            ("IHostEnvironment" | "IWebHostEnvironment", _) => self
                .property(&this, COLLECTION)
                .id()
                .map(|id| Value::Facet(Facet::Environment, id)),
            ("IOptions" | "IOptionsMonitor" | "IOptionsSnapshot" | "IOptionsFactory", [_]) => {
                Some(self.options_accessor(provider, ty))
            }
            ("McpServer" | "IMcpServer", _) => Some(Value::Facet(Facet::Server, provider)),
            ("ILogger" | "ILoggerFactory", _) => Some(Value::Foreign(Foreign::Inert)),
            _ => None,
        };
        let has_escaped = self
            .state
            .heap
            .get(provider)
            .is_none_or(|object| object.has_escaped);
        let mut cases: Vec<Option<(usize, Value)>> = Vec::new();
        let mut is_settled = false;
        for (position, entry) in self.descriptors(provider).into_iter().enumerate().rev() {
            let kept = entry.value.filter(|each| {
                Self::supplies(each, ty) != Some(false)
                    && !(built_in.is_some() && is_frameworks(each))
            });
            let is_certain = entry.is_certain() && Self::supplies(&entry.value, ty) == Some(true);
            let alternatives = kept.iter().flat_map(Value::alternatives);
            let is_earlier = |each: &Value| matches!(each, Value::Descriptor(own) if own.implementation == Implementation::Earlier);
            is_settled = is_certain && !alternatives.clone().any(is_earlier);
            cases.extend(
                alternatives
                    .filter(|each| !is_earlier(each))
                    .map(|each| Some((position, each.clone()))),
            );
            if is_settled {
                break;
            }
        }
        cases.extend((!is_settled).then_some(None));
        let service = self.fork(cases, |machine, case| match case {
            Some((position, descriptor)) => machine.service_at(provider, position, &descriptor, ty),
            None => built_in.clone().unwrap_or(Value::Null),
        });
        if has_escaped {
            service.or(&Value::Unknown)
        } else {
            service
        }
    }

    /// Whether a descriptor is for a type, or for the generic type that it instantiates.
    pub(super) fn supplies(descriptor: &Value, ty: &Ty) -> Option<bool> {
        let exact = Self::is_for(descriptor, &Value::Type(ty.clone()), &Value::Null);
        if exact == Some(true) || ty.arguments().is_empty() {
            return exact;
        }
        let open = Self::is_for(
            descriptor,
            &Value::Type(ty.instantiate(Vec::new(), false)),
            &Value::Null,
        );
        if open == Some(true) { open } else { exact }
    }

    /// What `GetServices` gives.
    pub fn resolve_all(&mut self, provider: ObjectId, ty: &Ty) -> Vec<Entry> {
        self.resolve_each(provider, ty)
            .into_iter()
            .map(|(entry, _)| entry)
            .collect()
    }

    /// Each service of a type, with the descriptor that it is made from.
    pub fn resolve_each(&mut self, provider: ObjectId, ty: &Ty) -> Vec<(Entry, Value)> {
        let mut services = Vec::new();
        let descriptors = self.descriptors(provider);
        self.steps += descriptors.len() / 4;
        for (position, entry) in descriptors.iter().enumerate() {
            let Some(entry) = self.keep_if(entry, |_, each| Self::supplies(each, ty)) else {
                continue;
            };
            // An item is made as if it were there for certain. The entry says whether it is.
            let value = self.for_each(&entry.value, |machine, each| {
                let is_pure = matches!(each, Value::Descriptor(own) if !matches!(own.implementation, Implementation::Factory(_) | Implementation::Type(_)));
                let presence = if is_pure { Presence::Once } else { entry.presence };
                machine.visit(&Entry { value: each.clone(), presence }, |machine, each| machine.service_at(provider, position, each, ty))
            });
            services.push((
                Entry {
                    value,
                    presence: entry.presence,
                },
                entry.value,
            ));
        }
        services
    }

    /// The service of the descriptor at a position. A singleton is made once.
    pub(super) fn service_at(
        &mut self,
        provider: ObjectId,
        position: usize,
        descriptor: &Value,
        ty: &Ty,
    ) -> Value {
        let Value::Descriptor(descriptor) = descriptor else {
            return Value::Unknown;
        };
        let this = Value::Object(provider);
        let is_open = descriptor.service.ty().is_some_and(|service| service != ty);
        if descriptor.lifetime == Lifetime::Transient
            || matches!(descriptor.implementation, Implementation::Instance(_))
        {
            return self.make_service(&this, descriptor, ty);
        }
        // Which scope or which instantiation is asked is not followed, so such a service may be any that was made before.
        if descriptor.lifetime != Lifetime::Singleton || is_open {
            let service = self.make_service(&this, descriptor, ty);
            self.escape(&service, &Holder::Blind);
            return service;
        }
        // One small object for each run of descriptors keeps a write cheap.
        let singletons = self.property(&this, SINGLETONS);
        let page = self.lazy_property(
            &singletons,
            &(position / 32).to_string(),
            Role::Helper,
            &Ty::known("singletons page", Vec::new()),
        );
        self.cached(&page, &position.to_string(), |machine| {
            machine.make_service(&this, descriptor, ty)
        })
    }

    /// What an object keeps under a name, which `make` makes on the paths where it is not there yet.
    pub(super) fn cached(
        &mut self,
        holder: &Value,
        name: &str,
        mut make: impl FnMut(&mut Self) -> Value,
    ) -> Value {
        let held = self
            .state
            .object(holder)
            .map_or(Value::Null, |object| object.fields.get(name).clone());
        self.for_each(&held, |machine, held| {
            if let Value::Struct(_) = held {
                return part_of(held, CACHED)
                    .filter(|each| *each != Value::Unknown)
                    .unwrap_or_default();
            }
            let value = make(machine);
            machine.set_property(
                holder,
                name,
                Value::Struct(Rc::new([(CACHED, value.clone())].into_iter().collect())),
            );
            value
        })
    }

    fn make_service(&mut self, provider: &Value, descriptor: &Descriptor, ty: &Ty) -> Value {
        if self.registry.resolving > MAX_DEPTH {
            return Value::Unknown;
        }
        self.registry.resolving += 1;
        let service = match &descriptor.implementation {
            Implementation::Instance(instance) => instance.clone(),
            Implementation::Factory(factory) => {
                self.invoke(factory, std::slice::from_ref(provider))
            }
            Implementation::Marked {
                kind,
                method,
                serializer_options,
            } => self.marked_item(*kind, method, serializer_options, provider),
            Implementation::Type(class) => self.for_each(class, |machine, class| {
                let closed = class.ty().map(|own| {
                    if own.name().contains('`') && own.arguments().is_empty() {
                        own.instantiate(ty.arguments().to_vec(), false)
                    } else {
                        own.clone()
                    }
                });
                match closed.as_ref().and_then(|ty| machine.program_class(ty)) {
                    Some(class) => machine.activate_service(provider, &class),
                    None => Value::Unknown,
                }
            }),
            _ => Value::Unknown,
        };
        self.registry.resolving -= 1;
        service
    }

    /// Makes an object as the container does, with the longest constructor whose parameters it can supply.
    pub(super) fn activate_service(&mut self, provider: &Value, class: &Class) -> Value {
        let Some(id) = self.provider_of(provider) else {
            self.activate(class);
            return Value::Unknown;
        };
        let mut constructors: Vec<Method> = class
            .methods_named(".ctor")
            .filter(Method::is_public)
            .collect();
        constructors
            .sort_by_cached_key(|each| std::cmp::Reverse(each.signature().parameters.len()));
        if constructors.len() > 1 {
            let services = self.services_in(id);
            let is_certain = |ty: &Ty| services.registered.contains(&(ty.clone(), true));
            let last = constructors
                .iter()
                .position(|each| each.parameter_types().iter().all(is_certain));
            constructors.truncate(last.map_or(usize::MAX, |last| last + 1));
        }
        if constructors.is_empty() {
            return self.throw_new("InvalidOperationException");
        }
        self.fork(&constructors, |machine, constructor| {
            let mut arguments = Vec::new();
            for parameter in constructor.parameters() {
                let is_keyed = parameter
                    .attributes
                    .has("Microsoft.Extensions.DependencyInjection.FromKeyedServices");
                let service = if is_keyed {
                    machine.keyed_services(id)
                } else {
                    machine.resolve(id, &parameter.ty)
                };
                let is_missing = service.alternatives().contains(&Value::Null);
                let found = service
                    .filter(|each| *each != Value::Null)
                    .unwrap_or_default();
                arguments.push(if is_missing && parameter.is_optional {
                    found.or(&Value::Unknown)
                } else {
                    found
                });
            }
            machine.instantiate(constructor, &mut arguments)
        })
    }

    /// A keyed service is not followed, so whatever is registered under a key escapes.
    fn keyed_services(&mut self, provider: ObjectId) -> Value {
        for entry in self.descriptors(provider) {
            if entry
                .descriptors()
                .any(|descriptor| descriptor.key != Value::Null)
            {
                self.escape(&entry.value, &Holder::Blind);
            }
        }
        Value::Unknown
    }

    /// What `IServiceProviderIsService` says of a provider.
    pub fn services_in(&mut self, provider: ObjectId) -> Rc<Services> {
        let Some(object) = self.state.heap.shared(provider).cloned() else {
            return Rc::new(Services::unknown());
        };
        if let Some((_, _, services)) =
            self.registry
                .last_services
                .as_ref()
                .filter(|(own, is_serving, _)| {
                    Rc::ptr_eq(own, &object) && *is_serving == self.registry.is_serving
                })
        {
            return services.clone();
        }
        let is_set = |name: &str| object.fields.get(name).truth() != Some(false);
        let mut services = Services {
            is_hosted: object.fields.get(IS_HOSTED).truth() == Some(true),
            has_library_services: is_set(HAS_LIBRARY_SERVICES),
            openness: object.has_escaped.then_some(Openness::UnknownTypes),
            ..Services::default()
        };
        for entry in self.descriptors(provider) {
            if entry.value.may_be_unknown() {
                services.openness = Some(Openness::UnknownTypes);
            }
            for descriptor in entry
                .descriptors()
                .filter(|descriptor| descriptor.key.truth() != Some(true))
            {
                for service in descriptor.service.alternatives() {
                    match service {
                        Value::Type(ty) => {
                            let is_certain = entry.is_certain()
                                && Self::is_for(&entry.value, service, &Value::Null) == Some(true);
                            services.add(ty, is_certain && !object.has_escaped);
                        }
                        Value::Foreign(_) => {}
                        _ => services.openness = Some(Openness::UnknownTypes),
                    }
                }
            }
        }
        if is_set(HAS_OTHER_CONTAINER) {
            services.openness = Some(Openness::OtherContainer);
        }
        let services = Rc::new(services);
        self.registry.last_services = Some((object, self.registry.is_serving, services.clone()));
        services
    }
}

/// Whether a descriptor stands for the framework's own services.
fn is_frameworks(descriptor: &Value) -> bool {
    matches!(descriptor, Value::Descriptor(own) if own.service == Value::Foreign(Foreign::ServiceType))
}
