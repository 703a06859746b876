//! What each field of `server.json` must be, by its schema of 2025-12-11 and by the registry's own checks.
//!
//! A member that is not named here is allowed, as it is there. The lengths are the business of another rule.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::fault::Fault;
use super::field::Field;
use super::publication::Publication;
use crate::support::text::joined;

const SCHEMA_URL: &str =
    "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
/// The one address of nuget.org that the registry takes.
const NUGET_INDEX: &str = "https://api.nuget.org/v3/index.json";

enum Shape {
    Flag,
    Text,
    /// A string that passes a test, with the words for such a string.
    Form(fn(&str) -> bool, &'static str),
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    /// An object whose members have any names and one shape.
    Map(&'static Shape),
    Object(&'static Object),
}

type Members = &'static [(&'static str, Shape)];

struct Object {
    /// The members, in groups that several objects share.
    members: &'static [Members],
    required: &'static [&'static str],
    /// Finds what the members' shapes do not show, such as a member that only some types need.
    further_faults: fn(&Field<'_>) -> Vec<Fault>,
}

const FILLED: Shape = Shape::Form(|text| !text.trim().is_empty(), "a text that is not blank");
const URL: Shape = Shape::Form(|text| is_url(text, ""), "an absolute URL");
const HTTPS_URL: Shape = Shape::Form(
    |text| is_url(text, "https://"),
    "a URL that starts with `https://`",
);
const HTTP_URL: Shape = Shape::Form(
    |text| is_url(text, "http://") || is_url(text, "https://"),
    "a URL that starts with `http://` or `https://`",
);
const VERSION: Shape = Shape::Form(
    is_one_version,
    "a single version (ranges and `latest` are refused)",
);
const NAME: Shape = Shape::Form(
    is_server_name,
    "a namespace, a slash and a name, as in `io.github.ann/notes`, where both halves have two characters or more, and start and end with a letter or a digit",
);

const SERVER: Object = Object {
    members: &[&[
        ("$schema", URL),
        ("name", NAME),
        (
            "description",
            Shape::Form(|text| !text.is_empty(), "a text that is not empty"),
        ),
        ("title", FILLED),
        ("version", VERSION),
        ("websiteUrl", HTTPS_URL),
        ("repository", Shape::Object(&REPOSITORY)),
        ("icons", Shape::List(&Shape::Object(&ICON))),
        ("packages", Shape::List(&Shape::Object(&PACKAGE))),
        ("remotes", Shape::List(&Shape::Object(&REMOTE))),
        ("_meta", Shape::Object(&META)),
    ]],
    required: &["name", "description", "version"],
    further_faults: server_faults,
};

const ANY_OBJECT: Object = Object {
    members: &[],
    required: &[],
    further_faults: |_| Vec::new(),
};

/// The key in `_meta` of what the publisher adds.
pub const PUBLISHER_META: &str = "io.modelcontextprotocol.registry/publisher-provided";

const META: Object = Object {
    members: &[&[(PUBLISHER_META, Shape::Object(&ANY_OBJECT))]],
    ..ANY_OBJECT
};

const REPOSITORY: Object = Object {
    members: &[&[
        ("url", URL),
        ("source", Shape::Text),
        ("id", Shape::Text),
        ("subfolder", Shape::Text),
    ]],
    required: &["url", "source"],
    ..ANY_OBJECT
};

const IMAGE_TYPES: &[&str] = &[
    "image/png",
    "image/jpeg",
    "image/jpg",
    "image/svg+xml",
    "image/webp",
];

const ICON: Object = Object {
    members: &[&[
        ("src", HTTPS_URL),
        ("mimeType", Shape::OneOf(IMAGE_TYPES)),
        (
            "sizes",
            Shape::List(&Shape::Form(
                is_icon_size,
                "`any` or a size such as `48x48`",
            )),
        ),
        ("theme", Shape::OneOf(&["light", "dark"])),
    ]],
    required: &["src"],
    ..ANY_OBJECT
};

const PACKAGE: Object = Object {
    members: &[&[
        ("registryType", Shape::Text),
        ("registryBaseUrl", URL),
        (
            "identifier",
            Shape::Form(
                |text| !text.is_empty() && !text.contains(' '),
                "an id without spaces",
            ),
        ),
        ("version", VERSION),
        (
            "fileSha256",
            Shape::Form(is_sha256, "64 hexadecimal digits in lower case"),
        ),
        ("runtimeHint", Shape::Text),
        ("transport", Shape::Object(&TRANSPORT)),
        ("runtimeArguments", Shape::List(&Shape::Object(&ARGUMENT))),
        ("packageArguments", Shape::List(&Shape::Object(&ARGUMENT))),
        (
            "environmentVariables",
            Shape::List(&Shape::Object(&NAMED_INPUT)),
        ),
    ]],
    required: &["registryType", "identifier", "transport"],
    further_faults: nuget_faults,
};

const ENDPOINT: Members = &[
    ("url", HTTP_URL),
    ("headers", Shape::List(&Shape::Object(&NAMED_INPUT))),
];

const TRANSPORT: Object = Object {
    members: &[
        ENDPOINT,
        &[("type", Shape::OneOf(&["stdio", "streamable-http", "sse"]))],
    ],
    required: &["type"],
    further_faults: transport_faults,
};

const REMOTE: Object = Object {
    members: &[
        ENDPOINT,
        VARIABLES,
        &[("type", Shape::OneOf(&["streamable-http", "sse"]))],
    ],
    required: &["type", "url"],
    ..ANY_OBJECT
};

const INPUT: Members = &[
    ("description", Shape::Text),
    (
        "format",
        Shape::OneOf(&["string", "number", "boolean", "filepath"]),
    ),
    ("value", Shape::Text),
    ("default", Shape::Text),
    ("placeholder", Shape::Text),
    ("choices", Shape::List(&Shape::Text)),
    ("isRequired", Shape::Flag),
    ("isSecret", Shape::Flag),
];

const VARIABLE: Object = Object {
    members: &[INPUT],
    ..ANY_OBJECT
};

const VARIABLES: Members = &[("variables", Shape::Map(&Shape::Object(&VARIABLE)))];

/// An environment variable or a header.
const NAMED_INPUT: Object = Object {
    members: &[INPUT, VARIABLES, &[("name", Shape::Text)]],
    required: &["name"],
    ..ANY_OBJECT
};

const ARGUMENT: Object = Object {
    members: &[
        INPUT,
        VARIABLES,
        &[
            ("type", Shape::OneOf(&["positional", "named"])),
            ("name", Shape::Text),
            ("valueHint", Shape::Text),
            ("isRepeated", Shape::Flag),
        ],
    ],
    required: &["type"],
    further_faults: argument_faults,
};

/// The faults of the fields of `server.json`. A value that is still to be filled in has none.
pub fn misshapen_fields(publication: &Publication<'_>) -> Vec<Fault> {
    let document = publication.document();
    document.map_or(Vec::new(), |top| {
        Shape::Object(&SERVER).faults(&top, publication)
    })
}

impl Shape {
    fn faults(&self, field: &Field<'_>, publication: &Publication<'_>) -> Vec<Fault> {
        if !self.admits(field, publication) {
            let fault = field.fault(&format!("is not {}", self.in_words()));
            return vec![fault.with_fix("Correct the value.")];
        }
        match self {
            Self::List(shape) => field
                .items()
                .flat_map(|item| shape.faults(&item, publication))
                .collect(),
            Self::Map(shape) => field
                .members()
                .flat_map(|each| shape.faults(&each, publication))
                .collect(),
            Self::Object(object) => object.faults(field, publication),
            _ => Vec::new(),
        }
    }

