//! Host builders. Each stands for the service collection that it fills.

use std::hash::{BuildHasher, Hash, Hasher};

use super::configuration::section_of;
use super::fields::{CONFIGURATION, ENVIRONMENT_NAME, HAS_OTHER_CONTAINER, IS_HOSTED, ORIGIN};
use super::sources::HostDefaults;
use super::start::RunMode;
use crate::discovery::flow::domain::{Entry, Facet, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, class_name, completed_task};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::{Class, Ty};

/// The field of an `IHostBuilder`'s collection that lists the steps which wait for `Build`.
const DEFERRED: &str = "deferred";
/// The collection that stands for any that is not known.
const UNKNOWN_SERVICES: &str = "unknown services";

/// What a step of a host builder configures.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Configuration = 0,
    Services = 1,
}

/// A step of a host builder, such as `ConfigureServices`, is a struct with these fields.
const STAGE: &str = "stage";
/// The delegate to call, or the `Type` that `UseStartup` names.
const ACTION: &str = "action";
/// Whether the delegate takes the builder's context before what it configures.
const TAKES_CONTEXT: &str = "takes context";

/// Whether a start-up class has a method for one environment, such as `ConfigureDevelopmentServices`.
fn depends_on_environment(class: &Class) -> bool {
    let is_for_environment = |name: &str| {
        name.starts_with("Configure") && !matches!(name, "Configure" | "ConfigureServices")
    };
    class
        .methods()
        .any(|method| method.is_public() && is_for_environment(&method.name()))
}

