//! The three libraries that decide a contract, and what changed in which of their releases.
//!
//! A version that ends in `-0` comes before every preview of that release.

use std::ops::Range;

use semver::Version;

/// A library whose version shows in a contract.
#[derive(Clone, Copy)]
pub enum Library {
    Sdk,
    Ai,
    Json,
}

impl Library {
    pub const ALL: [Self; 3] = [Self::Sdk, Self::Ai, Self::Json];

    /// The name of the library's package, which is also the name of its assembly.
    pub fn package(self) -> &'static str {
        match self {
            Self::Sdk => "ModelContextProtocol.Core",
            Self::Ai => "Microsoft.Extensions.AI.Abstractions",
            Self::Json => "System.Text.Json",
        }
    }

    /// The releases for which the table of changes is proved. For any other, a contract is only a prediction.
    pub fn proved_releases(self) -> Range<Version> {
        match self {
            Self::Sdk => version("0.8.0-0")..version("2.5.0-0"),
            Self::Ai => version("10.2.0")..version("11.1.0-0"),
            Self::Json => version("10.0.0-0")..version("12.0.0-0"),
        }
    }
}

/// Declares [`Change`] from rows of the form `Name: Library "first release";`.
macro_rules! changes {
    ($($(#[$doc:meta])* $name:ident: $library:ident $since:literal;)*) => {
        /// A change of behaviour that a library made in one release.
        #[derive(Clone, Copy, PartialEq)]
        pub enum Change { $($(#[$doc])* $name),* }

        impl Change {
            pub(super) const ALL: &[Self] = &[$(Self::$name),*];

            /// The library that made the change.
            pub(super) fn library(self) -> Library {
                match self { $(Self::$name => Library::$library),* }
            }

            /// The first release that has the change.
            pub(super) fn since(self) -> Version {
                version(match self { $(Self::$name => $since),* })
            }
        }
    };
}

changes! {
    /// Enums are strings.
    StringEnums: Sdk "0.3.0-0";
    /// A title stands outside the annotations too.
    TopLevelTitle: Sdk "0.3.0-0";
    /// The server speaks the revision 2025-06-18.
    Protocol2025June: Sdk "0.3.0-0";
    /// Names are in snake case, and default URIs start `resource://mcp/`.
    SnakeCase: Sdk "0.3.0-preview.2";
    /// A resource without a MIME type is listed as `application/octet-stream`.
    DefaultMimeType: Sdk "0.3.0-preview.2";
    /// The SDK throws if a tool's name is not valid.
    NamesValidated: Sdk "0.4.1-0";
    /// What a tool returns is appended to its description.
    ReturnsSuffix: Sdk "0.5.0-0";
    /// The server speaks the revision 2025-11-25.
    Protocol2025November: Sdk "0.7.0-0";
    /// A tool says in `execution` whether it may be called as a task.
    TaskSupport: Sdk "0.7.0-0";
    /// A tool no longer has `execution`.
    TaskSupportRemoved: Sdk "2.0.0-0";
    /// The server speaks the revision 2026-07-28.
    Protocol2026July: Sdk "2.0.0-0";
    /// The HTTP transport keeps no sessions unless it is asked to.
    StatelessByDefault: Sdk "2.0.0-0";
    /// An output schema is wrapped when the tool is listed, and no longer when the tool is made.
    WrapsWhenListed: Sdk "2.0.0-0";
    /// `$ref`s follow an output schema into its wrapper.
    WrappedRefs: Sdk "2.0.0-0";
    /// Wrappers keep the output schema under `$defs`.
    OutputDefs: Sdk "2.4.0-0";
    /// The input schema no longer has the tool's name and description.
    BareRoot: Ai "9.6.0-0";
    /// `format`, `pattern`, `minLength` and `maxLength` stay in a schema.
    StringKeywords: Ai "9.7.0-0";
    /// Data annotations, such as `[Range]`, add keywords.
    DataAnnotations: Ai "9.8.0-0";
    /// An array of anything has `"items": {}`.
    AlwaysItems: Ai "9.8.0-0";
    /// `[DefaultValue]` gives a parameter its default.
    DefaultValueAttribute: Ai "10.0.0-0";
    /// A `?` on a parameter adds `"null"` to it and to every reference below it.
    NullableParameters: Ai "10.3.0-0";
    /// `[Required]` makes a parameter or a property required.
    RequiredAttribute: Ai "10.4.0-0";
    /// `[Optional]` without a constant gives a default of null.
    OptionalIsNull: Ai "10.5.0-0";
    /// `[AIParameterName]` renames a parameter.
    ParameterNameAttribute: Ai "10.8.0-0";
    /// A byte array has `"contentEncoding": "base64"`.
    Base64Bytes: Json "11.0.0-0";
    /// `[Obsolete]` adds `"deprecated": true`.
    Deprecated: Json "11.0.0-0";
    /// The steps of a `$ref` are percent-encoded.
    EncodedRefs: Json "11.0.0-0";
    /// A nullable floating-point number keeps the names `NaN` and `Infinity`.
    NullableNamedFloats: Json "11.0.0-0";
}

/// Pairs of an SDK release and the oldest Microsoft.Extensions.AI that the SDK runs with from that release on.
const OLDEST_AI: &[(&str, &str)] = &[
    ("0.0.0", "9.5.0"),
    ("0.3.0-0", "9.6.0"),
    ("0.4.1-0", "10.0.0"),
    ("0.7.0-0", "10.2.0"),
    ("0.9.0-0", "10.3.0"),
    ("1.2.0-0", "10.4.1"),
    ("1.3.0-0", "10.5.2"),
    ("2.0.0-0", "10.8.3"),
    ("2.3.0-0", "10.11.0"),
];

/// The oldest Microsoft.Extensions.AI that a release of the SDK runs with.
pub fn oldest_ai(sdk: &Version) -> Version {
    let row = OLDEST_AI.iter().rfind(|(since, _)| *sdk >= version(since));
    version(row.map_or("0.0.0", |(_, ai)| ai))
}

/// The oldest System.Text.Json that a program is taken to run with.
pub const OLDEST_JSON: Version = Version::new(10, 0, 0);

/// Parses a version of the tables above. A misspelled version gives 0.0.0, which the tests below look for.
fn version(text: &str) -> Version {
    text.parse().unwrap_or(Version::new(0, 0, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MISSPELLED: Version = Version::new(0, 0, 0);

    #[test]
    fn every_change_lies_before_the_end_of_the_proved_releases() {
        for change in Change::ALL {
            let proved = change.library().proved_releases();
            assert_ne!(change.since(), MISSPELLED);
            assert_ne!(proved.start, MISSPELLED);
            assert!(change.since() < proved.end, "{}", change.since());
        }
    }

    #[test]
    fn a_later_sdk_needs_a_later_ai_library() {
        assert!(OLDEST_AI.is_sorted_by(|a, b| version(a.0) < version(b.0)));
        assert!(OLDEST_AI.is_sorted_by(|a, b| version(a.1) < version(b.1)));
        assert_eq!(oldest_ai(&version("1.2.0-preview.1")), version("10.4.1"));
        assert_eq!(oldest_ai(&version("1.1.0")), version("10.3.0"));
    }
}
