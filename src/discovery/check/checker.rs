//! What a rule works with: the server's items and facts, and the means to report on them.

use super::left_out::LeftOut;
use crate::discovery::model::{
    CodeLocation, Contract, Facts, Item, List, MethodParameter, Origin, Part, Reach,
};
use crate::support::text::joined;

/// A message names at most this many things, and counts the rest.
const MAX_NAMES_IN_MESSAGE: usize = 12;

/// Shows one server to one rule, and collects what the rule reports.
pub struct Checker<'a> {
    /// What the server lists in any of its modes.
    pub contract: &'a Contract,
    /// What the server's code says. The facts of a saved contract are empty.
    pub facts: &'a Facts,
    pub options: RuleOptions<'a>,
    /// What is suppressed, as far as earlier runs of the rule have shown.
    pub left_out: &'a LeftOut,
    violations: Vec<Violation<'a>>,
}

/// The settings that rules read.
#[derive(Clone, Copy)]
pub struct RuleOptions<'a> {
    /// The clients that the server is meant for, in lower case.
    pub clients: &'a [String],
    pub token_budget: Option<usize>,
    /// How many characters a client puts before a tool's name.
    pub name_prefix_length: usize,
}

/// The part of a finding that a rule supplies.
#[derive(Default)]
pub struct Violation<'a> {
    /// The key of the item, or the name of a class. It is absent for a fault of the whole server.
    pub item: Option<&'a str>,
    /// The parameters, members or words at fault. A baseline holds each of them apart.
    pub places: Vec<String>,
    pub message: String,
    /// A fix that fits this case better than the rule's own.
    pub fix: Option<String>,
    /// The method, the instruction or the class at fault.
    pub location: Option<&'a CodeLocation>,
    /// The part of the location's source that is underlined.
    pub part: Part,
    /// If there are any marks, they are underlined instead of `part`.
    pub marks: Vec<Mark<'a>>,
    /// The method of the item.
    pub origin: Option<&'a Origin>,
    /// The methods of further items that lead to the same fault, and drop out of the finding if they are suppressed.
    pub other_origins: Vec<&'a Origin>,
    /// The message's text before its list of the places, and after it.
    pub wording: Option<(String, String)>,
    /// The message for when all the places are suppressed, and something else is still at fault.
    pub message_without_places: Option<String>,
    /// The fix for a declaration that is seen to have no XML comment.
    pub fix_without_xml_comment: Option<&'static str>,
}

/// One of several parts of the source that a violation points at.
pub struct Mark<'a> {
    /// The place that it stands for, which a suppression of the mark takes out of the finding.
    pub place: Option<String>,
    /// The location, where that is not the violation's.
    pub location: Option<&'a CodeLocation>,
    pub part: Part,
}

/// What a rule has just reported, if anything, so that it can say more of it.
pub struct Reported<'r, 'a>(Option<&'r mut Violation<'a>>);

/// A tool, prompt or resource, with the method behind it.
#[derive(Clone, Copy)]
pub struct CheckedItem<'a> {
    pub list: List,
    /// The item as the server lists it.
    pub wire: &'a Item,
    /// An item from a saved contract has no origin.
    pub origin: Option<&'a Origin>,
}

impl Mark<'_> {
    /// The mark of a place at the violation's location.
    pub fn of_place(place: &str, part: Part) -> Self {
        Self {
            place: Some(place.to_owned()),
            location: None,
            part,
        }
    }
}

impl Violation<'_> {
    /// Takes some places out, if the message can be worded anew.
    pub fn leave_out(&mut self, places: &[String]) {
        if let Some((before, after)) = &self.wording
            && self.places.iter().any(|place| !places.contains(place))
        {
            self.places.retain(|place| !places.contains(place));
            self.message = format!("{before}{}{after}", quoted_list(&self.places));
        } else if let Some(message) = self.message_without_places.take() {
            self.places.clear();
            self.message = message;
        }
    }

    /// A violation whose message is `subject` and then `predicate`, in which `{}` stands for the places.
    fn listing(places: Vec<String>, subject: &str, predicate: &str) -> Self {
        let halves = predicate.split_once("{}");
        Self {
            message: subject.to_owned() + &predicate.replacen("{}", &quoted_list(&places), 1),
            wording: halves.map(|(before, after)| (subject.to_owned() + before, after.to_owned())),
            places,
            ..Self::default()
        }
    }
}

