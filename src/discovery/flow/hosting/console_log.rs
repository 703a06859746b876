//! Whether a container's console logger writes to standard output, when the server starts and answers a call.

use super::fields::IS_HOSTED;
use super::log_steps::{CONSOLE_ALIAS, LEVEL_NAMES, MINIMUM_LEVEL, THRESHOLD};
use super::logging::{
    CATEGORY, CONSOLE_OPTIONS, CONSOLE_PROVIDER, FILTER, FILTER_ARITY, FILTER_OPTIONS, LEVEL,
    NUMBER, PROVIDER, RULES, SETTING,
};
use crate::discovery::flow::domain::{
    Descriptor, Entry, Implementation, LogStep, ObjectId, Role, Value,
};
use crate::discovery::flow::interpreter::{Machine, part_of};
use crate::discovery::flow::outcome::{Site, StdoutLog};
use crate::discovery::model::LoggingFault;
use crate::discovery::reflection::Ty;

const DEBUG: i32 = 1;
const INFORMATION: i32 = 2;
const NONE: i32 = 6;

/// A line that is logged in every run.
#[derive(Clone, Copy)]
struct Line {
    category: &'static str,
    level: i32,
}

const fn line(category: &'static str, level: i32) -> Line {
    Line { category, level }
}

const SERVER: &str = "ModelContextProtocol.Server.McpServer";
/// What the SDK logs for each request.
const SERVER_LINES: [Line; 2] = [line(SERVER, INFORMATION), line(SERVER, DEBUG)];
/// What is logged besides where a host runs the server.
const HOST_LINES: [Line; 2] = [
    line(
        "ModelContextProtocol.Server.StdioServerTransport",
        INFORMATION,
    ),
    line("Microsoft.Extensions.Hosting.Internal.Host", DEBUG),
];
/// The host's "Application started", which an option can turn off.
const STATUS_LINE: Line = line("Microsoft.Hosting.Lifetime", INFORMATION);

/// A filter rule that applies to the console logger and to one category.
struct Rule<'a> {
    entry: &'a Entry,
    names_provider: bool,
    category: Option<String>,
}

impl<'a> Rule<'a> {
    /// The rule that an entry is, if that applies. The outer `None` is for an entry that is not known.
    fn read(entry: &'a Entry, category: &str) -> Option<Option<Self>> {
        let text_of = |name: &str| match entry.part(name) {
            Value::Null => Some(None),
            value => Some(Some(value.text()?.to_owned())),
        };
        let provider = text_of(PROVIDER)?;
        // The framework compares a provider's name in its exact letter case.
        let is_console = |name: &str| name == CONSOLE_ALIAS || name == CONSOLE_PROVIDER;
        if !provider.as_deref().is_none_or(is_console) {
            return Some(None);
        }
        let pattern = text_of(CATEGORY)?;
        let applies = pattern.as_ref().is_none_or(|own| matches(own, category));
        Some(applies.then_some(Self {
            entry,
            names_provider: provider.is_some(),
            category: pattern,
        }))
    }

    /// Of two rules, the one of the higher rank wins, and then the later one.
    fn rank(&self) -> (bool, Option<usize>) {
        (self.names_provider, self.category.as_ref().map(String::len))
    }
}

/// Whether a category starts as a rule says. A `*` in the rule divides the start from the end.
fn matches(pattern: &str, category: &str) -> bool {
    let (pattern, category) = (pattern.to_lowercase(), category.to_lowercase());
    let (start, end) = pattern.split_once('*').unwrap_or((&pattern, ""));
    category.starts_with(start) && category.ends_with(end)
}

/// Whether a level is at or above a minimum, on every path.
fn reaches(level: i32, minimum: &Value) -> Option<bool> {
    minimum.decide(|minimum| Some(i64::from(level) >= minimum.integer()?))
}

fn names(value: &Value, name: &str) -> bool {
    value.ty().is_some_and(|ty| ty.name() == name)
}

fn is_console_provider(descriptor: &Descriptor) -> bool {
    matches!(&descriptor.implementation, Implementation::Type(class) if names(class, CONSOLE_PROVIDER))
}

/// Whether a descriptor puts the program's own service in the place of one of these of the framework's.
fn replaces(descriptor: &Descriptor, services: &[&str]) -> bool {
    let service = descriptor.service.ty();
    service.is_some_and(|ty| services.contains(&ty.simple_name()))
}

/// Whether a descriptor is a delegate that configures the console's options.
fn configures_console(descriptor: &Descriptor) -> bool {
    let options = descriptor
        .service
        .ty()
        .and_then(|ty| ty.arguments().first());
    matches!(descriptor.implementation, Implementation::Configure { .. })
        && options.is_some_and(|ty| ty.name() == CONSOLE_OPTIONS)
}

/// The last of the descriptors that are surely there and that pass a test.
fn last_certain(entries: &[Entry], test: impl Fn(&Descriptor) -> bool) -> Option<&Descriptor> {
    let certain = entries.iter().filter(|entry| entry.is_certain());
    let mut passing =
        certain.filter(|entry| !entry.value.may_be_unknown() && entry.descriptors().all(&test));
    passing.next_back()?.descriptors().next()
}

