//! The table of rules, from which `docs/rules.md` is made. A rule that is added starts as a note.

use super::checker::{Checker, RuleOptions};
use super::{clients, code, security, wire};
use crate::discovery::model::Level;

/// One kind of fault that `check` looks for.
pub struct Rule {
    /// The name in settings, baselines and reports. It never changes.
    pub name: &'static str,
    /// The code in MSBuild. It never changes either.
    pub code: &'static str,
    /// The level at which the rule runs unless the settings say otherwise.
    pub level: Level,
    /// Naming one of these clients turns the rule on.
    pub clients: &'static [&'static str],
    /// For a rule that has a setting of its own, whether the setting is given. That turns the rule on too.
    pub(super) is_configured: Option<fn(RuleOptions<'_>) -> bool>,
    /// Why the fault matters.
    pub reason: &'static str,
    /// What to do about the fault.
    pub fix: &'static str,
    /// Looks for the fault in one server.
    pub(super) run: fn(&mut Checker<'_>),
}

impl Rule {
    /// Whether the options turn the rule on, by one of its clients or by its own setting.
    pub(super) fn is_requested(&self, options: RuleOptions<'_>) -> bool {
        let is_client_named = self.clients.iter().any(|name| options.has_client(name));
        is_client_named || self.is_configured.is_some_and(|test| test(options))
    }
}

/// The clients that the settings can name.
pub const CLIENTS: [&str; 5] = ["gemini", "ollama", "openai", "semantic-kernel", "vscode"];

/// The names of all rules.
pub(super) fn rule_names() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.name).collect()
}

