//! The options pattern: the steps that are registered for a class of options, and the object that they make.

use super::CONFIGURATION;
use crate::discovery::flow::domain::{Descriptor, Entry, Implementation, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::sdk::{is_followed_options, names_sdk};
use crate::discovery::reflection::{Ty, is_platform};

const CONFIGURE: &str = "Microsoft.Extensions.Options.IConfigureOptions`1";
const POST_CONFIGURE: &str = "Microsoft.Extensions.Options.IPostConfigureOptions`1";
const VALIDATE: &str = "Microsoft.Extensions.Options.IValidateOptions`1";
/// The services through which options are got. The program may put its own in place of the framework's.
const ACCESSORS: [&str; 3] = ["IOptions", "IOptionsFactory", "IOptionsMonitor"];
/// The service that stands for the options that a host makes when it starts, in order to validate them.
const VALIDATED_ON_START: &str = "validated on start`1";
/// The fields of an `OptionsBuilder<T>`, and of an `IOptions<T>` or its kin.
const SERVICES: &str = "services";
const NAME: &str = "name";
const PROVIDER: &str = "provider";
const ACCESSOR: &str = "accessor";

/// The type of the service that configures options, before or after the others.
pub fn step_type(options: &Ty, is_post: bool) -> Value {
    Value::Type(Ty::known(
        if is_post { POST_CONFIGURE } else { CONFIGURE },
        vec![options.clone()],
    ))
}

/// Whether a step with this name applies to the unnamed options. Null is the name of a step for all.
fn applies(name: &Value) -> Option<bool> {
    name.decide(|each| match each {
        Value::Null => Some(true),
        _ => each.text().map(str::is_empty),
    })
}

impl Machine<'_> {
    pub(super) fn options_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.class.contains("Options") || call.is_constructor() {
            return None;
        }
        let this = call.values.first()?;
        match (call.class, call.name) {
            ("Options", "Create") => Some(self.new_helper("IOptions", [("Value", this.clone())])),
            (_, "get_Value" | "get_CurrentValue" | "Get" | "Create")
                if call.class.starts_with("IOptions") =>
            {
                self.access_options(call, this)
            }
            _ if class_name(call.type_of(0)) == "IServiceCollection" => {
                let services = self.services_of(this)?;
                self.register_options(call, services)
            }
            _ if class_name(call.type_of(0)) == "OptionsBuilder" => {
                let known = self.state.object(this).is_some();
                let services = if known {
                    self.property(this, SERVICES).id()?
                } else {
                    self.services_of(this)?
                };
                match call.name {
                    "get_Services" => return Some(Value::Object(services)),
                    "ValidateOnStart" => {
                        self.validate_on_start(services, call.type_of(0).arguments().first()?)
                    }
                    "ValidateDataAnnotations" => {}
                    _ => self.add_options_step(
                        call,
                        services,
                        call.type_of(0).arguments().first()?,
                        self.property(this, NAME),
                    )?,
                }
                Some(this.clone())
            }
            _ => None,
        }
    }

    fn register_options(&mut self, call: &Call<'_>, services: ObjectId) -> Option<Value> {
        let name = call.argument_of("String").cloned();
        let collection = Value::Object(services);
        match (call.name, call.callee.type_arguments.first()) {
            ("AddOptions", None) => {}
            ("AddOptions" | "AddOptionsWithValidateOnStart", Some(options))
                if call.callee.type_arguments.len() == 1 =>
            {
                if call.name != "AddOptions" {
                    self.validate_on_start(services, options);
                }
                let name = name
                    .filter(|name| *name != Value::Null)
                    .unwrap_or("".into());
                return Some(
                    self.new_helper("OptionsBuilder", [(SERVICES, collection), (NAME, name)]),
                );
            }
            ("ConfigureOptions", class) => {
                let given = call.values.get(1).cloned();
                let ty = class
                    .cloned()
                    .or_else(|| given.as_ref()?.ty().cloned())
                    .or_else(|| self.type_of(given.as_ref()?))?;
                let implementation = match given {
                    Some(instance @ Value::Object(_)) => Implementation::Instance(instance),
                    _ => Implementation::Type(Value::Type(ty.clone())),
                };
                self.program_class(&ty)?;
                let ancestry = self.world.ancestry(&ty);
                let is_step =
                    |each: &&Ty| matches!(each.name(), CONFIGURE | POST_CONFIGURE | VALIDATE);
                // A class that inherits its interface from the framework's `ConfigureOptions<T>` is not modelled.
                ancestry.iter().find(is_step)?;
                for service in ancestry.iter().filter(is_step) {
                    self.add_descriptor(
                        services,
                        self.descriptor(Value::Type(service.clone()), implementation.clone()),
                    );
                }
            }
            (method, Some(options)) => {
                let name = if method.ends_with("All") {
                    Value::Null
                } else {
                    name.unwrap_or("".into())
                };
                self.add_options_step(call, services, options, name)?;
            }
            _ => return None,
        }
        self.add_foreign_services(services);
        Some(collection)
    }

    fn add_options_step(
        &mut self,
        call: &Call<'_>,
        services: ObjectId,
        options: &Ty,
        name: Value,
    ) -> Option<()> {
        let section = call.argument_of("IConfiguration").cloned();
        let implementation = match call.name.trim_start_matches("Post").trim_end_matches("All") {
            "BindConfiguration" => Implementation::Bind {
                name,
                section: call.argument_of("String")?.clone(),
            },
            "Bind" | "Configure" if section.is_some() => {
                // The binder's own options may open properties that are not public.
                let has_binder_options = call
                    .argument_of("Action")
                    .is_some_and(|each| *each != Value::Null);
                Implementation::Bind {
                    name,
                    section: section.filter(|_| !has_binder_options).unwrap_or_default(),
                }
            }
            "Configure" => {
                let dependencies = call
                    .callee
                    .parameters
                    .last()?
                    .arguments()
                    .get(1..)?
                    .to_vec();
                Implementation::Configure {
                    name,
                    action: call.values.last()?.clone(),
                    dependencies,
                }
            }
            "Validate" => {
                let test = call
                    .callee
                    .parameters
                    .iter()
                    .find(|ty| class_name(ty) == "Func")?
                    .arguments();
                let dependencies = test.get(1..test.len() - 1)?.to_vec();
                Implementation::Configure {
                    name,
                    action: call.argument_of("Func")?.clone(),
                    dependencies,
                }
            }
            _ => return None,
        };
        // The framework makes its own options whenever it likes.
        if let Implementation::Configure { action, .. } = &implementation
            && self.program_class(options).is_none()
            && !is_followed_options(options)
        {
            self.run_callback(action);
        }
        let service = match call.name {
            "Validate" => Value::Type(Ty::known(VALIDATE, vec![options.clone()])),
            name => step_type(options, name.starts_with("Post")),
        };
        self.add_descriptor(services, self.descriptor(service, implementation));
        Some(())
    }

    fn validate_on_start(&mut self, services: ObjectId, options: &Ty) {
        let service = Value::Type(Ty::known(VALIDATED_ON_START, vec![options.clone()]));
        self.add_descriptor(
            services,
            self.descriptor(service, Implementation::Instance(Value::Null)),
        );
    }

    /// Makes the SDK's options once more where a host validates them, which runs their steps again.
    pub(super) fn make_validated_options(&mut self, provider: ObjectId) {
        for entry in self.descriptors(provider) {
            let services = entry
                .descriptors()
                .filter_map(|descriptor| descriptor.service.ty());
            let validated = services
                .filter(|ty| ty.name() == VALIDATED_ON_START)
                .flat_map(Ty::arguments);
            for options in validated
                .filter(|options| is_followed_options(options))
                .cloned()
                .collect::<Vec<_>>()
            {
                self.when(entry.is_certain().then_some(true), |machine| {
                    drop(machine.monitored_options(provider, &options))
                });
            }
        }
    }

    fn monitored_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let name = format!("monitored {}", ty.name());
        self.cached(&Value::Object(provider), &name, |machine| {
            machine.create_options(provider, ty)
        })
    }

    /// Whether the program has registered its own way to get these options.
    fn has_own_accessor(&self, provider: ObjectId, options: &Ty) -> bool {
        let is_accessor = |ty: &Ty| {
            let is_for_these = ty.arguments().first().is_none_or(|own| own == options);
            is_platform(ty.home()) && ACCESSORS.contains(&class_name(ty)) && is_for_these
        };
        let is_own = |descriptor: &Descriptor| {
            descriptor.implementation != Implementation::External
                && descriptor.service.ty().is_some_and(is_accessor)
        };
        self.descriptors(provider)
            .iter()
            .any(|entry| entry.descriptors().any(is_own))
    }

    pub(super) fn options_accessor(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        self.new_helper(
            "IOptions",
            [
                (PROVIDER, Value::Object(provider)),
                (ACCESSOR, Value::Type(ty.clone())),
            ],
        )
    }

    fn access_options(&mut self, call: &Call<'_>, accessor: &Value) -> Option<Value> {
        self.state
            .object(accessor)
            .filter(|object| object.role == Role::Helper)?;
        let provider = self.property(accessor, PROVIDER);
        if provider == Value::Null {
            return Some(self.property(accessor, "Value"));
        }
        call.values
            .get(1)
            .map_or(Some(true), applies)
            .filter(|is_unnamed| *is_unnamed)?;
        let ty = self.property(accessor, ACCESSOR).ty()?.clone();
        let (provider, options) = (provider.id()?, ty.arguments().first()?);
        Some(match class_name(&ty) {
            "IOptions" => self.shared_options(provider, options),
            "IOptionsMonitor" => self.monitored_options(provider, options),
            _ => self.create_options(provider, options),
        })
    }

    /// The `Value` of `IOptions<T>`, which is made once.
    pub fn shared_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let name = format!("options {}", ty.name());
        self.cached(&Value::Object(provider), &name, |machine| {
            machine.create_options(provider, ty)
        })
    }

    /// Makes the unnamed options, as `IOptionsFactory<T>` does.
    pub fn create_options(&mut self, provider: ObjectId, ty: &Ty) -> Value {
        let constructor = self.program_class(ty).and_then(|class| {
            class
                .methods_named(".ctor")
                .find(|each| each.parameter_types().is_empty())
        });
        let options = match constructor {
            Some(constructor) => self.instantiate(&constructor, &mut Vec::new()),
            None if is_followed_options(ty) => self.new_object(Role::Settings, ty),
            None => return Value::Unknown,
        };
        if self.registry.resolving_options.contains(ty) {
            return Value::Unknown;
        }
        self.registry.resolving_options.push(ty.clone());
        for phase in [CONFIGURE, POST_CONFIGURE, VALIDATE] {
            let service = Ty::known(phase, vec![ty.clone()]);
            for (position, entry) in self.descriptors(provider).iter().enumerate() {
                // A library that is blind to the SDK cannot configure the SDK's options.
                let is_step = |_: &mut Self, each: &Value| match each {
                    Value::Descriptor(own)
                        if own.implementation == Implementation::External
                            && is_platform(ty.home()) =>
                    {
                        Some(false)
                    }
                    _ => Self::supplies(each, &service),
                };
                let Some(step) = self.keep_if(entry, is_step) else {
                    continue;
                };
                self.run_options_step(provider, position, &step, &options, &service);
            }
        }
        self.registry.resolving_options.pop();
        if is_followed_options(ty) && self.has_own_accessor(provider, ty) {
            self.escape(
                &options,
                &Holder::Named("the program's own source of options".into()),
            );
        }
        if self.registry.exposed_types.contains(ty) {
            self.escape(&options, &Holder::Blind);
        }
        options
    }

    fn run_options_step(
        &mut self,
        provider: ObjectId,
        position: usize,
        step: &Entry,
        options: &Value,
        service: &Ty,
    ) {
        self.visit(step, |machine, step| {
            machine.for_each(step, |machine, each| {
                match each {
                    Value::Descriptor(descriptor) => {
                        machine.apply_step(provider, position, each, descriptor, options, service)
                    }
                    _ => machine.escape(
                        options,
                        &Holder::Named("a step that configures the options".into()),
                    ),
                }
                Value::Unknown
            })
        });
    }

    fn apply_step(
        &mut self,
        provider: ObjectId,
        position: usize,
        step: &Value,
        descriptor: &Descriptor,
        options: &Value,
        service: &Ty,
    ) {
        if service.name() == VALIDATE {
            self.may_throw(Value::Unknown);
        }
        match &descriptor.implementation {
            Implementation::Configure {
                name,
                action,
                dependencies,
            } => self.when(applies(name), |machine| {
                let services: Vec<Value> = dependencies
                    .iter()
                    .map(|ty| {
                        machine
                            .resolve(provider, ty)
                            .filter(|each| *each != Value::Null)
                            .unwrap_or_default()
                    })
                    .collect();
                machine.invoke(action, &[std::slice::from_ref(options), &services].concat());
            }),
            Implementation::Bind { name, section } => self.when(applies(name), |machine| {
                let section = match section {
                    Value::Text(path) => machine.section(
                        &machine.property(&Value::Object(provider), CONFIGURATION),
                        path,
                    ),
                    _ => section.clone(),
                };
                machine.bind(&section, options);
            }),
            Implementation::ServerSetup => self.add_registered_items(provider, options),
            Implementation::Hook { property, callback } => {
                self.add_hook(options, property, callback)
            }
            Implementation::Apps
            | Implementation::AuthorizationFilters
            | Implementation::Earlier => {}
            _ => {
                let object = self.service_at(provider, position, step, service);
                self.for_each(&object, |machine, object| {
                    let named = ["".into(), options.clone()];
                    let done = match service.name() {
                        POST_CONFIGURE => machine.call_by_name(object, "PostConfigure", &named),
                        VALIDATE => machine.call_by_name(object, "Validate", &named),
                        _ => machine
                            .call_by_name(object, "Configure", &named)
                            .or_else(|| machine.call_by_name(object, "Configure", &named[1..])),
                    };
                    // A step whose type is not constant is most likely for other options, but may be for these.
                    if done.is_none()
                        && (descriptor.service.ty().is_some() && names_sdk(service)
                            || machine.class_of(options).is_some())
                    {
                        machine.escape(
                            options,
                            &Holder::Named("a step that configures the options".into()),
                        );
                    }
                    Value::Unknown
                });
            }
        }
    }
}
