//! The table of rules, from which `docs/rules.md` is made. A rule that is added starts as a note.

use super::{Check, clients, code, security, wire};
use crate::discovery::model::Level::{self, Error, Off, Warning};

pub struct Rule {
    pub name: &'static str,
    pub code: &'static str,
    pub level: Level,
    /// Naming one of these clients turns it on.
    pub clients: &'static [&'static str],
    pub reason: &'static str,
    pub fix: &'static str,
    pub(super) run: fn(&mut Check<'_>),
}

pub const CLIENTS: [&str; 5] = ["gemini", "ollama", "openai", "semantic-kernel", "vscode"];

macro_rules! rules {
    ($($name:literal $code:literal $level:ident [$($client:literal)*] $run:path: $reason:literal $fix:literal)*) => {
        pub const RULES: &[Rule] =
            &[$(Rule { name: $name, code: $code, level: $level, clients: &[$($client),*], reason: $reason, fix: $fix, run: $run }),*];
    };
}

rules! {
    "nullable-but-required" "MCPD1001" Warning [] wire::nullable_but_required:
    "A parameter is required unless it has a default value; a `?` does not make it optional. A model reads it as \
     optional and leaves it out, and the call fails with a generic error."
    "Give the parameter a default, as in `string? name = null`, or take the `?` off."

    "missing-description" "MCPD1002" Warning [] wire::missing_description:
    "A model chooses a tool and fills in its arguments by their descriptions, and some clients warn of a tool that has none."
    "Add `[Description(\"...\")]`. XML comments count only if the method is `partial` and the project sets \
     `GenerateDocumentationFile`."

    "dangling-ref" "MCPD1003" Error [] wire::dangling_ref:
    "A `$ref` that points nowhere makes the schema invalid, and a client that compiles schemas can lose the whole list. \
     Up to 1.4, the SDK wraps a result that is no object and leaves its references behind."
    "Return a class or record that holds the list, or move to ModelContextProtocol 2.0 or later."

    "output-required-nullable" "MCPD1004" Warning [] wire::output_required_nullable:
    "The SDK leaves null members out of a result, but the output schema requires this one. A client that validates \
     results rejects each one in which it is null."
    "Give the constructor's parameter a default, as in `string? Name = null`, or take `required` off the member."

    "name-not-portable" "MCPD1005" Warning [] wire::name_not_portable:
    "Several model APIs refuse a whole request if a tool's name has anything but letters, digits, `_` and `-`, or more \
     than 64 characters with the prefix that the client adds. Semantic Kernel refuses `-` too."
    "Set a shorter or plainer name with `[McpServerTool(Name = \"...\")]`."

    "unknown-tool-name" "MCPD1006" Warning [] wire::unknown_tool_name:
    "A description or the server's instructions name a tool as it is spelled in C#, or as it once was. The model sees \
     only the name on the wire, and may call one that does not exist."
    "Write the name that is on the wire."

    "duplicate-name" "MCPD1010" Error [] code::duplicate_name:
    "Of two members with one name, the SDK lists the first and drops the other without a word. Overloads, and a method \
     with its `Async` twin, get the same name."
    "Set `Name = \"...\"` or `UriTemplate = \"...\"` in one of the attributes."

    "template-parameter-mismatch" "MCPD1011" Error [] code::template_parameter_mismatch:
    "A URI template's variables are bound to parameters by name. A mismatch shows only when the resource is read."
    "Give the `{variable}` in `UriTemplate` and the method's parameter the same name."

    "throws-at-startup" "MCPD1012" Error [] code::throws_at_startup:
    "The SDK throws when it builds this member, which ends the server before it lists anything."
    "Change the declaration as the message says."

    "tool-not-registered" "MCPD1013" Warning [] code::tool_not_registered:
    "These methods are marked as tools, prompts or resources, but no registration finds them, so no client sees them."
    "Register the class with `WithTools<T>()` or its kin, or mark it `[McpServerToolType]` for `WithToolsFromAssembly()`."

    "registration-adds-nothing" "MCPD1014" Warning [] code::registration_adds_nothing:
    "The registration searches a type that has no marked method. `WithTools(new[] { typeof(A) })` does so, since C# \
     picks the overload that takes a target object and searches the array."
    "Write `WithTools<A>()` or `WithTools([typeof(A)])`, and mark the methods `[McpServerTool]`."

    "service-in-schema" "MCPD1015" Warning [] code::service_in_schema:
    "A parameter whose type the container does not know becomes an argument, so the model is asked to write a service as JSON."
    "Register it, as in `builder.Services.AddSingleton<IService, Service>()`. For logging, take `ILogger<T>`."

    "argument-taken-by-di" "MCPD1016" Error [] code::argument_taken_by_di:
    "The default container claims every `IEnumerable<T>`. The parameter is missing from the schema, and the method gets \
     an empty sequence whatever the caller sends."
    "Declare it as `T[]` or `IReadOnlyList<T>`."

    "stdout-logging" "MCPD1017" Warning [] code::stdout_logging:
    "A default host logs to standard output, which a stdio server needs for the protocol alone. Clients report broken \
     JSON or stop reading."
    "Add `builder.Logging.AddConsole(o => o.LogToStandardErrorThreshold = LogLevel.Trace);`."

    "stdout-write" "MCPD1018" Warning [] code::stdout_write:
    "What a stdio server writes to standard output lands among the protocol's messages."
    "Write to `Console.Error` or to an `ILogger<T>`."

    "json-metadata-missing" "MCPD1019" Error [] code::json_metadata_missing:
    "Reflection-based JSON is off, as `PublishAot` and trimming leave it, and the SDK has no metadata for this type. \
     It throws at start-up."
    "List the type in a `JsonSerializerContext`, and pass its options: `WithTools<T>(MyContext.Default.Options)`."

    "enum-as-number" "MCPD1020" Warning [] code::enum_as_number:
    "Serializer options that are passed to a registration replace the SDK's, and with them its converter for enums. \
     The model then sees an integer with no names."
    "Start from `new JsonSerializerOptions(McpJsonUtilities.DefaultOptions)`, or add a `JsonStringEnumConverter`."

    "authorize-not-enforced" "MCPD1021" Error [] code::authorize_not_enforced:
    "`[Authorize]` does nothing without the SDK's filters. Over stdio the member is listed and runs unprotected; over \
     HTTP its list fails."
    "Call `.AddAuthorizationFilters()` on the server's builder."

    "read-only-writes" "MCPD1030" Warning [] security::read_only_writes:
    "Clients may run a read-only tool without asking. This one can reach code that writes or deletes a file, saves to a \
     database, or sends an HTTP PUT, PATCH or DELETE."
    "Take `ReadOnly = true` off, or move the write to a tool of its own."

    "invisible-characters" "MCPD1031" Error [] security::invisible_characters:
    "The model reads characters that a reviewer cannot see, which is how instructions are hidden in a description."
    "Retype the text."

    "credential-in-description" "MCPD1032" Error [] security::credential_in_description:
    "Descriptions, defaults and instructions go to every client and to its model's provider."
    "Take the secret out of the text, and revoke it."

    "tool-reach" "MCPD1033" Off [] security::tool_reach:
    "Shows which tools can start a process, run SQL, write or delete a file, or use the network, and by which calls. \
     That is many servers' very purpose, so it is for a review."
    "See that the arguments cannot steer the call further than you intend."

    "type-union" "MCPD1040" Off ["gemini" "ollama"] clients::type_union:
    "Some clients and model APIs refuse a `type` that is a list, which the SDK writes for everything nullable."
    "Use a type without `?` and a default value, or transform the schema with `SchemaCreateOptions`."

    "untyped-schema" "MCPD1041" Off ["gemini"] clients::untyped_schema:
    "`object`, `JsonElement` and types with a converter get a schema without a type, for which some model APIs refuse \
     the whole request."
    "Declare a concrete type."

    "array-without-items" "MCPD1042" Off ["gemini" "openai" "vscode"] clients::array_without_items:
    "Some clients refuse an array whose schema has no `items`, as that of `JsonArray`."
    "Declare it as `T[]` or `List<T>`."

    "default-keyword" "MCPD1043" Off ["gemini"] clients::default_keyword:
    "Some clients refuse a schema with `default`, or do not let such an argument be left out."
    "Remove the keyword with a transform in `SchemaCreateOptions`, and say the default in the description."

    "missing-hints" "MCPD1044" Off [] clients::missing_hints:
    "Without hints, a client must assume that a tool is destructive, and asks before every call."
    "Set `ReadOnly = true`, or `Destructive`, in `[McpServerTool]`."

    "template-path-variable" "MCPD1045" Off [] clients::template_path_variable:
    "A `{variable}` stops at a slash, so it cannot hold a path."
    "Write `{+path}`."

    "values-in-prose" "MCPD1046" Off [] clients::values_in_prose:
    "The allowed values are only in the description, so nothing holds the model to them."
    "Declare an enum, or add `[AllowedValues(...)]`."

    "json-in-string" "MCPD1047" Off [] clients::json_in_string:
    "A string that must hold JSON has no schema, and models get its escaping wrong."
    "Declare a class or record, and take that."

    "default-mime-type" "MCPD1048" Off [] clients::default_mime_type:
    "A resource without a MIME type is listed as `application/octet-stream`, so a client may take its text for binary."
    "Set `MimeType = \"text/plain\"` or the like in `[McpServerResource]`."

    "token-budget" "MCPD1049" Off [] clients::token_budget:
    "Every tool's name, description and input schema is sent with each request to the model. Setting `tokenBudget` \
     turns this rule on; without one, the budget is 10,000."
    "Shorten descriptions, take smaller types, or split the server."
}