impl<'a> Reported<'_, 'a> {
    /// Points at a part of the source at the finding's location.
    pub fn at(mut self, part: Part) -> Self {
        if let Some(violation) = &mut self.0 {
            violation.part = part;
            violation.marks.clear();
        }
        self
    }

    /// Points at a part for each place. The first gives the finding its line.
    pub fn at_each(mut self, part_of: impl Fn(&str) -> Part) -> Self {
        if let Some(violation) = &mut self.0 {
            let places = violation.places.iter();
            violation.marks = places
                .map(|place| Mark::of_place(place, part_of(place)))
                .collect();
        }
        self
    }

    /// Points at several parts, which may lie at other locations. The first gives the finding its line.
    pub fn at_marks(mut self, marks: Vec<Mark<'a>>) -> Self {
        if let Some(violation) = &mut self.0 {
            violation.marks = marks;
        }
        self
    }

    /// Points at a part that stands for no place, before those that do. `message` tells of that part alone.
    pub fn first_at(mut self, part: Part, message: String) -> Self {
        if let Some(violation) = &mut self.0 {
            violation.message_without_places = Some(message);
            let mark = Mark {
                place: None,
                location: None,
                part,
            };
            violation.marks.insert(0, mark);
        }
        self
    }

    /// Gives another fix where the source shows that the declaration has no XML comment.
    pub fn with_fix_without_xml_comment(mut self, fix: &'static str) -> Self {
        if let Some(violation) = &mut self.0 {
            violation.fix_without_xml_comment = Some(fix);
        }
        self
    }

    /// Points at a part of the source at another location.
    pub fn at_code(mut self, location: &'a CodeLocation, part: Part) -> Self {
        if let Some(violation) = &mut self.0 {
            violation.location = Some(location);
        }
        self.at(part)
    }

    /// Replaces the rule's fix by one that fits this case.
    pub fn with_fix(mut self, fix: impl Into<String>) -> Self {
        if let Some(violation) = &mut self.0 {
            violation.fix = Some(fix.into());
        }
        self
    }

    /// Replaces the fix where the item's code is not at hand, as in a saved contract.
    pub fn with_wire_fix(self, item: CheckedItem<'_>, fix: impl Into<String>) -> Self {
        match item.origin {
            Some(_) => self,
            None => self.with_fix(fix),
        }
    }
}

impl RuleOptions<'_> {
    /// Whether the server is meant for this client.
    pub fn has_client(self, name: &str) -> bool {
        self.clients.iter().any(|client| client == name)
    }
}

impl<'a> CheckedItem<'a> {
    /// The item's name, URI or template.
    pub fn key(self) -> &'a str {
        self.list.key(self.wire)
    }

    /// The item as a message names it, such as ``tool `search` ``.
    pub fn title(self) -> String {
        format!("{} `{}`", self.list.noun(), self.key())
    }

    /// Where the item's settings are written, as a fix names that place.
    pub fn settings(self) -> &'static str {
        match (self.origin.is_some_and(|origin| origin.has_mark), self.list) {
            (false, _) => "the options of `Create`",
            (true, List::Tools) => "`[McpServerTool]`",
            (true, List::Prompts) => "`[McpServerPrompt]`",
            (true, List::Resources | List::ResourceTemplates) => "`[McpServerResource]`",
        }
    }

    /// The item's method.
    pub fn location(self) -> Option<&'a CodeLocation> {
        Some(&self.origin?.location)
    }

    /// The parameter that a place names: by a label such as `batch[].level`, or by its type and its name.
    /// Any other place gives the method's name.
    pub fn part_of(self, place: &str) -> Part {
        let is_named = |parameter: &&MethodParameter| {
            let is_label = place
                .strip_prefix(&parameter.name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
            is_label || place.rsplit_once(' ') == Some((&parameter.type_name, &parameter.name))
        };
        let parameters = self
            .origin
            .into_iter()
            .flat_map(|origin| &origin.parameters);
        match parameters
            .filter(is_named)
            .max_by_key(|each| each.name.len())
        {
            Some(parameter) => Part::Parameter(parameter.declared_name.clone()),
            None => Part::Name,
        }
    }
}

impl<'a> Checker<'a> {
    pub fn new(
        contract: &'a Contract,
        facts: &'a Facts,
        options: RuleOptions<'a>,
        left_out: &'a LeftOut,
    ) -> Self {
        Self {
            contract,
            facts,
            options,
            left_out,
            violations: Vec::new(),
        }
    }

