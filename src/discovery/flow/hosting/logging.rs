//! The calls that set up logging. They are modelled only in a run that is made for `stdout-logging`.
//!
//! As in the framework, each call adds descriptors to the service collection, or takes some out.

use super::options_factory::OptionsPhase;
use crate::discovery::flow::domain::{Entry, Facet, Implementation, LogStep, ObjectId, Value};
use crate::discovery::flow::framework::{Call, Removal, class_name};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

pub(super) const LOGGER_PROVIDER: &str = "Microsoft.Extensions.Logging.ILoggerProvider";
pub(super) const CONSOLE_PROVIDER: &str =
    "Microsoft.Extensions.Logging.Console.ConsoleLoggerProvider";
pub(super) const CONSOLE_OPTIONS: &str =
    "Microsoft.Extensions.Logging.Console.ConsoleLoggerOptions";
pub(super) const FILTER_OPTIONS: &str = "Microsoft.Extensions.Logging.LoggerFilterOptions";

/// The property of `LoggerFilterOptions` that lists the rules.
pub(super) const RULES: &str = "Rules";
/// A rule is a struct with these fields. Each is null where the rule says nothing.
pub(super) const PROVIDER: &str = "provider";
pub(super) const CATEGORY: &str = "category";
/// The level as a struct with the field [`NUMBER`], since the number of `Trace` is zero and so would be null.
pub(super) const LEVEL: &str = "level";
pub(super) const NUMBER: &str = "number";
/// The delegate that decides, and how many parameters it takes.
pub(super) const FILTER: &str = "filter";
pub(super) const FILTER_ARITY: &str = "filter arity";
/// The key of the setting that the rule comes from.
pub(super) const SETTING: &str = "setting";

/// The field of what `LoggerFactory.Create` gives that holds the factory's own provider.
pub const FACTORY_PROVIDER: &str = "logging provider";

/// A level in the form that a rule keeps it in.
pub(super) fn rule_level(number: Value) -> Value {
    Value::structure([(NUMBER, number)])
}

/// The rule that an overload of `AddFilter` makes.
fn rule_of(call: &Call<'_>) -> Value {
    let provider = match call.callee.type_arguments.first() {
        Some(ty) if ty.is_unbound() => Value::Unknown,
        Some(ty) => ty.name().into(),
        None => Value::Null,
    };
    let given = |class: &str| call.argument_of(class).cloned();
    let mut parameters = call.callee.parameters.iter();
    let delegate = parameters.find(|ty| class_name(ty) == "Func");
    // The last type argument of a `Func` is its result.
    let arity = delegate.map_or(0, |ty| ty.arguments().len().saturating_sub(1));
    Value::structure([
        (PROVIDER, provider),
        (CATEGORY, given("String").unwrap_or(Value::Null)),
        (LEVEL, given("LogLevel").map_or(Value::Null, rule_level)),
        (FILTER, given("Func").unwrap_or(Value::Null)),
        (FILTER_ARITY, Value::count(arity)),
    ])
}

