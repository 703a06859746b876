//! The preprocessor's directives: which code is active, which warnings are off, and how lines are numbered.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::condition::{self, split_word};

/// One code of a `#pragma warning disable`.
pub struct DisabledWarning {
    /// The code in upper case.
    pub code: String,
    /// The bytes of the code in the directive.
    pub written_at: Range<usize>,
    /// The bytes from the directive to the one that restores the warning, or to the end of the file.
    pub region: Range<usize>,
}

/// What a `#line` says of the lines from there to the next.
pub(super) struct LineDirective {
    pub offset: usize,
    /// The name of the file that the lines are said to be in, without its folder. `None` is the file itself.
    pub file_name: Option<String>,
    pub numbering: Numbering,
}

#[derive(Clone, Copy)]
pub(super) enum Numbering {
    Actual,
    /// The next line has this number.
    From(u32),
    /// The lines are hidden, or their columns are moved too.
    Unknown,
}

/// An `#if` whose `#endif` has not come yet.
struct OpenCondition {
    is_active: bool,
    /// Whether no later branch can be active.
    is_decided: bool,
}

/// Takes in a file's directives in their order.
#[derive(Default)]
pub(super) struct Directives {
    /// The symbols that are defined, if the compiler's are known.
    pub symbols: Option<HashSet<String>>,
    pub disabled: Vec<DisabledWarning>,
    pub lines: Vec<LineDirective>,
    conditions: Vec<OpenCondition>,
    /// The entries of `disabled` that have not been restored, by their codes.
    still_disabled: HashMap<String, Vec<usize>>,
}

impl Directives {
    pub fn new(symbols: Option<HashSet<String>>) -> Self {
        Self {
            symbols,
            ..Self::default()
        }
    }

    pub fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|each| each.is_active)
    }

    pub fn has_open_condition(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Takes in the rest of a line after its `#`, which starts at `offset`. Gives `None` if that is not understood.
    pub fn read(&mut self, line: &str, offset: usize) -> Option<()> {
        let without_comment = line.split("//").next()?;
        let (keyword, rest) = split_word(without_comment);
        match keyword {
            "if" => {
                self.conditions.push(OpenCondition {
                    is_active: false,
                    is_decided: !self.is_active(),
                });
                self.start_branch(rest)?;
            }
            "elif" => self.start_branch(rest)?,
            "else" => self.start_branch("true")?,
            "endif" => {
                self.conditions.pop()?;
            }
            _ if !self.is_active() => {}
            "define" => {
                self.symbols.as_mut()?.insert(rest.trim().to_owned());
            }
            "undef" => {
                self.symbols.as_mut()?.remove(rest.trim());
            }
            "pragma" => self.read_pragma(rest, offset + without_comment.len() - rest.len()),
            "line" => self.read_line(split_word(line).1, offset),
            _ => {}
        }
        Some(())
    }

    fn start_branch(&mut self, text: &str) -> Option<()> {
        let open = self.conditions.last_mut()?;
        open.is_active = !open.is_decided && condition::evaluate(text, self.symbols.as_ref()?)?;
        open.is_decided |= open.is_active;
        Some(())
    }

    /// Takes in what follows `#pragma`. A `disable` without codes is passed over, and a `restore` without any ends all.
    fn read_pragma(&mut self, text: &str, offset: usize) {
        let ("warning", rest) = split_word(text) else {
            return;
        };
        let (action, list) = split_word(rest);
        if action == "restore" && list.trim().is_empty() {
            for index in self.still_disabled.drain().flat_map(|(_, each)| each) {
                self.disabled[index].region.end = offset;
            }
        }
        let mut item_start = offset + text.len() - list.len();
        for item in list.split(',') {
            let (word, rest) = split_word(item);
            let end = item_start + item.len() - rest.len();
            item_start += item.len() + 1;
            let code = word.to_ascii_uppercase();
            if action == "restore" {
                for index in self.still_disabled.remove(&code).unwrap_or_default() {
                    self.disabled[index].region.end = offset;
                }
            } else if action == "disable" && !code.is_empty() {
                let indexes = self.still_disabled.entry(code.clone()).or_default();
                indexes.push(self.disabled.len());
                self.disabled.push(DisabledWarning {
                    code,
                    written_at: end - word.len()..end,
                    region: offset..usize::MAX,
                });
            }
        }
    }

    /// Takes in what follows `#line`.
    fn read_line(&mut self, text: &str, offset: usize) {
        let (word, rest) = split_word(text);
        let named_path = rest.trim_start().strip_prefix('"');
        let named_path = named_path.and_then(|path| path.split('"').next());
        let (file_name, numbering) = if word == "default" {
            (None, Numbering::Actual)
        } else {
            let previous = || self.lines.last()?.file_name.clone();
            let named = named_path.map(|path| file_name(path).to_owned());
            let numbering = word.parse().map_or(Numbering::Unknown, Numbering::From);
            (named.or_else(previous), numbering)
        };
        self.lines.push(LineDirective {
            offset,
            file_name,
            numbering,
        });
    }
}

/// The last part of a path of any system.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
