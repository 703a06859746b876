//! How a built container finds the descriptor for a service, and makes the service.

use super::descriptors::supplies;
use super::fields::{COLLECTION, SINGLETONS};
use crate::discovery::flow::domain::{
    Descriptor, Entry, Facet, Foreign, Implementation, Lifetime, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::framework::class_name;
use crate::discovery::flow::interpreter::{Holder, Machine, part_of};
use crate::discovery::reflection::{Class, Method, Parameter, Ty, is_platform};

/// How many services may be under construction, each for the last.
const MAX_DEPTH: usize = 24;

/// How many descriptors have their singletons in one page. Small objects keep a write cheap.
const SINGLETONS_PER_PAGE: usize = 32;
/// The field of the struct that holds a cached value, so that a cached null differs from an empty cache.
const CACHED: &str = "cached";

/// What may supply a service.
enum Supplier {
    /// The descriptor at a position of the provider.
    Registered { position: usize, descriptor: Value },
    /// No descriptor does, so the service is one of the container's own or is missing.
    Container,
}

/// A service that `GetServices` gives.
pub struct Resolved {
    pub service: Entry,
    /// The descriptor that the service is made from.
    pub descriptor: Value,
}

fn is_foreign_descriptor(value: &Value) -> bool {
    matches!(value, Value::Descriptor(descriptor) if descriptor.is_foreign())
}

/// Whether a descriptor only says that a `TryAdd` may have found an earlier one.
fn stands_for_earlier(value: &Value) -> bool {
    match value {
        Value::Descriptor(descriptor) => descriptor.implementation == Implementation::Earlier,
        _ => false,
    }
}

/// Whether making a descriptor's service surely runs none of the program's code.
fn runs_no_code(value: &Value) -> bool {
    let Value::Descriptor(descriptor) = value else {
        return false;
    };
    !matches!(
        descriptor.implementation,
        Implementation::Factory(_) | Implementation::Type(_)
    )
}

/// The class that is made for the service `service`. An open generic class takes the service's type arguments.
pub fn close_over(class: &Ty, service: &Ty) -> Ty {
    let is_open = class.name().contains('`') && class.arguments().is_empty();
    if is_open {
        class.instantiate(service.arguments().to_vec(), false)
    } else {
        class.clone()
    }
}

impl Machine<'_> {
    /// What `GetService` gives.
    pub fn resolve(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        if is_platform(ty.home()) {
            match (class_name(ty), ty.arguments()) {
                ("IServiceProvider" | "IServiceScopeFactory", _) => return Value::Object(provider),
                ("IEnumerable", [element]) => return self.resolve_all(provider, element),
                _ => {}
            }
        }
        let built_in = self.built_in_service(provider, ty);
        let has_escaped = self
            .state
            .heap
            .get(provider)
            .is_none_or(|object| object.has_escaped);
        let suppliers = self.suppliers(provider, ty, built_in.as_ref());
        let service = self.fork(suppliers, |machine, supplier| match supplier {
            Supplier::Registered {
                position,
                descriptor,
            } => machine.service_at(provider, position, &descriptor, ty),
            Supplier::Container => built_in.clone().unwrap_or(Value::Null),
        });
        if has_escaped {
            service.join(&Value::Unknown)
        } else {
            service
        }
    }

    /// The service that a host registers for a type, if that has a model.
    fn built_in_service(&mut self, provider: ObjectId, ty: &Ty) -> Option<Value> {
        if !is_platform(ty.home()) {
            return None;
        }
        match (class_name(ty), ty.arguments()) {
            ("IConfiguration", _) => self.configuration_of(provider).non_null(),
            ("IHostEnvironment" | "IWebHostEnvironment", _) => {
                let services = self.property(&Value::Object(provider), COLLECTION).id()?;
                Some(Value::Facet(Facet::Environment, services))
            }
            ("IOptions" | "IOptionsMonitor" | "IOptionsSnapshot" | "IOptionsFactory", [_]) => {
                Some(self.options_accessor(provider, ty))
            }
            ("McpServer" | "IMcpServer", _) => Some(Value::Facet(Facet::Server, provider)),
            ("ILogger" | "ILoggerFactory", _) => Some(Value::Foreign(Foreign::Inert)),
            _ => None,
        }
    }

    /// Everything that may supply a service. The last registration wins, so the search runs back to a certain one.
    ///
    /// A built-in service takes the place of the descriptors that stand for the framework's own.
    fn suppliers(&self, provider: ObjectId, ty: &Ty, built_in: Option<&Value>) -> Vec<Supplier> {
        let may_supply = |each: &Value| {
            let is_replaced = built_in.is_some() && is_foreign_descriptor(each);
            supplies(each, ty) != Some(false) && !is_replaced
        };
        let mut suppliers = Vec::new();
        for (position, entry) in self.descriptors(provider).into_iter().enumerate().rev() {
            let mut is_settled = entry.is_certain() && supplies(&entry.value, ty) == Some(true);
            let candidates = entry.value.filter(may_supply);
            for descriptor in candidates.iter().flat_map(Value::alternatives) {
                if stands_for_earlier(descriptor) {
                    is_settled = false;
                } else {
                    suppliers.push(Supplier::Registered {
                        position,
                        descriptor: descriptor.clone(),
                    });
                }
            }
            if is_settled {
                return suppliers;
            }
        }
        suppliers.push(Supplier::Container);
        suppliers
    }

    /// The list that `GetServices` gives.
    pub(super) fn resolve_all(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let resolved = self.resolve_each(provider, ty);
        self.new_list(resolved.into_iter().map(|each| each.service).collect())
    }

    /// Makes each service of a type, in the order of their registration.
    pub fn resolve_each(&mut self, provider: ObjectId, ty: &Ty) -> Vec<Resolved> {
        let mut resolved = Vec::new();
        let descriptors = self.descriptors(provider);
        self.steps += descriptors.len() / 4;
        for (position, entry) in descriptors.iter().enumerate() {
            let Some(Entry {
                value: descriptor,
                presence,
            }) = self.keep_if(entry, |_, each| supplies(each, ty))
            else {
                continue;
            };
            let value = self.map_alternatives(&descriptor, |machine, each| {
                // An item is made as if it were there for certain. The entry says whether it is.
                let making = Entry {
                    value: each.clone(),
                    presence: if runs_no_code(each) {
                        Presence::Once
                    } else {
                        presence
                    },
                };
                machine.visit(&making, |machine, each| {
                    machine.service_at(provider, position, each, ty)
                })
            });
            resolved.push(Resolved {
                service: Entry { value, presence },
                descriptor,
            });
        }
        resolved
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
        // Scopes and the instantiations of an open generic service are not followed, so such a service may be any
        // that was made before.
        if descriptor.lifetime != Lifetime::Singleton || is_open {
            let service = self.make_service(&this, descriptor, ty);
            self.escape(&service, &Holder::Blind);
            return service;
        }

        let singletons = self.property(&this, SINGLETONS);
        let page = self.lazy_property(
            &singletons,
            &(position / SINGLETONS_PER_PAGE).to_string(),
            Role::Helper,
            &Ty::known("singletons page", Vec::new()),
        );
        self.cached(&page, &position.to_string(), |machine| {
            machine.make_service(&this, descriptor, ty)
        })
    }

    /// What an object keeps under a name. `make` makes the value on the paths where it is not there yet.
    pub(super) fn cached(
        &mut self,
        holder: &Value,
        name: &str,
        mut make: impl FnMut(&mut Self) -> Value,
    ) -> Value {
        let held = self.state.stored_field(holder, name).unwrap_or(Value::Null);
        self.map_alternatives(&held, |machine, held| {
            if let Value::Struct(_) = held {
                let known = part_of(held, CACHED).filter(|each| *each != Value::Unknown);
                return known.unwrap_or_default();
            }
            let value = make(machine);
            machine.set_property(holder, name, Value::structure([(CACHED, value.clone())]));
            value
        })
    }

    /// Perhaps disposes of each singleton. That is not certain, since a scope stands for its provider and does not.
    pub(super) fn dispose_singletons(&mut self, provider: &Value) {
        let mut services = Vec::new();
        for page in self.field_values(&self.property(provider, SINGLETONS)) {
            for held in self.field_values(&page) {
                services.push(part_of(&held, CACHED));
            }
        }
        for service in services.iter().flat_map(Value::alternatives) {
            for method in ["Dispose", "DisposeAsync"] {
                if self.class_of(service).is_some() {
                    self.perhaps(|machine| {
                        machine.call_by_name(service, method, &[]);
                    });
                }
            }
        }
    }

    /// What is in the fields of each object that a value may be.
    fn field_values(&self, holder: &Value) -> Vec<Value> {
        let objects = holder
            .alternatives()
            .iter()
            .filter_map(|each| self.state.object(each));
        let fields = objects.flat_map(|object| object.fields.iter());
        fields.map(|(_, value)| value.clone()).collect()
    }

    /// Makes a new service of the type `ty` as a descriptor says.
    pub(super) fn make_service(
        &mut self,
        provider: &Value,
        descriptor: &Descriptor,
        ty: &Ty,
    ) -> Value {
        if self.registry.resolving > MAX_DEPTH {
            return Value::Unknown;
        }
        self.registry.resolving += 1;
        let service =
            match &descriptor.implementation {
                Implementation::Instance(instance) => instance.clone(),
                Implementation::Factory(factory) => self.invoke_with(factory, provider),
                Implementation::Marked {
                    kind,
                    method,
                    serializer_options,
                } => self.marked_item(*kind, method, serializer_options, provider),
                Implementation::Type(class) => self.map_alternatives(class, |machine, class| {
                    match class
                        .ty()
                        .and_then(|class| machine.program_class(&close_over(class, ty)))
                    {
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
        let Some(provider) = self.provider_of(provider) else {
            self.activate(class);
            return Value::Unknown;
        };
        let constructors = self.possible_constructors(provider, class);
        if constructors.is_empty() {
            return self.throw_new("InvalidOperationException");
        }
        self.fork(&constructors, |machine, constructor| {
            let mut arguments = Vec::new();
            for parameter in constructor.parameters() {
                arguments.push(machine.inject(provider, &parameter));
            }
            machine.instantiate(constructor, arguments)
        })
    }

    /// The public constructors, the longest first, up to the first one whose parameters can surely be supplied.
    fn possible_constructors(&mut self, provider: ObjectId, class: &Class) -> Vec<Method> {
        let mut constructors: Vec<Method> = class
            .methods_named(".ctor")
            .filter(Method::is_public)
            .collect();
        if constructors.len() <= 1 {
            return constructors;
        }
        constructors
            .sort_by_cached_key(|each| std::cmp::Reverse(each.signature().parameters.len()));
        let services = self.services_in(provider);
        let is_certain = |ty: &Ty| services.registered.contains(&(ty.clone(), true));
        if let Some(last) = constructors
            .iter()
            .position(|each| each.parameter_types().iter().all(is_certain))
        {
            constructors.truncate(last + 1);
        }
        constructors
    }

    /// The argument that a container gives for a constructor's parameter.
    fn inject(&mut self, provider: ObjectId, parameter: &Parameter) -> Value {
        if parameter
            .attributes
            .has("Microsoft.Extensions.DependencyInjection.FromKeyedServices")
        {
            self.escape_keyed_services(provider);
            return Value::Unknown;
        }
        let service = self.resolve(provider, &parameter.ty);
        let found = service.non_null().unwrap_or_default();
        let may_take_default = service.may_be_null() && parameter.is_optional;
        if may_take_default {
            found.join(&Value::Unknown)
        } else {
            found
        }
    }

    /// Lets whatever is registered under a key escape, since keyed services are not followed.
    fn escape_keyed_services(&mut self, provider: ObjectId) {
        for entry in self.descriptors(provider) {
            if entry
                .descriptors()
                .any(|descriptor| descriptor.key != Value::Null)
            {
                self.escape(&entry.value, &Holder::Blind);
            }
        }
    }
}