    /// Whether a value has this shape, whatever lies inside it.
    fn admits(&self, field: &Field<'_>, publication: &Publication<'_>) -> bool {
        let text = field.text();
        match self {
            Self::Flag => field.value.as_boolean_lit().is_some(),
            Self::Text => text.is_some(),
            Self::Form(test, _) => {
                text.is_some_and(|text| test(text) || publication.is_unfinished(text))
            }
            Self::OneOf(allowed) => text.is_some_and(|text| allowed.contains(&text)),
            Self::List(_) => field.value.as_array().is_some(),
            Self::Map(_) | Self::Object(_) => field.value.as_object().is_some(),
        }
    }

    fn in_words(&self) -> String {
        match self {
            Self::Flag => "`true` or `false`".to_owned(),
            Self::Text => "a string".to_owned(),
            Self::Form(_, words) => (*words).to_owned(),
            Self::OneOf(allowed) => {
                let quoted: Vec<_> = allowed.iter().map(|each| format!("`{each}`")).collect();
                joined(&quoted, "or")
            }
            Self::List(_) => "an array".to_owned(),
            Self::Map(_) | Self::Object(_) => "an object".to_owned(),
        }
    }
}

impl Object {
    fn faults(&self, field: &Field<'_>, publication: &Publication<'_>) -> Vec<Fault> {
        let mut faults: Vec<_> = self
            .required
            .iter()
            .filter_map(|key| missing(field, key))
            .collect();
        for (key, shape) in self.members.iter().copied().flatten() {
            if let Some(member) = field.get(key) {
                faults.extend(shape.faults(&member, publication));
            }
        }
        faults.extend((self.further_faults)(field));
        faults
    }
}

/// The fault that an object lacks a member, if it does.
fn missing(object: &Field<'_>, key: &str) -> Option<Fault> {
    let fault = || object.lacks(key).with_fix(format!("Add `{key}`."));
    object.get(key).is_none().then(fault)
}

fn server_faults(server: &Field<'_>) -> Vec<Fault> {
    let fix = format!("Set `$schema` to `{SCHEMA_URL}`.");
    Vec::from_iter(missing(server, "$schema").map(|fault| fault.with_fix(fix)))
}

fn nuget_faults(package: &Field<'_>) -> Vec<Fault> {
    let mut old_names = ["registry_type", "registry_name"].into_iter();
    if let Some(old) = old_names.find_map(|key| package.get(key)) {
        let fix = "Call it `registryType`, and write the other names in camel case too.";
        let is_replaced = package.get("registryType").is_some();
        let fault = old.fault("has its name from an early schema").with_fix(fix);
        return Vec::from_iter((!is_replaced).then_some(fault));
    }
    if package.text_of("registryType") != Some("nuget") {
        return Vec::new();
    }
    let mut faults = Vec::from_iter(missing(package, "version"));
    if let Some(hash) = package
        .get("fileSha256")
        .filter(|hash| hash.text() != Some(""))
    {
        faults.push(
            hash.fault("is not allowed for a NuGet package")
                .with_fix("Remove it."),
        );
    }
    let is_other_address = |url: &str| url.contains("nuget.org") && url != NUGET_INDEX;
    if let Some(url) = package.get("registryBaseUrl")
        && url.text().is_some_and(is_other_address)
    {
        let fault = url.fault("is not the address by which the registry knows nuget.org");
        faults.push(fault.with_fix(format!("Remove it, or write `{NUGET_INDEX}`.")));
    }
    faults
}

fn transport_faults(transport: &Field<'_>) -> Vec<Fault> {
    let fault = match transport.text_of("type") {
        Some("stdio") => transport.get("url").map(|url| {
            url.fault("is not allowed for `stdio`")
                .with_fix("Remove it.")
        }),
        Some("streamable-http" | "sse") => missing(transport, "url"),
        _ => None,
    };
    Vec::from_iter(fault)
}

fn argument_faults(argument: &Field<'_>) -> Vec<Fault> {
    match argument.text_of("type") {
        Some("named") => named_argument_faults(argument),
        Some("positional") if argument.get("valueHint").is_none() => {
            let fix = "Add `value`, or `valueHint` if the user gives the value.";
            Vec::from_iter(missing(argument, "value").map(|fault| fault.with_fix(fix)))
        }
        _ => Vec::new(),
    }
}

fn named_argument_faults(argument: &Field<'_>) -> Vec<Fault> {
    const FIX: &str =
        "Write only the flag in `name`, and only what follows it in `value` or `default`.";
    let Some(field) = argument.get("name") else {
        return Vec::from_iter(missing(argument, "name"));
    };
    let Some(name) = field.text() else {
        return Vec::new();
    };
    if name.is_empty() || name.contains(['<', '>', ' ', '$']) {
        return vec![
            field
                .fault("is not a plain flag, such as `--port`")
                .with_fix(FIX),
        ];
    }
    let values = ["value", "default"]
        .into_iter()
        .filter_map(|key| argument.get(key));
    values
        .filter(|value| value.text().is_some_and(|text| text.starts_with(name)))
        .map(|value| value.fault("starts with the argument's name").with_fix(FIX))
        .collect()
}

/// Whether a text has a scheme and no white space, and starts with `start` in any letter case.
fn is_url(text: &str, start: &str) -> bool {
    static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$"));
    URL.is_match(text) && text.len() > start.len() && text.to_lowercase().starts_with(start)
}

/// The registry asks more than the schema does: each half starts and ends with a letter or a digit.
fn is_server_name(text: &str) -> bool {
    let is_half = |half: &str, marks: &str| {
        let is_plain = |character: char| character.is_ascii_alphanumeric();
        half.len() >= 2
            && half.starts_with(is_plain)
            && half.ends_with(is_plain)
            && half
                .chars()
                .all(|each| is_plain(each) || marks.contains(each))
    };
    text.split_once('/')
        .is_some_and(|(namespace, name)| is_half(namespace, ".-") && is_half(name, ".-_"))
}

/// The registry takes any text as a version, unless it is `latest` or looks like a range.
fn is_one_version(text: &str) -> bool {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^([\^~=]|[<>]=?)\s*v?\d|^v?\d\S*(\s-|\s*\|\|)\s*v?\d|^v?\d+(\.\d+)?\.[xX*](\.[xX*])?$",
        )
    });
    !matches!(text, "" | "latest") && !RANGE.is_match(text.trim())
}

fn is_icon_size(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let sides = text.split_once('x');
    text == "any" || sides.is_some_and(|(width, height)| is_number(width) && is_number(height))
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}
