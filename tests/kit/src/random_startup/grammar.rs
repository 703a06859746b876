//! Reads the grammar in `rules/`.
//!
//! A line `== name` starts a rule, and each line after it is one production: C# with holes between backticks. It may
//! start with conditions in angle brackets:
//!
//! | Condition | Meaning |
//! | --- | --- |
//! | `3` | Its weight, which is otherwise 1 |
//! | `leaf` | It ends a recursion, so it may be used at any depth |
//! | `fact`, `!fact` | The fact must hold here, or must not; `rules/program.txt` lists them |
//!
//! | Hole | Becomes |
//! | --- | --- |
//! | `a` | A new identifier, the same for that letter throughout the production |
//! | `x\|y` | One of these texts |
//! | `$int`, `&int` | A variable of that kind, or one that may be assigned; without one the production is not used |
//! | `let a:int`, `var a:int` | Nothing, but `a` is in scope to the end of the `block`; `var` lets it be assigned |
//! | `rule` | One of that rule's productions |
//! | `rule *1-3 +fact -fact a:int` | One to three of them on their own lines, with other facts, and `a` in scope |
//! | `each rule` | The rule once for each variable that may be assigned, which the hole `it` then names |

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

/// A piece of the grammar's text.
pub type Word = &'static str;

const SOURCES: [&str; 4] = [
    include_str!("rules/program.txt"),
    include_str!("rules/statements.txt"),
    include_str!("rules/expressions.txt"),
    include_str!("rules/server.txt"),
];

pub struct Production {
    pub weight: u32,
    pub is_leaf: bool,
    /// Each fact, and whether it must hold.
    pub conditions: Vec<(Word, bool)>,
    pub parts: Vec<Part>,
}

pub enum Part {
    Text(Word),
    Identifier(Word),
    Choice(Vec<Word>),
    Variable {
        kind: Word,
        is_assigned: bool,
    },
    Declare {
        bindings: Vec<Binding>,
        is_assignable: bool,
    },
    Rule(Reference),
    Each(Word),
    It,
}

pub struct Binding {
    /// The letter of an identifier, or else C# as it stands.
    pub name: Word,
    pub kind: Word,
}

#[derive(Default)]
pub struct Reference {
    pub rule: Word,
    pub lines: Option<RangeInclusive<u8>>,
    /// Each fact, and whether it holds inside.
    pub facts: Vec<(Word, bool)>,
    pub bindings: Vec<Binding>,
}

pub fn productions(rule: &str) -> &'static [Production] {
    static RULES: LazyLock<HashMap<Word, Vec<Production>>> = LazyLock::new(rules);
    RULES
        .get(rule)
        .unwrap_or_else(|| panic!("the grammar has no rule `{rule}`"))
}

fn rules() -> HashMap<Word, Vec<Production>> {
    let mut rules = HashMap::<_, Vec<_>>::new();
    let mut rule = "";
    let lines = SOURCES.into_iter().flat_map(str::lines);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("//")) {
        match line.strip_prefix("== ") {
            Some(name) => rule = name,
            None => rules.entry(rule).or_default().push(production(line)),
        }
    }
    rules
}

fn production(line: Word) -> Production {
    let (conditions, text) = line
        .strip_prefix('<')
        .and_then(|rest| rest.split_once("> "))
        .unwrap_or(("", line));
    let part = |(index, piece)| {
        if index % 2 == 0 {
            Part::Text(piece)
        } else {
            hole(piece)
        }
    };
    let parts = text.split('`').enumerate().map(part).collect();
    let mut production = Production {
        weight: 1,
        is_leaf: false,
        conditions: Vec::new(),
        parts,
    };
    for word in conditions.split_whitespace() {
        if let Ok(weight) = word.parse() {
            production.weight = weight;
        } else if word == "leaf" {
            production.is_leaf = true;
        } else {
            production
                .conditions
                .push((word.trim_start_matches('!'), !word.starts_with('!')));
        }
    }
    production
}

fn hole(text: Word) -> Part {
    if text.contains('|') {
        return Part::Choice(text.split('|').collect());
    }
    let words: Vec<_> = text.split(' ').collect();
    match words[..] {
        ["it"] => Part::It,
        ["each", rule] => Part::Each(rule),
        [letter] if letter.len() == 1 => Part::Identifier(letter),
        [word] if word.starts_with(['$', '&']) => Part::Variable {
            kind: &word[1..],
            is_assigned: word.starts_with('&'),
        },
        [keyword @ ("let" | "var"), ref bindings @ ..] => Part::Declare {
            bindings: bindings.iter().copied().map(binding).collect(),
            is_assignable: keyword == "var",
        },
        _ => Part::Rule(reference(words[0], &words[1..])),
    }
}

fn reference(rule: Word, modifiers: &[Word]) -> Reference {
    let mut reference = Reference {
        rule,
        ..Reference::default()
    };
    for &modifier in modifiers {
        match modifier.split_at(1) {
            ("*", range) => {
                let (least, most) = range.split_once('-').unwrap();
                reference.lines = Some(least.parse().unwrap()..=most.parse().unwrap());
            }
            (sign @ ("+" | "-"), fact) => reference.facts.push((fact, sign == "+")),
            _ => reference.bindings.push(binding(modifier)),
        }
    }
    reference
}

fn binding(text: Word) -> Binding {
    let (name, kind) = text
        .split_once(':')
        .unwrap_or_else(|| panic!("`{text}` is not of the form name:kind"));
    Binding { name, kind }
}
