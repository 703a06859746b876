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

const FORMATS: [Format; 19] = [
    Format {
        name: "date-time",
        example: "2030-01-31T12:00:00Z",
        necessary: r"^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d",
        sufficient: r"^[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T[01]\d:[0-5]\d:[0-5]\dZ$",
    },
    Format {
        name: "date",
        example: "2030-01-31",
        necessary: r"^\d{4}-\d\d-\d\d$",
        sufficient: r"^[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])$",
    },
    Format {
        name: "time",
        example: "12:00:00Z",
        necessary: r"^\d\d:\d\d:\d\d",
        sufficient: r"^[01]\d:[0-5]\d:[0-5]\dZ$",
    },
    Format {
        name: "duration",
        example: "P1D",
        necessary: "^P",
        sufficient: r"^P\d{1,9}D$",
    },
    Format {
        name: "uuid",
        example: "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
        necessary: UUID,
        sufficient: UUID,
    },
    Format {
        name: "email",
        example: "name@example.com",
        necessary: "@",
        sufficient: PLAIN_EMAIL,
    },
    Format {
        name: "idn-email",
        example: "name@example.com",
        necessary: "@",
        sufficient: PLAIN_EMAIL,
    },
    Format {
        name: "uri",
        example: "https://example.com/",
        necessary: SCHEME,
        sufficient: PLAIN_URI,
    },
    Format {
        name: "iri",
        example: "https://example.com/",
        necessary: SCHEME,
        sufficient: PLAIN_URI,
    },
    Format {
        name: "uri-reference",
        example: "text",
        necessary: ANYTHING,
        sufficient: WORD,
    },
    Format {
        name: "iri-reference",
        example: "text",
        necessary: ANYTHING,
        sufficient: WORD,
    },
    Format {
        name: "uri-template",
        example: "text",
        necessary: ANYTHING,
        sufficient: WORD,
    },
    Format {
        name: "hostname",
        example: "example.com",
        necessary: r"^[^?]*$",
        sufficient: WORD,
    },
    Format {
        name: "idn-hostname",
        example: "example.com",
        necessary: r"^[^?]*$",
        sufficient: WORD,
    },
    Format {
        name: "ipv4",
        example: "192.0.2.1",
        necessary: r"^\d+(\.\d+){3}$",
        sufficient: r"^\d(\.\d){3}$",
    },
    Format {
        name: "ipv6",
        example: "::1",
        necessary: ":",
        sufficient: r"^::\d$",
    },
    Format {
        name: "json-pointer",
        example: "/text",
        necessary: "^(/|$)",
        sufficient: r"^/[a-z]*$",
    },
    Format {
        name: "relative-json-pointer",
        example: "0/text",
        necessary: r"^\d",
        sufficient: r"^\d$",
    },
    Format {
        name: "regex",
        example: "text",
        necessary: ANYTHING,
        sufficient: WORD,
    },
];

/// Looks up a format. It returns `None` for a format that JSON Schema does not define, which validators ignore.
pub fn named(name: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.name == name)
}
