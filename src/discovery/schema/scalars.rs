//! The schemas of the framework's numbers, texts and times.

use serde_json::json;

use super::exporter::{Node, node};

/// Bits of `JsonNumberHandling`.
pub const NAMED_FLOATS: i64 = 4;
const NUMBERS_IN_STRINGS: i64 = 3;

pub fn scalar(name: &str, number_handling: i64) -> Node {
    let formatted = |format: &str| json!({"type": "string", "format": format});
    node(match name {
        "String" => json!({"type": "string"}),
        "Boolean" => json!({"type": "boolean"}),
        "Char" => json!({"type": "string", "minLength": 1, "maxLength": 1}),
        "Guid" => formatted("uuid"),
        "DateTime" | "DateTimeOffset" => formatted("date-time"),
        "DateOnly" => formatted("date"),
        "TimeOnly" => formatted("time"),
        "Uri" => formatted("uri"),
        "TimeSpan" => json!({
            "$comment": "Represents a System.TimeSpan value.",
            "type": "string",
            "pattern": r"^-?(\d+\.)?\d{2}:\d{2}:\d{2}(\.\d{1,7})?$",
        }),
        "Version" => {
            json!({"$comment": "Represents a version string.", "type": "string", "pattern": r"^\d+(\.\d+){1,3}$"})
        }
        "Half" | "Single" | "Double" if number_handling & NAMED_FLOATS != 0 => {
            let number = match number_handling & NUMBERS_IN_STRINGS {
                0 => json!({"type": "number"}),
                _ => {
                    json!({"type": ["string", "number"], "pattern": r"^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$"})
                }
            };
            json!({"anyOf": [number, {"enum": ["NaN", "Infinity", "-Infinity"]}]})
        }
        "Half" | "Single" | "Double" | "Decimal" => json!({"type": "number"}),
        _ => json!({"type": "integer"}),
    })
}
