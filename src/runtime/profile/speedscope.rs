//! A profile in the file format of speedscope (<https://www.speedscope.app/file-format-schema.json>).

use serde_json::{Value, json};

use super::model::{Profile, Weighted, total};

pub fn export(profile: &Profile) -> Value {
    // The format has a line for each function, and not for each frame. So that is the first that was seen of a method.
    let mut functions: Vec<_> = profile
        .methods
        .iter()
        .map(|method| json!({"name": method.name}))
        .collect();
    for frame in profile.frames.iter().rev() {
        if let Some((file, line)) = &frame.line {
            functions[frame.method]["file"] = json!(file);
            functions[frame.method]["line"] = json!(line);
        }
    }
    let sampled = |(name, unit, stacks): (&str, &str, &[Weighted])| {
        let methods = |stack: &Weighted| {
            stack
                .frames
                .iter()
                .map(|&frame| profile.frames[frame].method)
                .collect()
        };
        json!({
            "type": "sampled",
            "name": name,
            "unit": unit,
            "startValue": 0,
            "endValue": total(stacks),
            "samples": stacks.iter().map(methods).collect::<Vec<Vec<_>>>(),
            "weights": stacks.iter().map(|stack| stack.amount).collect::<Vec<_>>(),
        })
    };
    let kinds = [
        (profile.clock.name(), "milliseconds", &profile.time[..]),
        ("Allocations", "bytes", &profile.allocations),
        ("Lock contention", "milliseconds", &profile.contention),
        ("Exceptions", "none", &profile.exceptions),
    ];
    let shown = kinds
        .into_iter()
        .enumerate()
        .filter(|(index, kind)| *index == 0 || !kind.2.is_empty());
    json!({
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "name": format!("Process {}", profile.pid),
        "exporter": concat!("mcp-discover@", env!("CARGO_PKG_VERSION")),
        "shared": {"frames": functions},
        "profiles": shown.map(|(_, kind)| sampled(kind)).collect::<Vec<_>>(),
    })
}
