//! What the reference says, as plain data. No text here is escaped.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::anchors::{Anchor, Anchors};
use super::badges::{self, Badge};
use super::prose::{self, Block, Line, Span, code, text};
use super::shape::Field;
use super::{doubts, example};
use crate::discovery::diff::Reserve;
use crate::discovery::model::{Contract, Doubt, Item, Key, List, Server, Transport};
use crate::support::text::{count, joined};

/// The most fields that a result may have and still be repeated for each tool that gives it.
const MAX_REPEATED_FIELDS: usize = 12;

pub const INDEX: &str = "Index";
pub const INSTRUCTIONS: &str = "Instructions";
pub const HINTS: &str = "Hints";
pub const ABOUT_HINTS: &str = "A hint is the server's own word, and nothing enforces it. Where a tool gives none, a \
                               client assumes that it may be destructive and may reach outside systems.";
pub const NO_EXAMPLE: &str =
    "No example is shown, because no short call was found that is sure to be valid.";

/// What a reference that stands alone is headed with.
pub struct Title {
    pub name: String,
    pub version: Option<String>,
}

pub struct Page {
    /// The sentences that say what the server offers, and how.
    pub overview: Vec<Line>,
    /// The sentence on the program's modes, if it has several.
    pub modes: Option<Line>,
    /// The doubts that belong to no entry, each with the list that it is about.
    pub doubts: Vec<(Option<List>, Line)>,
    pub instructions: Vec<Block>,
    /// A section for each list that has items.
    pub sections: Vec<Section>,
    /// The badges that occur on the page.
    pub legend: Vec<Badge>,
    /// Whether only the tools are known, as of a saved reply.
    pub has_only_tools: bool,
}

pub struct Section {
    pub list: List,
    pub entries: Vec<Entry>,
}

