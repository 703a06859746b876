use serde_json::{Value, json};

use super::{edit, value_of};

fn edited(text: &str, new: &Value) -> String {
    edit(text, &value_of(text).unwrap(), new).unwrap()
}

#[test]
fn new_values_follow_the_layout_and_comments_stay() {
    let text = "// top\r\n{\r\n\t\"z\": 1.50, // why\r\n\t\"list\": [], /* last */\r\n\t\"a\": \"\\u0041\" // end\r\n}";
    let new = json!({"z": 1.5, "list": [{"name": "x"}], "a": "A", "b": true});
    assert_eq!(
        edited(text, &new),
        "// top\r\n{\r\n\t\"z\": 1.50, // why\r\n\t\"list\": [\r\n\t\t{\r\n\t\t\t\"name\": \"x\"\r\n\t\t}\r\n\t], /* last */\r\n\t\"a\": \"\\u0041\", // end\r\n\t\"b\": true\r\n}"
    );
    assert_eq!(
        edited(r#"{"a":[1],"b":2}"#, &json!({"a": [], "n": [3], "b": 2})),
        r#"{"a":[],"n":[3],"b":2}"#
    );
}

#[test]
fn a_repeated_key_is_refused() {
    let text = r#"{"a": 1, "a": 2}"#;
    let error = edit(text, &value_of(text).unwrap(), &json!({"a": 3})).unwrap_err();
    assert!(error.to_string().contains("`a` twice"));
}

fn random_value(random: &mut fastrand::Rng, depth: usize) -> Value {
    const WORDS: [&str; 4] = ["name", "a", "b\n\"", "// c"];
    let word = |random: &mut fastrand::Rng| WORDS[random.usize(..WORDS.len())];
    let length = random.usize(..4);
    match random.usize(if depth == 0 { 2..4 } else { 0..4 }) {
        0 => (0..length)
            .map(|_| random_value(random, depth - 1))
            .collect(),
        1 => (0..length)
            .map(|_| (word(random), random_value(random, depth - 1)))
            .collect(),
        2 => word(random).into(),
        _ => length.into(),
    }
}

/// Writes a value with `_` wherever space or a comment may stand.
fn with_gaps(value: &Value, random: &mut fastrand::Rng) -> String {
    let (open, close, members): (_, _, Vec<_>) = match value {
        Value::Array(elements) => {
            let element = |each| with_gaps(each, random);
            ('[', ']', elements.iter().map(element).collect())
        }
        Value::Object(map) => {
            let property = |(key, each)| format!("{}_:_{}", json!(key), with_gaps(each, random));
            ('{', '}', map.iter().map(property).collect())
        }
        _ => return value.to_string(),
    };
    let has_trailing_comma = !members.is_empty() && random.bool();
    let end = if has_trailing_comma { "_,_" } else { "_" };
    format!("{open}_{}{end}{close}", members.join("_,_"))
}

#[test]
fn any_layout_takes_any_value() {
    let gaps = ["", "", " ", "\n  ", "\r\n\t", " // ,]\n", "/* , } */"];
    let mut random = fastrand::Rng::with_seed(25);
    for _ in 0..5000 {
        let old = random_value(&mut random, 3);
        let new = random_value(&mut random, 3);
        let text: String = with_gaps(&old, &mut random)
            .split('_')
            .flat_map(|part| [part, gaps[random.usize(..gaps.len())]])
            .collect();
        assert_eq!(edited(&text, &old), text);
        let result = edited(&text, &new);
        assert_eq!(value_of(&result).ok(), Some(new), "{text}\n{result}");
    }
}