    pub fn into_violations(self) -> Vec<Violation<'a>> {
        self.violations
    }

    /// What the server lists in any of its modes, with the doubts about that.
    pub fn contract(&self) -> &'a Contract {
        self.contract
    }

    /// The server's instructions, which are empty if it has none.
    pub fn instructions(&self) -> &'a str {
        self.contract.instructions.as_deref().unwrap_or_default()
    }

    /// The items of one list.
    pub fn items_of(&self, list: List) -> impl Iterator<Item = CheckedItem<'a>> + use<'a> {
        items_of(self.contract, self.facts, list)
    }

    /// The items of all lists.
    pub fn items(&self) -> impl Iterator<Item = CheckedItem<'a>> + use<'a> {
        let contract = self.contract;
        let facts = self.facts;
        List::ALL
            .into_iter()
            .flat_map(move |list| items_of(contract, facts, list))
    }

    pub fn tools(&self) -> impl Iterator<Item = CheckedItem<'a>> + use<'a> {
        self.items_of(List::Tools)
    }

    /// The items whose methods are known, each with its method.
    pub fn origins(&self) -> impl Iterator<Item = (CheckedItem<'a>, &'a Origin)> + use<'a> {
        self.items().filter_map(|item| Some((item, item.origin?)))
    }

    /// What an item's method can reach through calls that are not suppressed.
    pub fn reaches_of(&self, origin: &'a Origin) -> &'a [Reach] {
        self.left_out.reaches_of(origin)
    }

    pub fn report(&mut self, violation: Violation<'a>) -> Reported<'_, 'a> {
        self.violations.push(violation);
        Reported(self.violations.last_mut())
    }

    /// Reports an item as a whole. The message is the item's title, followed by `predicate`.
    pub fn report_item(&mut self, item: CheckedItem<'a>, predicate: &str) -> Reported<'_, 'a> {
        self.report(Violation {
            item: Some(item.key()),
            places: Vec::new(),
            message: format!("{} {predicate}", item.title()),
            location: item.location(),
            origin: item.origin,
            ..Violation::default()
        })
    }

    /// Reports all of an item's faulty places in one finding, unless there are none.
    /// The message is the item's title, followed by `predicate`, in which `{}` stands for the places.
    /// It points at the parameters that the places name.
    pub fn report_places(
        &mut self,
        item: CheckedItem<'a>,
        places: impl IntoIterator<Item = String>,
        predicate: &str,
    ) -> Reported<'_, 'a> {
        let mut distinct = Vec::new();
        for place in places {
            if !distinct.contains(&place) {
                distinct.push(place);
            }
        }
        if distinct.is_empty() {
            return Reported(None);
        }
        self.report(Violation {
            item: Some(item.key()),
            location: item.location(),
            origin: item.origin,
            ..Violation::listing(distinct, &format!("{} ", item.title()), predicate)
        })
        .at_each(|place| item.part_of(place))
    }

    /// Reports all the faulty places in the server's instructions in one finding, unless there are none.
    /// In `message`, `{}` stands for the places.
    pub fn report_instructions(
        &mut self,
        mut places: Vec<String>,
        message: &str,
    ) -> Reported<'_, 'a> {
        if places.is_empty() {
            return Reported(None);
        }
        places.sort();
        places.dedup();
        self.report(Violation {
            location: self.facts.instructions.as_ref(),
            ..Violation::listing(places, "", message)
        })
        .at_each(|place| Part::Text(place.to_owned()))
    }

    /// Reports a location in the code. Its method is the finding's one place.
    pub fn report_code(
        &mut self,
        location: &'a CodeLocation,
        item: Option<&'a str>,
        message: String,
    ) -> Reported<'_, 'a> {
        self.report(Violation {
            item,
            places: vec![location.method.clone()],
            message,
            location: Some(location),
            ..Violation::default()
        })
    }
}

fn items_of<'a>(
    contract: &'a Contract,
    facts: &'a Facts,
    list: List,
) -> impl Iterator<Item = CheckedItem<'a>> {
    contract.list(list).iter().map(move |wire| CheckedItem {
        list,
        wire,
        origin: facts.origins.get(&(list, list.key(wire).to_owned())),
    })
}

/// Lists names for a message, such as `` `a`, `b` and `c` ``.
pub fn quoted_list(names: &[String]) -> String {
    let shown = names.iter().take(MAX_NAMES_IN_MESSAGE);
    let quoted: Vec<_> = shown.map(|name| format!("`{name}`")).collect();
    match names.len() - quoted.len() {
        0 => joined(&quoted, "and"),
        left_out => format!("{} and {left_out} more", quoted.join(", ")),
    }
}