/// A tool, a prompt or a resource.
pub struct Entry {
    pub key: String,
    pub anchor: Anchor,
    pub title: Option<String>,
    pub description: String,
    pub badges: Vec<Badge>,
    /// Short facts, such as the cost in tokens.
    pub facts: Vec<Line>,
    pub doubts: Vec<Line>,
    /// The object that holds the arguments. A resource has none.
    pub arguments: Option<Field>,
    /// The result with its heading, if its shape is known.
    pub result: Option<(&'static str, Field)>,
    pub example: Example,
}

pub enum Example {
    /// The request's method, and its parameters as JSON.
    Request(&'static str, String),
    NoneFound,
    /// A resource is read by its URI alone.
    Needless,
}

impl Entry {
    pub fn link(&self) -> Span {
        Span::Link {
            key: self.key.clone(),
            anchor: self.anchor.id.clone(),
        }
    }
}

impl Title {
    pub fn of(server: &Server) -> Self {
        let profile = server.contract.server.clone().unwrap_or_default();
        let name = profile.name.filter(|name| !name.trim().is_empty());
        Self {
            name: name.unwrap_or_else(|| server.name.clone()),
            version: profile.version,
        }
    }
}

/// What a heading calls one item of a list.
pub fn noun(list: List) -> &'static str {
    match list {
        List::Tools => "Tool",
        List::Prompts => "Prompt",
        List::Resources => "Resource",
        List::ResourceTemplates => "Resource template",
    }
}

/// The heading of a list's section.
pub fn heading(list: List) -> String {
    format!("{}s", noun(list))
}

impl Page {
    /// The page of all the modes of a contract. `title` is given if the page has one, since that takes an anchor.
    pub fn new(contract: &Contract, title: Option<&Title>) -> Self {
        let all = contract.across_modes();
        let mut writer = EntryWriter::new(&all, title);
        let mut sections = Vec::new();
        for list in List::ALL {
            let mut items: Vec<&Item> = all.list(list).iter().collect();
            items.sort_by_key(|item| list.key(item));
            let entries: Vec<Entry> = items.iter().map(|item| writer.entry(list, item)).collect();
            if !entries.is_empty() {
                sections.push(Section { list, entries });
            }
        }

        let keys: BTreeSet<_> = all
            .items()
            .map(|(list, item)| (list, list.key(item)))
            .collect();
        let has_entry = |doubt: &Doubt| subject(doubt).is_some_and(|key| keys.contains(&key));
        let general = all.uncertain.iter().filter(|doubt| !has_entry(doubt));
        Self {
            overview: overview(&all),
            modes: modes(contract),
            doubts: general
                .map(|doubt| (doubt.list, doubts::on_its_own(doubt)))
                .collect(),
            instructions: prose::blocks(all.instructions.as_deref().unwrap_or_default()),
            sections,
            legend: badges::of(&all.tools.iter().collect::<Vec<_>>()),
            has_only_tools: contract.is_saved_reply(),
        }
    }
}

/// The list and the key of the item that a doubt is about.
fn subject(doubt: &Doubt) -> Option<(List, &str)> {
    doubt.list.zip(doubt.item.as_deref())
}

fn overview(contract: &Contract) -> Vec<Line> {
    let transports = contract
        .server
        .iter()
        .flat_map(|profile| &profile.transports);
    let transports: Vec<String> = transports
        .map(|transport| match transport {
            Transport::Stdio => "stdio".to_owned(),
            Transport::Http => "HTTP".to_owned(),
            Transport::Stream => "a transport of its own".to_owned(),
        })
        .collect();
    let over = match transports[..] {
        [] => String::new(),
        _ => format!(", over {}", joined(&transports, "or")),
    };
    let mut sentences = vec![vec![text(format!(
        "The server offers {}{over}.",
        contract.summary()
    ))]];
    if contract.is_saved_reply() {
        sentences.push(vec![text(
            "Only its list of tools was read, so its prompts and resources are not known.",
        )]);
    }
    if let Some(scenario) = &contract.scenario {
        let start = text("This holds when it is started as in the scenario ");
        sentences.push(vec![start, code(scenario), text(".")]);
    }
    if !contract.tools.is_empty() {
        let tokens = count(contract.tools.iter().map(Item::tokens).sum(), "token");
        sentences.push(vec![text(format!(
            "The tools take about {tokens} of a model's context, at four bytes a token."
        ))]);
    }
    sentences
}

fn modes(contract: &Contract) -> Option<Line> {
    if contract.other_modes.is_empty() {
        return None;
    }
    let others: Vec<String> = contract.other_modes.iter().map(Contract::summary).collect();
    Some(vec![text(format!(
        "The program has {} modes, and the items of all are shown. In its usual mode it offers {}; in another, {}.",
        others.len() + 1,
        contract.summary(),
        others.join("; in another, ")
    ))])
}

/// Makes the entries of one page.
struct EntryWriter<'a> {
    contract: &'a Contract,
    doubts: BTreeMap<(List, &'a str), Vec<&'a Doubt>>,
    anchors: Anchors,
    /// The link to the first tool that has each large result, by the result's heading and schema.
    results: BTreeMap<(&'static str, String), Span>,
    /// The effort that all the examples of the page share.
    reserve: Reserve,
}

impl<'a> EntryWriter<'a> {
    fn new(contract: &'a Contract, title: Option<&Title>) -> Self {
        let mut anchors = Anchors::default();
        let headings = List::ALL.map(heading).into_iter();
        for heading in headings.chain(title.map(|title| title.name.clone())) {
            anchors.take(&heading);
        }
        let mut doubts = BTreeMap::<_, Vec<_>>::new();
        for doubt in &contract.uncertain {
            if let Some(subject) = subject(doubt) {
                doubts.entry(subject).or_default().push(doubt);
            }
        }
        Self {
            contract,
            doubts,
            anchors,
            results: BTreeMap::new(),
            reserve: Reserve::default(),
        }
    }

    fn entry(&mut self, list: List, item: &'a Item) -> Entry {
        let key = list.key(item);
        let title = item.text(Key::Title).or(item.annotated_title().as_str());
        let own_doubts = self.doubts.get(&(list, key)).into_iter().flatten();
        let mut doubts: Vec<Line> = own_doubts
            .map(|doubt| doubts::beside_item(doubt, list))
            .collect();
        doubts.dedup();
        // Without quotes, the reader would not see white space at either end.
        let key = if key.is_empty() || key != key.trim() {
            format!("\"{key}\"")
        } else {
            key.to_owned()
        };
        let mut entry = Entry {
            anchor: self.anchors.take(&format!("{} {key}", noun(list))),
            key,
            title: title
                .map(prose::unwrapped)
                .filter(|title| !title.is_empty()),
            description: item.text(Key::Description).unwrap_or_default().to_owned(),
            badges: Vec::new(),
            facts: Vec::new(),
            doubts,
            arguments: None,
            result: None,
            example: Example::Needless,
        };
        let request = |method, json: Option<String>| {
            json.map_or(Example::NoneFound, |json| Example::Request(method, json))
        };
        match list {
            List::Tools => {
                entry.badges = badges::of(&[item]);
                entry.facts = vec![vec![text(format!(
                    "about {}",
                    count(item.tokens(), "token")
                ))]];
                entry.arguments = Some(Field::of(&item[Key::InputSchema], "any"));
                entry.result = self.result(item, entry.link());
                entry.example = request("tools/call", example::tool_call(item, &mut self.reserve));
            }
            List::Prompts => {
                entry.arguments = Some(prompt_arguments(item));
                entry.example = request("prompts/get", example::prompt_request(item));
            }
            List::Resources | List::ResourceTemplates => entry.facts = resource_facts(item),
        }
        entry
    }

    /// A tool's result with its heading. A large one that an earlier tool has too is a link to that tool.
    fn result(&mut self, tool: &Item, link: Span) -> Option<(&'static str, Field)> {
        let (heading, schema, unconstrained) = match &tool[Key::OutputSchema] {
            Value::Null => {
                let shape = self.contract.results.get(List::Tools.key(tool))?;
                ("Result, as JSON text", shape, "not known")
            }
            schema => ("Result", schema, "any"),
        };
        let mut result = Field::of(schema, unconstrained);
        if result.descendants() > MAX_REPEATED_FIELDS {
            let first = self.results.entry((heading, schema.to_string()));
            let first = first.or_insert_with(|| link.clone());
            if *first != link {
                result.rules = vec![vec![text("The same as that of "), first.clone(), text(".")]];
                result.children.clear();
            }
        }
        Some((heading, result))
    }
}

fn prompt_arguments(prompt: &Item) -> Field {
    let arguments = prompt.arguments().map(|argument| Field {
        label: vec![code(argument.name)],
        type_name: "string".to_owned(),
        is_required: argument.is_required,
        description: prose::blocks(argument.description.unwrap_or_default()),
        ..Field::default()
    });
    Field {
        type_name: "object".to_owned(),
        children: arguments.collect(),
        ..Field::default()
    }
}

fn resource_facts(resource: &Item) -> Vec<Line> {
    let mut facts = Vec::new();
    for (label, key) in [("name ", Key::Name), ("type ", Key::MimeType)] {
        facts.extend(
            resource
                .text(key)
                .map(|value| vec![text(label), code(value)]),
        );
    }
    let size = resource[Key::Size]
        .as_u64()
        .and_then(|size| size.try_into().ok());
    facts.extend(size.map(|size| vec![text(count(size, "byte"))]));
    facts
}

/// What stands before the list of an entry's arguments, if the list does not say all.
pub fn about_arguments(arguments: &Field) -> Option<Line> {
    if !arguments.rules.is_empty() {
        return Some(prose::separated(arguments.rules.clone(), " "));
    }
    let sentence = match arguments.type_name.as_str() {
        _ if !arguments.children.is_empty() => return None,
        "object" | "any" => "None.",
        _ => "Not known, because the schema describes no object.",
    };
    Some(vec![text(sentence)])
}
