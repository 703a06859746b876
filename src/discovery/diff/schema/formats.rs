//! What is known of the string formats that JSON Schema defines.

pub struct Format {
    pub name: &'static str,
    pub example: &'static str,
    /// Every text of the format matches this pattern.
    pub necessary: &'static str,
    /// Every text that matches this pattern has the format.
    pub sufficient: &'static str,
}

const UUID: &str = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$";
const SCHEME: &str = r"^[a-zA-Z][a-zA-Z0-9+.-]*:";
const PLAIN_URI: &str = r"^[a-z]+:([a-z]+|//[a-z]+\.[a-z]+/[a-z]*)$";
const PLAIN_EMAIL: &str = r"^[a-z]{1,60}@[a-z]{1,60}\.[a-z]{2,9}$";
const WORD: &str = r"^[a-z]{1,60}$";
const ANYTHING: &str = "";

const fn format(
    name: &'static str,
    example: &'static str,
    necessary: &'static str,
    sufficient: &'static str,
) -> Format {
    Format {
        name,
        example,
        necessary,
        sufficient,
    }
}

const FORMATS: [Format; 19] = [
    format(
        "date-time",
        "2030-01-31T12:00:00Z",
        r"^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d",
        r"^[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T[01]\d:[0-5]\d:[0-5]\dZ$",
    ),
    format(
        "date",
        "2030-01-31",
        r"^\d{4}-\d\d-\d\d$",
        r"^[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])$",
    ),
    format(
        "time",
        "12:00:00Z",
        r"^\d\d:\d\d:\d\d",
        r"^[01]\d:[0-5]\d:[0-5]\dZ$",
    ),
    format("duration", "P1D", "^P", r"^P\d{1,9}D$"),
    format("uuid", "3f2504e0-4f89-41d3-9a0c-0305e82c3301", UUID, UUID),
    format("email", "name@example.com", "@", PLAIN_EMAIL),
    format("idn-email", "name@example.com", "@", PLAIN_EMAIL),
    format("uri", "https://example.com/", SCHEME, PLAIN_URI),
    format("iri", "https://example.com/", SCHEME, PLAIN_URI),
    format("uri-reference", "text", ANYTHING, WORD),
    format("iri-reference", "text", ANYTHING, WORD),
    format("uri-template", "text", ANYTHING, WORD),
    format("hostname", "example.com", r"^[^?]*$", WORD),
    format("idn-hostname", "example.com", r"^[^?]*$", WORD),
    format("ipv4", "192.0.2.1", r"^\d+(\.\d+){3}$", r"^\d(\.\d){3}$"),
    format("ipv6", "::1", ":", r"^::\d$"),
    format("json-pointer", "/text", "^(/|$)", r"^/[a-z]*$"),
    format("relative-json-pointer", "0/text", r"^\d", r"^\d$"),
    format("regex", "text", ANYTHING, WORD),
];

/// `None` for a format that JSON Schema does not define, which validators ignore.
pub fn named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name)
}