impl Machine<'_> {
    /// The service collection that a value is or adds to. An unknown value gives one that stands for any.
    pub fn services_of(&mut self, value: &Value) -> Option<ObjectId> {
        match value {
            Value::Facet(Facet::HostBuilder | Facet::ServiceBuilder, id) => Some(*id),
            Value::Unknown => Some(self.unknown_services()),
            _ if self.state.has_role(value, Role::Services) => value.id(),
            _ => None,
        }
    }

    /// The service collection that stands for any that is not known.
    pub fn unknown_services(&mut self) -> ObjectId {
        self.global(Role::Services, UNKNOWN_SERVICES)
    }

    /// A hash of the calls that have led to the current instruction.
    pub fn origin(&self) -> Value {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        for site in self.call_stack() {
            (site.method.identity(), site.offset).hash(&mut hasher);
        }
        Value::Long(hasher.finish().cast_signed())
    }

    /// A new, empty service collection that remembers where it was made.
    pub(super) fn new_services(&mut self) -> Value {
        let services = self.new_object(Role::Services, &Ty::known("services", Vec::new()));
        self.set_property(&services, ORIGIN, self.origin());
        services
    }

    /// Models the calls that make a host builder, and the calls on one.
    pub(super) fn host_builder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name) {
            ("Host" | "WebHost" | "WebApplication", name)
                if name.starts_with("Create") && name.ends_with("Builder") =>
            {
                self.new_host_builder(call)
            }
            ("HostApplicationBuilder" | "HostBuilder", ".ctor") => self.new_host_builder(call),
            ("HostApplicationBuilderSettings" | "WebApplicationOptions", ".ctor") => {
                Some(self.new_object(Role::Data, &call.callee.owner))
            }
            _ => {
                let this = call.receiver()?;
                let class = call.class_of(0);
                let is_host_builder = class.contains("Host")
                    && (class.ends_with("Builder") || class.ends_with("BuilderContext"));
                let services = match this {
                    Value::Facet(Facet::HostBuilder | Facet::ServiceBuilder, id) => *id,
                    Value::Unknown if is_host_builder => self.unknown_services(),
                    _ => return None,
                };
                self.call_on_host_builder(call, this, services)
            }
        }
    }

    /// Models the members of the builder `this`, which fills the collection `services`.
    fn call_on_host_builder(
        &mut self,
        call: &Call<'_>,
        this: &Value,
        services: ObjectId,
    ) -> Option<Value> {
        let collection = Value::Object(services);
        // An arm that does not return gives the builder back, for the next call in a chain.
        match (call.name, &call.values[1..]) {
            ("get_Services", []) => return Some(collection),
            ("get_Configuration", []) => {
                return Some(
                    self.configuration_of(services)
                        .non_null()
                        .unwrap_or_default(),
                );
            }
            ("get_Environment" | "get_HostingEnvironment", []) => {
                return Some(Value::Facet(Facet::Environment, services));
            }
            ("get_Logging" | "get_Metrics", []) => {
                return Some(Value::Facet(Facet::ServiceBuilder, services));
            }
            ("get_Host" | "get_WebHost", []) => {}
            ("ConfigureServices" | "ConfigureLogging", [action]) => {
                self.add_step(services, Stage::Services, call, action)
            }
            ("ConfigureAppConfiguration" | "ConfigureHostConfiguration", [action]) => {
                self.add_step(services, Stage::Configuration, call, action)
            }
            ("ConfigureWebHost" | "ConfigureWebHostDefaults", [action]) => {
                self.invoke_with(action, this);
            }
            ("UseStartup", []) => {
                let class = Value::Type(call.callee.type_arguments.first()?.clone());
                self.add_step(services, Stage::Services, call, &class);
            }
            ("UseServiceProviderFactory" | "ConfigureContainer", given) => {
                self.set_property(&collection, HAS_OTHER_CONTAINER, true.into());
                self.escape_all(given, &Holder::Blind);
            }
            (
                "UseEnvironment" | "UseContentRoot" | "UseSetting" | "UseConfiguration"
                | "ConfigureDefaults",
                _,
            ) => {
                self.set_property(&collection, ENVIRONMENT_NAME, Value::Unknown);
                self.add_source(&self.configuration_of(services), Value::Unknown);
            }
            ("Build", [])
                if matches!(this, Value::Facet(Facet::HostBuilder, _) | Value::Unknown) =>
            {
                return Some(self.build_host(services));
            }
            ("RunConsoleAsync" | "Start" | "StartAsync", _) => {
                let host = self.build_host(services);
                let mode = if call.name == "RunConsoleAsync" {
                    RunMode::Blocking
                } else {
                    RunMode::Background
                };
                self.run_host(&host, mode);
                return Some(if call.name == "Start" {
                    host
                } else {
                    completed_task(host)
                });
            }
            _ => return None,
        }
        Some(this.clone())
    }

    /// The configuration of a service collection or a provider. It is null unless a host has made the collection.
    pub(super) fn configuration_of(&self, services: ObjectId) -> Value {
        self.property(&Value::Object(services), CONFIGURATION)
    }

    /// Makes a host builder, with its service collection and its configuration.
    fn new_host_builder(&mut self, call: &Call<'_>) -> Option<Value> {
        // The first argument, if there is one, is either the command line or an object of settings.
        let given = call.value_or_null(0);
        let takes_settings = *given != Value::Null
            && call
                .callee
                .parameters
                .first()
                .is_some_and(|ty| ty.name() != Ty::VECTOR);
        let setting = |name: &str| {
            if takes_settings {
                self.property(given, name)
            } else {
                Value::Null
            }
        };
        let is_empty_builder = call.class == "HostBuilder" || call.name.contains("Empty");
        let has_defaults = setting("DisableDefaults")
            .truth()
            .map(|is_disabled| !is_empty_builder && !is_disabled);
        let has_usual_sources = setting("Configuration") == Value::Null
            && matches!(
                setting("ContentRootPath"),
                Value::Null | Value::BuildPath(_)
            );
        let defaults = HostDefaults {
            arguments: if takes_settings {
                setting("Args")
            } else {
                given.clone()
            },
            has_defaults: if has_usual_sources {
                has_defaults
            } else {
                None
            },
            is_web: call.class.starts_with("Web"),
            environment_name: setting("EnvironmentName"),
        };

        let services = self.new_services();
        let id = services.id()?;
        self.set_property(&services, IS_HOSTED, true.into());
        self.add_foreign_services(id);
        let defers_steps =
            class_name(&call.callee.returns).starts_with('I') || call.class == "HostBuilder";
        if defers_steps {
            let steps = self.new_list(Vec::new());
            self.set_property(&services, DEFERRED, steps);
        }
        let configuration = self.new_configuration();
        let environment_name = self.add_host_sources(&configuration, &defaults);
        if self.conditions.models_logging {
            let section = section_of(&configuration, "Logging");
            self.when(has_defaults, |machine| {
                machine.add_default_logging(id, section.clone())
            });
        }
        self.set_property(&services, CONFIGURATION, configuration);
        self.set_property(&services, ENVIRONMENT_NAME, environment_name);
        Some(Value::Facet(Facet::HostBuilder, id))
    }

    /// Gives a builder a step. An `IHostBuilder` keeps the step until `Build`, and any other builder runs it at once.
    fn add_step(&mut self, services: ObjectId, stage: Stage, call: &Call<'_>, action: &Value) {
        let takes_context = call
            .callee
            .parameters
            .last()
            .is_some_and(|ty| ty.arguments().len() == 2);
        let step = Value::structure([
            (STAGE, Value::Int(stage as i32)),
            (ACTION, action.clone()),
            (TAKES_CONTEXT, takes_context.into()),
        ]);
        let deferred = self.property(&Value::Object(services), DEFERRED);
        self.for_alternatives(&deferred, |machine, deferred| match deferred.id() {
            Some(id) => machine.push_entry(id, Entry::once(step.clone())),
            None => machine.run_step(services, stage, &Entry::once(step.clone())),
        });
    }

    /// Runs one step that [`Self::add_step`] has made.
    fn run_step(&mut self, services: ObjectId, stage: Stage, step: &Entry) {
        let mut arguments = Vec::new();
        if step.part(TAKES_CONTEXT).truth() == Some(true) {
            arguments.push(Value::Facet(Facet::HostBuilder, services));
        }
        arguments.push(match stage {
            Stage::Services => Value::Object(services),
            Stage::Configuration => self.configuration_of(services),
        });
        match step.part(ACTION) {
            Value::Type(class) => self.run_startup_class(services, &class),
            action => {
                self.invoke(&action, &arguments);
            }
        }
    }

    /// Makes an object of the class that `UseStartup` names, and calls its `ConfigureServices` and its `Configure`.
    fn run_startup_class(&mut self, services: ObjectId, ty: &Ty) {
        let Some(class) = self
            .program_class(ty)
            .filter(|class| !depends_on_environment(class))
        else {
            return self.expose_type(ty);
        };
        let Some(constructor) = class.methods_named(".ctor").next() else {
            return self.expose_type(ty);
        };
        let argument = |ty: &Ty| match class_name(ty) {
            "IConfiguration" => self.configuration_of(services),
            "IWebHostEnvironment" | "IHostEnvironment" => {
                Value::Facet(Facet::Environment, services)
            }
            _ => Value::Unknown,
        };
        let arguments = constructor.parameter_types().iter().map(argument).collect();
        let startup = self.instantiate(&constructor, arguments);
        for method in class.all_methods() {
            match &*method.name() {
                "ConfigureServices" => {
                    let mut arguments = vec![Value::Object(services)];
                    if !method.is_static() {
                        arguments.insert(0, startup.clone());
                    }
                    self.follow(&method, arguments);
                }
                "Configure" => {
                    let target = if method.is_static() {
                        Value::Null
                    } else {
                        startup.clone()
                    };
                    self.run_callback(&Value::delegate(method.clone(), target));
                }
                _ => {}
            }
        }
    }

    /// Runs the deferred steps, those for the configuration first, and then builds the container.
    fn build_host(&mut self, services: ObjectId) -> Value {
        let deferred = self.property(&Value::Object(services), DEFERRED);
        self.set_property(&Value::Object(services), DEFERRED, Value::Null);
        let steps = self.entries(&deferred);
        for stage in [Stage::Configuration, Stage::Services] {
            for step in &steps {
                let may_be_due = step
                    .part(STAGE)
                    .integer()
                    .is_none_or(|own| own == stage as i64);
                if may_be_due {
                    self.for_entry(step, |machine, _| machine.run_step(services, stage, step));
                }
            }
        }
        Value::Facet(Facet::Host, self.build_provider(services))
    }
}