impl Machine<'_> {
    /// Adds what a host with defaults has: the rules of the section `Logging`, and the console logger.
    pub(super) fn add_default_logging(&mut self, services: ObjectId, section: Value) {
        self.add_log_step(services, FILTER_OPTIONS, LogStep::Section, section);
        self.add_console_logger(services);
    }

    /// Models the extension methods of `ILoggingBuilder`, and the calls that hand such a builder out.
    pub(super) fn logging_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !self.conditions.models_logging {
            return None;
        }
        let this = call.receiver()?;
        match (call.class_of(0), call.name) {
            (_, "Create") if call.class == "LoggerFactory" => Some(self.new_logger_factory(this)),
            ("IServiceCollection", "AddLogging") => {
                let services = self.services_of(this)?;
                if let Some(action) = call.values.get(1) {
                    self.invoke_with(action, &Value::Facet(Facet::ServiceBuilder, services));
                }
                Some(this.clone())
            }
            ("LoggerFilterOptions", "AddFilter") => {
                let rules = self.property(this, RULES).id()?;
                self.push_entry(rules, Entry::once(rule_of(call)));
                Some(this.clone())
            }
            ("ILoggingBuilder", _) => {
                let services = self.services_of(this).filter(|_| *this != Value::Unknown);
                let Some(services) = services else {
                    self.doubt_logging();
                    return None;
                };
                self.call_on_logging_builder(call, services)?;
                Some(this.clone())
            }
            _ => None,
        }
    }

    /// Models a call on the `ILoggingBuilder` of a collection. `None` for one that leaves the console logger alone.
    fn call_on_logging_builder(&mut self, call: &Call<'_>, services: ObjectId) -> Option<()> {
        let argument = call.values.get(1).cloned();
        match call.name {
            "ClearProviders" => {
                let provider = Value::Type(Ty::known(LOGGER_PROVIDER, Vec::new()));
                self.remove_services(services, Removal::All, &provider, &Value::Null);
            }
            "AddConsole" => {
                self.add_console_logger(services);
                if let Some(action) = argument {
                    let options = Ty::known(CONSOLE_OPTIONS, Vec::new());
                    let step = Implementation::Configure {
                        name: "".into(),
                        action,
                        dependencies: Vec::new(),
                    };
                    self.add_singleton(services, OptionsPhase::Configure.service(&options), step);
                }
            }
            // The delegates of these configure only the formatter.
            "AddSimpleConsole" | "AddJsonConsole" | "AddSystemdConsole" => {
                self.add_console_logger(services)
            }
            "SetMinimumLevel" => {
                self.add_log_step(services, FILTER_OPTIONS, LogStep::MinimumLevel, argument?)
            }
            "AddFilter" => {
                self.add_log_step(services, FILTER_OPTIONS, LogStep::Rule, rule_of(call))
            }
            "AddConfiguration" => {
                self.add_log_step(services, FILTER_OPTIONS, LogStep::Section, argument?)
            }
            _ => return None,
        }
        Some(())
    }

    /// Gives up on logging if a library that is not followed may change it in this call.
    pub(super) fn note_logging_library(&mut self, call: &Call<'_>) {
        let home = call.callee.owner.home();
        let replaces_loggers = home.starts_with("Serilog") || home.starts_with("NLog");
        let is_given_builder =
            call.class_of(0) == "ILoggingBuilder" && self.graph.author_of(home) == Author::Package;
        if self.conditions.models_logging && (replaces_loggers || is_given_builder) {
            self.doubt_logging();
        }
    }

    /// Records that logging is changed in a way that is not followed.
    fn doubt_logging(&mut self) {
        self.startup.stdout_logs.push(None);
    }

    /// Models `LoggerFactory.Create`, which builds a container of its own.
    fn new_logger_factory(&mut self, action: &Value) -> Value {
        let Some(services) = self.new_services().id() else {
            return Value::Unknown;
        };
        self.invoke_with(action, &Value::Facet(Facet::ServiceBuilder, services));
        let provider = self.build_provider(services);
        // The provider's number is kept, since the provider itself would escape with the factory.
        let number = Value::Long(provider.0.into());
        self.new_helper("LoggerFactory", [(FACTORY_PROVIDER, number)])
    }

    /// Registers the console's provider. Only the first such call binds its options to the configuration.
    fn add_console_logger(&mut self, services: ObjectId) {
        let class = Value::Type(Ty::known(CONSOLE_PROVIDER, Vec::new()));
        let service = Ty::known(LOGGER_PROVIDER, Vec::new());
        self.add_singleton(services, service, Implementation::Type(class));

        let options = Ty::known(CONSOLE_OPTIONS, Vec::new());
        let binding = self.descriptor(
            Value::Type(OptionsPhase::Configure.service(&options)),
            Implementation::Logging(LogStep::ConsoleSettings, Value::Null),
        );
        self.add_if_new(services, &binding);
    }

    fn add_log_step(&mut self, services: ObjectId, options: &str, step: LogStep, value: Value) {
        let service = OptionsPhase::Configure.service(&Ty::known(options, Vec::new()));
        self.add_singleton(services, service, Implementation::Logging(step, value));
    }
}
