//! Host builders. Each stands for the service collection that it fills.

use std::hash::{BuildHasher, Hash, Hasher};

use super::configuration::Defaults;
use super::{CONFIGURATION, ENVIRONMENT_NAME, HAS_OTHER_CONTAINER, IS_HOSTED, ORIGIN};
use crate::discovery::flow::Note;
use crate::discovery::flow::domain::{Entry, Facet, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, class_name, completed_task, pair};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::Ty;

/// The field of an `IHostBuilder`'s collection that lists the steps which wait for `Build`.
const DEFERRED: &str = "deferred";
/// The collection that stands for any that is not known.
const UNKNOWN_SERVICES: &str = "unknown services";

/// What a deferred step configures, in the order in which `Build` runs them.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Configuration,
    Services,
}

impl Machine<'_> {
    /// The service collection that a value is or adds to. An unknown value gives one that stands for any.
    pub fn services_of(&mut self, value: &Value) -> Option<ObjectId> {
        match value {
            Value::Facet(Facet::HostBuilder | Facet::ServiceBuilder, id) => Some(*id),
            Value::Unknown => Some(self.unknown_services()),
            _ => self
                .state
                .object(value)
                .filter(|object| object.role == Role::Services)
                .and(value.id()),
        }
    }

    pub(super) fn unknown_services(&mut self) -> ObjectId {
        self.global(Role::Services, UNKNOWN_SERVICES)
    }

    /// A number for the calls that have led here.
    pub fn origin(&self) -> Value {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        for site in self.call_stack() {
            (site.method.identity(), site.offset).hash(&mut hasher);
        }
        Value::Long(hasher.finish().cast_signed())
    }

    pub(super) fn new_services(&mut self) -> Value {
        let services = self.new_object(Role::Services, &Ty::known("services", Vec::new()));
        self.set_property(&services, ORIGIN, self.origin());
        services
    }

    pub(super) fn builder_call_of_host(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name) {
            ("Host" | "WebHost" | "WebApplication", name)
                if name.starts_with("Create") && name.ends_with("Builder") =>
            {
                return self.new_host_builder(call, !name.contains("Empty"));
            }
            ("HostApplicationBuilder" | "HostBuilder", ".ctor") => {
                return self.new_host_builder(call, call.class != "HostBuilder");
            }
            ("HostApplicationBuilderSettings" | "WebApplicationOptions", ".ctor") => {
                return Some(self.new_object(Role::Data, &call.callee.owner));
            }
            _ => {}
        }
        let this = call.values.first().filter(|_| !call.is_constructor())?;
        let is_builder = class_name(call.type_of(0)).ends_with("Builder")
            || class_name(call.type_of(0)).ends_with("BuilderContext");
        let services = match this {
            Value::Facet(Facet::HostBuilder | Facet::ServiceBuilder, id) => *id,
            Value::Unknown if is_builder && class_name(call.type_of(0)).contains("Host") => {
                self.unknown_services()
            }
            _ => return None,
        };
        let collection = Value::Object(services);
        Some(match (call.name, &call.values[1..]) {
            ("get_Services", []) => collection,
            ("get_Configuration", []) => self
                .property(&collection, CONFIGURATION)
                .filter(|each| *each != Value::Null)
                .unwrap_or_default(),
            ("get_Environment" | "get_HostingEnvironment", []) => {
                Value::Facet(Facet::Environment, services)
            }
            ("get_Logging" | "get_Metrics", []) => Value::Facet(Facet::ServiceBuilder, services),
            ("get_Host" | "get_WebHost", []) => this.clone(),
            ("ConfigureServices" | "ConfigureLogging", [step]) => {
                self.add_step(this, services, Stage::Services, call, step)
            }
            ("ConfigureAppConfiguration" | "ConfigureHostConfiguration", [step]) => {
                self.add_step(this, services, Stage::Configuration, call, step)
            }
            ("ConfigureWebHost" | "ConfigureWebHostDefaults", [step]) => {
                self.invoke(step, std::slice::from_ref(this));
                this.clone()
            }
            ("UseStartup", []) => {
                let class = Value::Type(call.callee.type_arguments.first()?.clone());
                self.add_step(this, services, Stage::Services, call, &class)
            }
            ("UseServiceProviderFactory" | "ConfigureContainer", given) => {
                self.set_property(&collection, HAS_OTHER_CONTAINER, true.into());
                for value in given {
                    self.escape(value, &Holder::Blind);
                }
                this.clone()
            }
            (
                "UseEnvironment" | "UseContentRoot" | "UseSetting" | "UseConfiguration"
                | "ConfigureDefaults",
                _,
            ) => {
                self.set_property(&collection, ENVIRONMENT_NAME, Value::Unknown);
                self.add_source(&self.property(&collection, CONFIGURATION), Value::Unknown);
                this.clone()
            }
            ("Build", [])
                if matches!(this, Value::Facet(Facet::HostBuilder, _) | Value::Unknown) =>
            {
                self.build_host(services)
            }
            ("RunConsoleAsync" | "Start" | "StartAsync", _) => {
                let host = self.build_host(services);
                self.run_host(&host, call.name == "RunConsoleAsync");
                if call.name == "Start" {
                    host
                } else {
                    completed_task(host)
                }
            }
            _ => return None,
        })
    }

    fn new_host_builder(&mut self, call: &Call<'_>, has_defaults: bool) -> Option<Value> {
        let given = call.values.first().cloned().unwrap_or(Value::Null);
        let takes_settings = call
            .callee
            .parameters
            .first()
            .is_some_and(|ty| ty.name() != Ty::VECTOR)
            && given != Value::Null;
        let setting = |machine: &Self, name: &str| {
            if takes_settings {
                machine.property(&given, name)
            } else {
                Value::Null
            }
        };
        let arguments = if takes_settings {
            setting(self, "Args")
        } else {
            given.clone()
        };
        let has_defaults = setting(self, "DisableDefaults")
            .truth()
            .map(|is_disabled| has_defaults && !is_disabled);

        let services = self.new_services();
        let id = services.id()?;
        self.set_property(&services, IS_HOSTED, true.into());
        self.add_foreign_services(id);
        if class_name(&call.callee.returns).starts_with('I') || call.class == "HostBuilder" {
            let steps = self.new_list(Vec::new());
            self.set_property(&services, DEFERRED, steps);
        }
        let is_plain = setting(self, "Configuration") == Value::Null
            && matches!(
                setting(self, "ContentRootPath"),
                Value::Null | Value::BuildPath(_)
            );
        let defaults = Defaults {
            arguments,
            has_defaults: has_defaults.filter(|_| is_plain),
            is_web: call.class.starts_with("Web"),
            environment_name: setting(self, "EnvironmentName"),
        };
        let (configuration, environment_name) = self.host_configuration(&defaults);
        self.set_property(&services, CONFIGURATION, configuration);
        self.set_property(&services, ENVIRONMENT_NAME, environment_name);
        self.when(has_defaults, |machine| machine.note(Note::DefaultHost));
        Some(Value::Facet(Facet::HostBuilder, id))
    }

    /// An `IHostBuilder` keeps a step until `Build`, and any other builder runs it at once.
    fn add_step(
        &mut self,
        builder: &Value,
        services: ObjectId,
        stage: Stage,
        call: &Call<'_>,
        step: &Value,
    ) -> Value {
        let takes_context = call
            .callee
            .parameters
            .last()
            .is_some_and(|ty| ty.arguments().len() == 2);
        let step = pair(takes_context.into(), step.clone());
        let deferred = self.property(&Value::Object(services), DEFERRED);
        self.for_each(&deferred, |machine, deferred| {
            match deferred.id() {
                Some(id) => machine.edit_entries(id, |steps| {
                    steps.push(Entry::once(pair(Value::Int(stage as i32), step.clone())))
                }),
                None => machine.run_step(services, stage, &step),
            }
            Value::Unknown
        });
        builder.clone()
    }

    fn run_step(&mut self, services: ObjectId, stage: Stage, step: &Value) {
        let step = Entry::once(step.clone());
        let context = Value::Facet(Facet::HostBuilder, services);
        let target = match stage {
            Stage::Services => Value::Object(services),
            Stage::Configuration => self.property(&Value::Object(services), CONFIGURATION),
        };
        let arguments = if step.part(Entry::KEY).truth() == Some(true) {
            vec![context, target]
        } else {
            vec![target]
        };
        match step.part(Entry::VALUE) {
            Value::Type(class) => self.run_startup_class(services, &class),
            action => drop(self.invoke(&action, &arguments)),
        }
    }

    /// The class that `UseStartup` names.
    fn run_startup_class(&mut self, services: ObjectId, ty: &Ty) {
        let class = self.program_class(ty).filter(|class| {
            let is_for_environment = |name: &str| {
                name.starts_with("Configure") && !matches!(name, "Configure" | "ConfigureServices")
            };
            !class
                .methods()
                .any(|method| method.is_public() && is_for_environment(&method.name()))
        });
        let Some((class, constructor)) = class.and_then(|class| {
            class
                .methods_named(".ctor")
                .next()
                .map(|first| (class, first))
        }) else {
            return self.expose_type(ty);
        };
        let argument = |machine: &Self, ty: &Ty| match class_name(ty) {
            "IConfiguration" => machine.property(&Value::Object(services), CONFIGURATION),
            "IWebHostEnvironment" | "IHostEnvironment" => {
                Value::Facet(Facet::Environment, services)
            }
            _ => Value::Unknown,
        };
        let mut arguments = constructor
            .parameter_types()
            .iter()
            .map(|ty| argument(self, ty))
            .collect();
        let startup = self.instantiate(&constructor, &mut arguments);
        for method in class.all_methods() {
            let this = (!method.is_static()).then(|| startup.clone());
            match &*method.name() {
                "ConfigureServices" => drop(self.follow(
                    &method,
                    this.into_iter().chain([Value::Object(services)]).collect(),
                )),
                "Configure" => self.run_callback(&Value::delegate(
                    method.clone(),
                    this.unwrap_or(Value::Null),
                )),
                _ => {}
            }
        }
    }

    fn build_host(&mut self, services: ObjectId) -> Value {
        let deferred = self.property(&Value::Object(services), DEFERRED);
        self.set_property(&Value::Object(services), DEFERRED, Value::Null);
        let steps = self.entries(&deferred);
        for stage in [Stage::Configuration, Stage::Services] {
            for step in steps.iter().filter(|step| {
                step.part(Entry::KEY)
                    .integer()
                    .is_none_or(|own| own == stage as i64)
            }) {
                self.visit(step, |machine, _| {
                    machine.run_step(services, stage, &step.part(Entry::VALUE));
                    Value::Unknown
                });
            }
        }
        Value::Facet(Facet::Host, self.build_provider(services))
    }
}