impl Machine<'_> {
    /// Records what the logging of a stdio server does, and leaves the state as it is.
    pub fn read_console_log(&mut self, provider: ObjectId) {
        if !self.conditions.models_logging {
            return;
        }
        let before = self.state.clone();
        self.registry.is_reading_logging = true;
        let mut log = None;
        self.ignoring_exceptions(|machine| log = machine.stdout_log(provider));
        self.registry.is_reading_logging = false;
        self.startup.stdout_logs.push(log);
        self.state = before;
    }

    /// How a provider's console logger comes to write to standard output, if it surely does.
    fn stdout_log(&mut self, provider: ObjectId) -> Option<StdoutLog> {
        let entries = self.descriptors(provider);
        let descriptors = || entries.iter().flat_map(Entry::descriptors);
        let has_own_loggers =
            descriptors().any(|each| replaces(each, &["ILoggerFactory", "ILogger`1"]));
        if has_own_loggers || self.state.has_escaped(provider) {
            return None;
        }
        let console = last_certain(&entries, is_console_provider)?;

        let console_options = self.new_log_options(CONSOLE_OPTIONS, THRESHOLD, NONE);
        self.configure_options(
            provider,
            &Ty::known(CONSOLE_OPTIONS, Vec::new()),
            &console_options,
        );
        let threshold = self.property(&console_options, THRESHOLD);
        let filters = self.new_log_options(FILTER_OPTIONS, MINIMUM_LEVEL, INFORMATION);
        let rules = self.new_list(Vec::new());
        self.set_property(&filters, RULES, rules);
        self.configure_options(provider, &Ty::known(FILTER_OPTIONS, Vec::new()), &filters);
        let minimum = self.property(&filters, MINIMUM_LEVEL);
        let rules = self.entries(&self.property(&filters, RULES));

        let mut lines = SERVER_LINES.to_vec();
        if self.property(&Value::Object(provider), IS_HOSTED).truth() == Some(true) {
            lines.extend(HOST_LINES);
            let may_be_silent = self.graph.mentions("set_SuppressStatusMessages")
                || self.graph.mentions("SuppressStatusMessages")
                || descriptors().any(|each| replaces(each, &["IHostLifetime"]));
            lines.extend((!may_be_silent).then_some(STATUS_LINE));
        }
        lines.retain(|line| reaches(line.level, &threshold) == Some(false));
        let (line, deciding) = lines.into_iter().find_map(|line| {
            let deciding = self.passing_rules(line, &rules, &minimum)?;
            Some((line, deciding))
        })?;

        let log = |site: &Site, fault| StdoutLog {
            site: site.clone(),
            fault,
        };
        if let Some(level) = threshold.index().filter(|level| *level < NONE as usize) {
            let setter = last_certain(&entries, configures_console);
            let fault = LoggingFault::HighThreshold {
                level: LEVEL_NAMES[level],
                is_setting: setter.is_none(),
            };
            return Some(log(&setter.unwrap_or(console).site, fault));
        }
        let sets_minimum = |each: &Descriptor| {
            matches!(
                each.implementation,
                Implementation::Logging(LogStep::MinimumLevel, _)
            )
        };
        if reaches(line.level, &minimum) == Some(false)
            && let [rule] = &deciding[..]
            && let Some(setter) = last_certain(&entries, sets_minimum)
        {
            let setting = rule.part(SETTING).text().map(str::to_owned);
            return Some(log(
                &setter.site,
                LoggingFault::OverruledMinimum { setting },
            ));
        }
        Some(log(&console.site, LoggingFault::NoThreshold))
    }

    /// A new object of the framework's options, in which one level has its default.
    fn new_log_options(&mut self, class: &str, property: &str, level: i32) -> Value {
        let options = self.new_object(Role::Data, &Ty::known(class, Vec::new()));
        self.set_property(&options, property, Value::Int(level));
        options
    }

    /// The rules that may decide on a line, if the line passes whichever of them does.
    fn passing_rules(
        &mut self,
        line: Line,
        rules: &[Entry],
        minimum: &Value,
    ) -> Option<Vec<Entry>> {
        let mut applying = Vec::new();
        for entry in rules {
            applying.extend(Rule::read(entry, line.category)?);
        }
        applying.sort_by_key(Rule::rank);

        let mut deciding = Vec::new();
        for rule in applying.iter().rev() {
            if !self.lets_pass(rule.entry, line) {
                return None;
            }
            deciding.push(rule.entry.clone());
            if rule.entry.is_certain() {
                return Some(deciding);
            }
        }
        reaches(line.level, minimum)?.then_some(deciding)
    }

    /// Whether a rule surely lets a line pass.
    fn lets_pass(&mut self, rule: &Entry, line: Line) -> bool {
        let level = rule.part(LEVEL);
        if level != Value::Null && reaches(line.level, &part_of(&level, NUMBER)) != Some(true) {
            return false;
        }
        let filter = rule.part(FILTER);
        if filter == Value::Null {
            return true;
        }
        // Each form of the delegate takes the last few of these.
        let arguments = [
            CONSOLE_PROVIDER.into(),
            line.category.into(),
            Value::Int(line.level),
        ];
        let arity = rule.part(FILTER_ARITY).index().unwrap_or_default();
        let verdict = self.invoke(&filter, &arguments[arguments.len().saturating_sub(arity)..]);
        verdict.truth() == Some(true)
    }
}
