//! What `diff` has to say.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::List;

/// What a change means to clients, the gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    Wording,
    Compatible,
    Undecided,
    Breaking,
}

/// One difference between an old and a new contract.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: ChangeId,
    pub class: Impact,
    /// The changed item's list. It is absent for a change of the whole server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<List>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// The item's field, such as `inputSchema`. It is empty for a change of the item itself.
    pub field: String,
    /// The argument or the member of the result, such as `order.lines[].price`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// The path of a renamed argument or member in the new schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_path: Option<String>,
    pub message: String,
    /// The message without the item that is its subject.
    #[serde(skip)]
    pub predicate: String,
    /// Whether the predicate is hedged, because no example shows the change.
    #[serde(skip)]
    pub is_guess: bool,
    /// The arguments of a call that worked and no longer does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<String>,
    /// Why either side may be otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncertain: Option<String>,
    /// The reason for which the configuration allows the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<String>,
}

/// Declares [`ChangeId`], with the name of each variant beside it.
macro_rules! change_ids {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A kind of change. Configuration files hold the names, so a name never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum ChangeId { $($(#[$doc])* $variant,)* }

        impl ChangeId {
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

change_ids! {
    /// A tool, prompt or resource is gone.
    ItemRemoved = "item-removed",
    /// An item is gone, and another is much like it.
    ItemRenamed = "item-renamed",
    /// There is a new item.
    ItemAdded = "item-added",
    /// An item, or a part of it, was certain and is now in doubt.
    ItemInDoubt = "item-in-doubt",
    /// A resource template takes the same URIs under other names.
    TemplateVariableRenamed = "template-variable-renamed",
    /// An argument is ignored or refused.
    ArgumentRemoved = "argument-removed",
    /// An argument is gone, and another is much like it.
    ArgumentRenamed = "argument-renamed",
    /// There is a new optional argument.
    ArgumentAdded = "argument-added",
    /// An argument must now be given.
    ArgumentRequired = "argument-required",
    /// An argument may now be left out.
    ArgumentOptional = "argument-optional",
    /// An argument takes fewer values.
    InputNarrowed = "input-narrowed",
    /// An argument takes more values.
    InputWidened = "input-widened",
    /// A member of the result is gone.
    ResultMemberRemoved = "result-member-removed",
    /// A member of the result is gone, and another is much like it.
    ResultMemberRenamed = "result-member-renamed",
    /// The result has a new member.
    ResultMemberAdded = "result-member-added",
    /// The result has a new member that its old schema forbids.
    ClosedResultExtended = "closed-result-extended",
    /// A member may now be missing from the result.
    ResultMemberOptional = "result-member-optional",
    /// A member is now always in the result.
    ResultMemberRequired = "result-member-required",
    /// The result may hold new values.
    ResultWidened = "result-widened",
    /// The result holds fewer values.
    ResultNarrowed = "result-narrowed",
    /// A tool has no output schema any more.
    OutputSchemaRemoved = "output-schema-removed",
    /// A tool has gained an output schema.
    OutputSchemaAdded = "output-schema-added",
    /// An output schema now has a `$ref` that points to nothing.
    ReferenceBroken = "reference-broken",
    /// An output schema no longer has such a `$ref`.
    ReferenceMended = "reference-mended",
    /// The JSON in a tool's text has lost a member.
    TextResultMemberRemoved = "text-result-member-removed",
    /// That JSON may hold new values, or its shape is no longer known.
    TextResultChanged = "text-result-changed",
    /// That JSON has a new member, or holds fewer values.
    TextResultRefined = "text-result-refined",
    /// A schema's keyword or an item's field that is not understood differs.
    KeywordNotUnderstood = "keyword-not-understood",
    /// The budget ran out on a part of a schema.
    SchemaTooLarge = "schema-too-large",
    /// A default value differs.
    DefaultChanged = "default-changed",
    /// An argument's `x-mcp-header` differs.
    HeaderChanged = "header-changed",
    /// A tool has stopped being read-only.
    NoLongerReadOnly = "no-longer-read-only",
    /// A tool has become destructive.
    NowDestructive = "now-destructive",
    /// A safety hint differs in another way.
    HintChanged = "hint-changed",
    /// A tool's support for tasks differs.
    TaskSupportChanged = "task-support-changed",
    /// A resource's MIME type differs.
    MimeTypeChanged = "mime-type-changed",
    /// An item's `_meta` differs.
    MetaChanged = "meta-changed",
    /// A description, a title, an icon or the instructions differ.
    WordingChanged = "wording-changed",
    /// The server no longer keeps sessions over HTTP.
    NowStateless = "now-stateless",
    /// The server now keeps sessions over HTTP.
    NowStateful = "now-stateful",
    /// The server no longer uses a transport.
    TransportRemoved = "transport-removed",
    /// The server uses a new transport.
    TransportAdded = "transport-added",
    /// The contracts differ in what changes nothing for clients. Only `any` reports it.
    OtherDifference = "other-difference",
}

impl Serialize for ChangeId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Change {
    /// A change of an item, which is named by its list and its key, or else of the whole server.
    pub fn new(
        id: ChangeId,
        class: Impact,
        subject: Option<(List, &str)>,
        predicate: String,
    ) -> Self {
        let message = match subject {
            Some((list, key)) => format!("{} `{key}` {predicate}", list.noun()),
            None => predicate.clone(),
        };
        Self {
            id,
            class,
            list: subject.map(|(list, _)| list),
            item: subject.map(|(_, key)| key.to_owned()),
            field: String::new(),
            path: String::new(),
            new_path: None,
            message,
            predicate,
            is_guess: false,
            example: None,
            renamed_to: None,
            uncertain: None,
            allowed: None,
        }
    }
}

impl Impact {
    pub const ALL: [Self; 4] = [
        Self::Breaking,
        Self::Undecided,
        Self::Compatible,
        Self::Wording,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Wording => "wording",
            Self::Compatible => "compatible",
            Self::Undecided => "undecided",
            Self::Breaking => "breaking",
        }
    }

    /// The code under which MSBuild shows a change of this class.
    pub fn code(self) -> &'static str {
        match self {
            Self::Wording => "MCPD2004",
            Self::Compatible => "MCPD2003",
            Self::Undecided => "MCPD2002",
            Self::Breaking => "MCPD2001",
        }
    }

    /// The part of a version that the gravest change raises.
    pub fn bump(gravest: Option<Self>) -> &'static str {
        match gravest {
            None => "none",
            Some(Self::Wording) => "patch",
            Some(Self::Compatible) => "minor",
            Some(Self::Undecided | Self::Breaking) => "major",
        }
    }
}
