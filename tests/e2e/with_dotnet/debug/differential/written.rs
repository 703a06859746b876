//! Reads `fixtures/Watch/expressions.txt`, whose first lines describe it.

use super::frames::{Expression, Frame, Place};

pub fn expressions() -> Vec<Expression> {
    let list = std::fs::read_to_string(kit::repo("fixtures/Watch/expressions.txt")).unwrap();
    let mut expressions = Vec::new();
    let mut places = Vec::new();
    for line in list.lines() {
        if let Some(heading) = line.strip_prefix("== ") {
            let need = heading.split_once(": ").map(|(_, need)| need);
            places = Place::all().filter(|place| meets(*place, need)).collect();
        } else if !line.is_empty() && !line.starts_with('#') {
            expressions.push(Expression {
                number: expressions.len(),
                text: line.to_owned(),
                places: places.clone(),
            });
        }
    }
    expressions
}

fn meets(Place { frame, runtime }: Place, need: Option<&str>) -> bool {
    match need {
        None => true,
        Some("generic") => matches!(frame, Frame::Generic | Frame::Iterator),
        // Before C# 13, a state machine could have no span among its locals.
        Some("spans") => runtime >= 10 || !matches!(frame, Frame::Async | Frame::Iterator),
        Some("10") => runtime >= 10,
        Some(other) => panic!("a group needs `{other}`, which is unknown"),
    }
}