/// Every rule, in the order of the codes.
pub const RULES: &[Rule] = &[
    Rule {
        name: "nullable-but-required",
        code: "MCPD1001",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "A parameter is required unless it has a default value; a `?` does not make it \
            optional. A model reads it as optional and leaves it out, and the call fails with a \
            generic error.",
        fix: "Give the parameter a default, as in `string? name = null`, or take the `?` off.",
        run: wire::nullable_but_required,
    },
    Rule {
        name: "missing-description",
        code: "MCPD1002",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "A model chooses a tool and fills in its arguments by their descriptions, and some \
            clients warn of a tool that has none.",
        fix: "Add `[Description(\"...\")]`. XML comments count only if the method is `partial` and \
            the project sets `GenerateDocumentationFile`.",
        run: wire::missing_description,
    },
    Rule {
        name: "dangling-ref",
        code: "MCPD1003",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "A `$ref` that points nowhere makes the schema invalid, and a client that compiles \
            schemas can lose the whole list. Up to 1.4, the SDK wraps a result that is no object \
            and leaves its references behind.",
        fix: "Return a class or record that holds the list, or move to ModelContextProtocol 2.0 or \
            later.",
        run: wire::dangling_ref,
    },
    Rule {
        name: "output-required-nullable",
        code: "MCPD1004",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "The SDK leaves null members out of a result, but the output schema requires this \
            one. A client that validates results rejects each one in which it is null.",
        fix: "Give the constructor's parameter a default, as in `string? Name = null`, or take \
            `required` off the member.",
        run: wire::output_required_nullable,
    },
    Rule {
        name: "name-not-portable",
        code: "MCPD1005",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "Several model APIs refuse a whole request if a tool's name has anything but \
            letters, digits, `_` and `-`, or more than 64 characters with the prefix that the \
            client adds. Semantic Kernel refuses `-` too.",
        fix: "Set a shorter or plainer name with `[McpServerTool(Name = \"...\")]`.",
        run: wire::name_not_portable,
    },
    Rule {
        name: "unknown-tool-name",
        code: "MCPD1006",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "A description or the server's instructions name a tool as it is spelled in C#, or \
            as it once was. The model sees only the name on the wire, and may call one that does \
            not exist.",
        fix: "Write the name that is on the wire.",
        run: wire::unknown_tool_name,
    },
    Rule {
        name: "duplicate-name",
        code: "MCPD1010",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "Of two members with one name, the SDK lists the first and drops the other without \
            a word. Overloads, and a method with its `Async` twin, get the same name.",
        fix: "Set `Name = \"...\"` or `UriTemplate = \"...\"` in one of the attributes.",
        run: code::duplicate_name,
    },
    Rule {
        name: "template-parameter-mismatch",
        code: "MCPD1011",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "A URI template's variables are bound to parameters by name. A mismatch shows only \
            when the resource is read.",
        fix: "Give the `{variable}` in `UriTemplate` and the method's parameter the same name.",
        run: code::template_parameter_mismatch,
    },
    Rule {
        name: "throws-at-startup",
        code: "MCPD1012",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "The SDK throws when it builds this member, which ends the server before it lists \
            anything.",
        fix: "Change the declaration as the message says.",
        run: code::throws_at_startup,
    },
    Rule {
        name: "tool-not-registered",
        code: "MCPD1013",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "These methods are marked as tools, prompts or resources, but no registration \
            finds them, so no client sees them.",
        fix: "Register the class with `WithTools<T>()` or its kin, or mark it \
            `[McpServerToolType]` for `WithToolsFromAssembly()`.",
        run: code::tool_not_registered,
    },
    Rule {
        name: "registration-adds-nothing",
        code: "MCPD1014",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "The registration searches a type that has no marked method. `WithTools(new[] { \
            typeof(A) })` does so, since C# picks the overload that takes a target object and \
            searches the array.",
        fix: "Write `WithTools<A>()` or `WithTools([typeof(A)])`, and mark the methods \
            `[McpServerTool]`.",
        run: code::registration_adds_nothing,
    },
    Rule {
        name: "service-in-schema",
        code: "MCPD1015",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "A parameter whose type the container does not know becomes an argument, so the \
            model is asked to write a service as JSON.",
        fix: "Register it, as in `builder.Services.AddSingleton<IService, Service>()`. For \
            logging, take `ILogger<T>`.",
        run: code::service_in_schema,
    },
    Rule {
        name: "argument-taken-by-di",
        code: "MCPD1016",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "The default container claims every `IEnumerable<T>`. The parameter is missing \
            from the schema, and the method gets an empty sequence whatever the caller sends.",
        fix: "Declare it as `T[]` or `IReadOnlyList<T>`.",
        run: code::argument_taken_by_di,
    },
    Rule {
        name: "stdout-logging",
        code: "MCPD1017",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "A default host logs to standard output, which a stdio server needs for the \
            protocol alone. Clients report broken JSON or stop reading.",
        fix: "Add `builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = \
            LogLevel.Trace);`.",
        run: code::stdout_logging,
    },
    Rule {
        name: "stdout-write",
        code: "MCPD1018",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "What a stdio server writes to standard output lands among the protocol's \
            messages.",
        fix: "Write to `Console.Error` or to an `ILogger<T>`.",
        run: code::stdout_write,
    },
    Rule {
        name: "json-metadata-missing",
        code: "MCPD1019",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "Reflection-based JSON is off, as `PublishAot` and trimming leave it, and the SDK \
            has no metadata for this type. It throws at start-up.",
        fix: "List the type in a `JsonSerializerContext`, and pass its options: \
            `WithTools<T>(MyContext.Default.Options)`.",
        run: code::json_metadata_missing,
    },
    Rule {
        name: "enum-as-number",
        code: "MCPD1020",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "Serializer options that are passed to a registration replace the SDK's, and with \
            them its converter for enums. The model then sees an integer with no names.",
        fix: "Start from `new JsonSerializerOptions(McpJsonUtilities.DefaultOptions)`, or add a \
            `JsonStringEnumConverter`.",
        run: code::enum_as_number,
    },
    Rule {
        name: "authorize-not-enforced",
        code: "MCPD1021",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "`[Authorize]` does nothing without the SDK's filters. Over stdio the member is \
            listed and runs unprotected; over HTTP its list fails.",
        fix: "Call `.AddAuthorizationFilters()` on the server's builder.",
        run: code::authorize_not_enforced,
    },
    Rule {
        name: "read-only-writes",
        code: "MCPD1030",
        level: Level::Warning,
        clients: &[],
        is_configured: None,
        reason: "Clients may run a read-only tool without asking. This one can reach code that \
            writes or deletes a file, saves to a database, or sends an HTTP PUT, PATCH or DELETE.",
        fix: "Take `ReadOnly = true` off, or move the write to a tool of its own.",
        run: security::read_only_writes,
    },
    Rule {
        name: "invisible-characters",
        code: "MCPD1031",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "The model reads characters that a reviewer cannot see, which is how instructions \
            are hidden in a description.",
        fix: "Retype the text.",
        run: security::invisible_characters,
    },
    Rule {
        name: "credential-in-description",
        code: "MCPD1032",
        level: Level::Error,
        clients: &[],
        is_configured: None,
        reason: "Descriptions, defaults and instructions go to every client and to its model's \
            provider.",
        fix: "Take the secret out of the text, and revoke it.",
        run: security::credential_in_description,
    },
    Rule {
        name: "tool-reach",
        code: "MCPD1033",
        level: Level::Off,
        clients: &[],
        is_configured: None,
        reason: "Shows which tools can start a process, run SQL, write or delete a file, or use \
            the network, and by which calls. That is many servers' very purpose, so it is for a \
            review.",
        fix: "See that the arguments cannot steer the call further than you intend.",
        run: security::tool_reach,
    },
    Rule {
        name: "type-union",
        code: "MCPD1040",
        level: Level::Off,
        clients: &["gemini", "ollama"],
        is_configured: None,
        reason: "Some clients and model APIs refuse a `type` that is a list, which the SDK writes \
            for everything nullable.",
        fix: "Use a type without `?` and a default value, or transform the schema with \
            `SchemaCreateOptions`.",
        run: clients::type_union,
    },
    Rule {
        name: "untyped-schema",
        code: "MCPD1041",
        level: Level::Off,
        clients: &["gemini"],
        is_configured: None,
        reason: "`object`, `JsonElement` and types with a converter get a schema without a type, \
            for which some model APIs refuse the whole request.",
        fix: "Declare a concrete type.",
        run: clients::untyped_schema,
    },
    Rule {
        name: "array-without-items",
        code: "MCPD1042",
        level: Level::Off,
        clients: &["gemini", "openai", "vscode"],
        is_configured: None,
        reason: "Some clients refuse an array whose schema has no `items`, as that of `JsonArray`.",
        fix: "Declare it as `T[]` or `List<T>`.",
        run: clients::array_without_items,
    },
    Rule {
        name: "default-keyword",
        code: "MCPD1043",
        level: Level::Off,
        clients: &["gemini"],
        is_configured: None,
        reason: "Some clients refuse a schema with `default`, or do not let such an argument be \
            left out.",
        fix: "Remove the keyword with a transform in `SchemaCreateOptions`, and say the default in \
            the description.",
        run: clients::default_keyword,
    },
    Rule {
        name: "missing-hints",
        code: "MCPD1044",
        level: Level::Off,
        clients: &[],
        is_configured: None,
        reason: "Without hints, a client must assume that a tool is destructive, and asks before \
            every call.",
        fix: "Set `ReadOnly = true`, or `Destructive`, in `[McpServerTool]`.",
        run: clients::missing_hints,
    },
    Rule {
        name: "template-path-variable",
        code: "MCPD1045",
        level: Level::Off,
        clients: &[],
        is_configured: None,
        reason: "A `{variable}` stops at a slash, so it cannot hold a path.",
        fix: "Write `{+path}`.",
        run: clients::template_path_variable,
    },
    Rule {
        name: "values-in-prose",
        code: "MCPD1046",
        level: Level::Off,
        clients: &[],
        is_configured: None,
        reason: "The allowed values are only in the description, so nothing holds the model to \
            them.",
        fix: "Declare an enum, or add `[AllowedValues(...)]`.",
        run: clients::values_in_prose,
    },
    Rule {
        name: "json-in-string",
        code: "MCPD1047",
        level: Level::Off,
        clients: &[],
        is_configured: None,
        reason: "A string that must hold JSON has no schema, and models get its escaping wrong.",
        fix: "Declare a class or record, and take that.",
        run: clients::json_in_string,
    },
    Rule {
        name: "default-mime-type",
        code: "MCPD1048",
        level: Level::Off,
        clients: &[],
        is_configured: None,
        reason: "A resource without a MIME type is listed as `application/octet-stream`, so a \
            client may take its text for binary.",
        fix: "Set `MimeType = \"text/plain\"` or the like in `[McpServerResource]`.",
        run: clients::default_mime_type,
    },
    Rule {
        name: "token-budget",
        code: "MCPD1049",
        level: Level::Off,
        clients: &[],
        is_configured: Some(|options| options.token_budget.is_some()),
        reason: "Every tool's name, description and input schema is sent with each request to the \
            model. Setting `tokenBudget` turns this rule on; without one, the budget is 10,000.",
        fix: "Shorten descriptions, take smaller types, or split the server.",
        run: clients::token_budget,
    },
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_are_distinct_and_codes_ascend() {
        assert_eq!(BTreeSet::from_iter(rule_names()).len(), RULES.len());
        assert!(RULES.is_sorted_by(|a, b| a.code < b.code));
    }

    #[test]
    fn rules_name_only_known_clients() {
        for client in RULES.iter().flat_map(|rule| rule.clients) {
            assert!(CLIENTS.contains(client), "{client}");
        }
    }

    #[test]
    fn a_client_or_a_setting_requests_its_rules() {
        let options = RuleOptions {
            clients: &["ollama".to_owned()],
            token_budget: Some(1),
            name_prefix_length: 0,
        };
        let requested = RULES.iter().filter(|rule| rule.is_requested(options));
        let names: Vec<_> = requested.map(|rule| rule.name).collect();
        assert_eq!(names, ["type-union", "token-budget"]);
    }
}
