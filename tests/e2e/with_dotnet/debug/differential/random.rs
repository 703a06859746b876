//! Writes well-typed expressions from a seed and `fixtures/Watch/grammar.txt`, whose first lines describe it.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::frames::{Expression, Place};

/// The most levels of operators and calls in an expression.
const DEPTH: u32 = 3;

/// The productions of each rule.
struct Grammar<'a>(HashMap<&'a str, Vec<&'a str>>);

/// This many different expressions, each for one place.
pub fn expressions(count: usize) -> Vec<Expression> {
    let source = std::fs::read_to_string(kit::repo("fixtures/Watch/grammar.txt")).unwrap();
    let grammar = Grammar::parse(&source);
    let places: Vec<_> = Place::all().collect();
    let mut seen = HashSet::new();
    let texts = (0..).map(|seed| {
        let mut random = Rng::with_seed(seed);
        let depth = random.u32(1..=DEPTH);
        grammar.write("any", depth, &mut random)
    });
    let different = texts.filter(|text| seen.insert(text.clone()));
    let expression = |(number, text)| Expression {
        number,
        text,
        places: vec![places[number % places.len()]],
    };
    different.take(count).enumerate().map(expression).collect()
}

impl<'a> Grammar<'a> {
    fn parse(source: &'a str) -> Self {
        let mut rules = HashMap::<_, Vec<_>>::new();
        let mut rule = "";
        for line in source.lines() {
            if let Some(name) = line.strip_prefix("== ") {
                rule = name;
            } else if !line.is_empty() && !line.starts_with('#') {
                rules.entry(rule).or_default().push(line);
            }
        }
        Self(rules)
    }

    fn write(&self, rule: &str, depth: u32, random: &mut Rng) -> String {
        let all = self.0.get(rule);
        let mut productions = all.unwrap_or_else(|| panic!("no rule `{rule}`")).clone();
        if depth == 0 {
            productions.retain(|production| is_one_hole(production) || !production.contains('`'));
        }
        let production = random.choice(productions).unwrap();
        let depth = depth - u32::from(!is_one_hole(production) && depth > 0);

        let pieces: Vec<_> = production.split('`').collect();
        let mut text = String::new();
        for (index, piece) in pieces.iter().enumerate() {
            if index % 2 == 0 {
                text.push_str(piece);
            } else if piece.contains(' ') {
                let words: Vec<_> = piece.split(' ').collect();
                text.push_str(random.choice(words).unwrap());
            } else {
                let operand = self.write(piece, depth, random);
                let stands_alone = is_one_hole(production) || is_argument(&text, pieces[index + 1]);
                if stands_alone || is_primary(&operand) {
                    text.push_str(&operand);
                } else {
                    text.push_str(&format!("({operand})"));
                }
            }
        }
        text
    }
}

/// Whether a production only names another rule, or chooses a word.
fn is_one_hole(production: &str) -> bool {
    matches!(production.split('`').collect::<Vec<_>>()[..], ["", _, ""])
}

/// Whether what stands between these two texts is a whole argument.
fn is_argument(before: &str, after: &str) -> bool {
    (before.ends_with('(') || before.ends_with(", ")) && after.starts_with([')', ','])
}

/// Whether an expression needs no parentheses as an operand: outside its brackets, it has only names and dots.
fn is_primary(expression: &str) -> bool {
    let mut depth = 0;
    for character in expression.chars() {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ if depth > 0 || character == '.' || character.is_alphanumeric() => {}
            _ => return false,
        }
    }
    !expression.starts_with('(')
}
