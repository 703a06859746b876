//! Derives one program from the grammar.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::grammar::{Binding, Part, Production, Reference, Word, productions};

/// By depth, the chance in 100 that only leaves are considered. Past the end it is certain.
const LEAF_STATEMENTS: [u8; 3] = [0, 45, 80];
const LEAF_EXPRESSIONS: [u8; 3] = [15, 55, 85];

struct Variable {
    name: String,
    kind: Word,
    is_assignable: bool,
}

/// What a production inherits from those around it.
#[derive(Clone, Default)]
struct Context {
    facts: HashSet<Word>,
    statement_depth: usize,
    expression_depth: usize,
    indent: usize,
    it: String,
}

/// The identifiers of one production, by their letters.
type Identifiers = HashMap<Word, String>;

struct Writer {
    random: Rng,
    scope: Vec<Variable>,
    identifier_count: usize,
    text: String,
}

/// The source of the program with this seed.
pub fn source(seed: u64, is_constant: bool) -> String {
    let mut writer = Writer {
        random: Rng::with_seed(seed),
        scope: Vec::new(),
        identifier_count: 0,
        text: String::new(),
    };
    let mut context = Context::default();
    if !is_constant {
        context.facts.insert("open");
    }
    // The members come first, so that Main can use them.
    writer.rule(
        "members",
        &Context {
            indent: 1,
            ..context.clone()
        },
    );
    let members = std::mem::take(&mut writer.text);
    writer.rule("main", &context);
    if writer.random.bool() {
        format!("{}\npartial class Program\n{{{members}\n}}\n", writer.text)
    } else {
        format!(
            "class Program\n{{\nstatic async Task Main(string[] args)\n{{\n{}}}\n{members}\n}}\n",
            writer.text
        )
    }
}

impl Writer {
    fn rule(&mut self, rule: Word, outer: &Context) {
        let mut context = outer.clone();
        let mut only_leaves = false;
        if rule == "statement" {
            only_leaves = self.wants_leaf(&LEAF_STATEMENTS, outer.statement_depth);
            context.statement_depth += 1;
        } else if productions(rule)
            .iter()
            .any(|production| production.is_leaf)
        {
            only_leaves = self.wants_leaf(&LEAF_EXPRESSIONS, outer.expression_depth);
            context.expression_depth += 1;
        } else if rule == "block" {
            context.indent += 1;
        }
        let outer_scope = self.scope.len();
        let mut identifiers = Identifiers::new();
        for part in &self.choose(rule, only_leaves, &context).parts {
            self.part(part, &mut identifiers, &context);
        }
        if rule == "block" {
            self.scope.truncate(outer_scope);
            self.new_line(outer);
        }
    }

    fn wants_leaf(&mut self, chances: &[u8], depth: usize) -> bool {
        chances
            .get(depth)
            .is_none_or(|&chance| self.random.u8(..100) < chance)
    }

    fn choose(&mut self, rule: Word, only_leaves: bool, context: &Context) -> &'static Production {
        let usable = productions(rule)
            .iter()
            .filter(|each| (each.is_leaf || !only_leaves) && self.fits(each, context));
        let tickets: Vec<_> = usable
            .flat_map(|each| std::iter::repeat_n(each, each.weight as usize))
            .collect();
        self.random
            .choice(tickets)
            .unwrap_or_else(|| panic!("no production of `{rule}` fits"))
    }

    fn fits(&self, production: &Production, context: &Context) -> bool {
        let can_fill = |part: &Part| match *part {
            Part::Variable { kind, is_assigned } => !self.variables(kind, is_assigned).is_empty(),
            _ => true,
        };
        production
            .conditions
            .iter()
            .all(|(fact, holds)| context.facts.contains(fact) == *holds)
            && production.parts.iter().all(can_fill)
    }

    fn variables(&self, kind: Word, is_assigned: bool) -> Vec<String> {
        let fits = |variable: &&Variable| {
            variable.kind == kind && (variable.is_assignable || !is_assigned)
        };
        self.scope
            .iter()
            .filter(fits)
            .map(|variable| variable.name.clone())
            .collect()
    }

    fn part(&mut self, part: &Part, identifiers: &mut Identifiers, context: &Context) {
        match part {
            Part::Text(text) => self.text += text,
            Part::It => self.text += &context.it,
            Part::Choice(texts) => self.text += self.random.choice(texts).unwrap(),
            Part::Identifier(letter) => {
                let identifier = self.identifier(letter, identifiers);
                self.text += &identifier;
            }
            Part::Variable { kind, is_assigned } => {
                // The later of two draws favours parameters and loop variables over static fields.
                let names = self.variables(kind, *is_assigned);
                let index = self
                    .random
                    .usize(..names.len())
                    .max(self.random.usize(..names.len()));
                self.text += &names[index];
            }
            Part::Declare {
                bindings,
                is_assignable,
            } => self.declare(bindings, *is_assignable, identifiers),
            Part::Rule(reference) => self.reference(reference, identifiers, context),
            Part::Each(rule) => {
                let assignable = self.scope.iter().filter(|variable| variable.is_assignable);
                for it in assignable
                    .map(|variable| variable.name.clone())
                    .collect::<Vec<_>>()
                {
                    self.new_line(context);
                    self.rule(
                        rule,
                        &Context {
                            it,
                            ..context.clone()
                        },
                    );
                }
            }
        }
    }

    fn reference(&mut self, reference: &Reference, identifiers: &mut Identifiers, outer: &Context) {
        let mut context = outer.clone();
        for &(fact, holds) in &reference.facts {
            if holds {
                context.facts.insert(fact);
            } else {
                context.facts.remove(fact);
            }
        }
        let outer_scope = self.scope.len();
        self.declare(&reference.bindings, false, identifiers);
        match reference.lines.clone() {
            None => self.rule(reference.rule, &context),
            Some(lines) => {
                for _ in 0..self.random.u8(lines) {
                    self.new_line(&context);
                    self.rule(reference.rule, &context);
                }
            }
        }
        if !reference.bindings.is_empty() {
            self.scope.truncate(outer_scope);
        }
    }

    fn declare(
        &mut self,
        bindings: &[Binding],
        is_assignable: bool,
        identifiers: &mut Identifiers,
    ) {
        for &Binding { name, kind } in bindings {
            let name = if name.len() == 1 {
                self.identifier(name, identifiers)
            } else {
                name.to_owned()
            };
            self.scope.push(Variable {
                name,
                kind,
                is_assignable,
            });
        }
    }

    fn identifier(&mut self, letter: Word, identifiers: &mut Identifiers) -> String {
        let fresh = || {
            self.identifier_count += 1;
            format!("{letter}{}", self.identifier_count)
        };
        identifiers.entry(letter).or_insert_with(fresh).clone()
    }

    fn new_line(&mut self, context: &Context) {
        self.text.truncate(self.text.trim_end().len());
        self.text += "\n";
        self.text += &"    ".repeat(context.indent);
    }
}
