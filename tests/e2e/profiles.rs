//! The rules of directories, clients, MCP Apps and headers, on saved contracts.

use serde_json::{Value, json};

use crate::run::{Scratch, assert_has, items};

const NOTHING: [&str; 0] = [];

/// A tool with these arguments, and with `more` among its keys.
fn tool(name: &str, arguments: Value, more: Value) -> Value {
    let mut tool = json!({
        "name": name,
        "description": "Does its work.",
        "inputSchema": {"type": "object", "properties": arguments},
    });
    let more = more.as_object().unwrap().clone();
    tool.as_object_mut().unwrap().extend(more);
    tool
}

fn with_keys(name: &str, more: Value) -> Value {
    tool(name, json!({}), more)
}

fn with_arguments(name: &str, arguments: Value) -> Value {
    tool(name, arguments, json!({}))
}

fn doubt(tool: &str, field: &str) -> Value {
    json!({"list": "tools", "item": tool, "field": field, "reason": "it is computed"})
}

/// The exit code and the findings for a contract, less those about missing descriptions.
fn check(mut contract: Value, flags: &[&str]) -> (i32, Vec<Value>) {
    contract["formatVersion"] = 1.into();
    let scratch = Scratch::new();
    scratch.write("contract.json", contract.to_string());
    let ran = scratch.run(&[&["check", "contract.json", "--json"], flags].concat());
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let findings = items(&summary, "findings").filter(|each| each["rule"] != "missing-description");
    (ran.code, findings.cloned().collect())
}

/// Each finding as `rule item: places`, sorted. No fix may speak of C#.
fn findings(contract: Value, flags: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in check(contract, flags).1 {
        let text = |key: &str| finding[key].as_str().unwrap_or("-");
        for word in ["`[", "SchemaCreateOptions", "record"] {
            assert!(!text("fix").contains(word), "{finding}");
        }
        let places: Vec<_> = items(&finding, "places")
            .filter_map(Value::as_str)
            .collect();
        let line = format!("{} {}: {}", text("rule"), text("item"), places.join(", "));
        lines.push(line.trim_end().to_owned());
    }
    lines.sort();
    lines
}

#[test]
fn anthropic_wants_a_title_and_the_hint_that_applies() {
    let titled = |name, hints| with_keys(name, json!({"title": "A tool", "annotations": hints}));
    let contract = json!({
        "tools": [
            with_keys("bare", json!({})),
            with_keys("blank", json!({"title": " ", "annotations": {"readOnlyHint": true}})),
            with_keys("early", json!({"annotations": {"title": "A tool", "readOnlyHint": true}})),
            with_keys("computed", json!({})),
            with_keys("filtered", json!({})),
            titled("adds", json!({"destructiveHint": false})),
            titled("writes", json!({"readOnlyHint": false})),
        ],
        "uncertain": [doubt("computed", "/annotations"), doubt("filtered", "*")],
    });
    assert_eq!(
        findings(contract.clone(), &["--client", "anthropic-directory"]),
        [
            "missing-safety-hint bare:",
            "missing-safety-hint writes:",
            "missing-title bare:",
            "missing-title blank:",
        ]
    );
    assert_eq!(findings(contract, &["--recommended"]), NOTHING);
}

#[test]
fn anthropic_rejects_a_tool_for_safe_and_unsafe_requests() {
    let request = |name: &str, description: &str, method: Value| {
        let more = json!({"description": description, "title": "A tool", "annotations": {"destructiveHint": true}});
        tool(name, json!({"httpMethod": method}), more)
    };
    let both = json!({"type": "string", "enum": ["Get", "Post"]});
    let prose = |text: &str| json!({"type": "string", "description": text});
    let contract = json!({"tools": [
        request("api_request", "For the Notes API.", both.clone()),
        request("graph", "Calls Microsoft Graph.", prose("GET, POST or DELETE.")),
        request("send_change", "Sends a change.", prose("POST or PUT. For GET, use the other tool.")),
        request("send_write", "Sends a change.", json!({"enum": ["POST", "PUT"]})),
        request("create_webhook", "Sends events to a URL from now on.", both.clone()),
        request("routes", "Lists the routes.", both),
    ]});
    assert_eq!(
        findings(contract, &["--client", "anthropic-directory"]),
        [
            "mixed-http-methods api_request: httpMethod",
            "mixed-http-methods graph: httpMethod"
        ]
    );
}

#[test]
fn openai_wants_three_hints_and_an_output_schema() {
    let output = json!({"type": "object"});
    let all = json!({"readOnlyHint": true, "destructiveHint": false, "openWorldHint": false});
    let one = json!({"readOnlyHint": true, "destructiveHint": null});
    let contract = json!({
        "tools": [
            with_keys("complete", json!({"annotations": all, "outputSchema": output})),
            with_keys("one", json!({"annotations": one, "outputSchema": output})),
            with_keys("text", json!({"annotations": all})),
            with_keys("computed", json!({"annotations": one})),
        ],
        "uncertain": [doubt("computed", "/annotations/openWorldHint"), doubt("computed", "/outputSchema")],
    });
    assert_eq!(
        findings(contract.clone(), &["--client", "openai-directory"]),
        [
            "incomplete-hints computed: destructiveHint",
            "incomplete-hints one: destructiveHint, openWorldHint",
            "missing-output-schema text:",
        ]
    );
    assert_eq!(findings(contract.clone(), &["--client", "openai"]), NOTHING);
    assert_eq!(
        check(contract.clone(), &["--client", "openai-directory"]).0,
        0
    );
    assert_eq!(
        check(contract, &["--client", "openai-directory", "--recommended"]).0,
        2
    );
}

#[test]
fn copilot_studio_takes_only_plain_schemas() {
    let list = json!({"type": ["string", "null"]});
    let reference = json!({"$ref": "#/properties/from"});
    let output = json!({"type": "object", "properties": {"parent": {"$ref": "#"}}});
    let contract = json!({
        "tools": [
            with_arguments("copy", json!({"from": {"type": "string"}, "to": reference})),
            with_keys("tree", json!({"outputSchema": output})),
            with_arguments("nullable", json!({"tag": list})),
            with_arguments("transformed", json!({"tag": list, "from": {}, "to": reference})),
            with_arguments("partly", json!({"tag": list, "service": {"properties": {"name": list}}})),
            with_arguments("count", json!({
                "above": {"type": "integer", "exclusiveMinimum": 0},
                "older": {"type": "integer", "minimum": 0, "exclusiveMinimum": true},
                "exclusiveMinimum": {"type": "integer"},
                "$ref": {"type": "string"},
            })),
            with_arguments("sort", json!({
                "order": {"type": "string", "enum": ["asc", "desc"]},
                "by": {"type": "string", "enum": ["Name", "Size"], "description": "By name or by size."},
            })),
        ],
        "uncertain": [doubt("transformed", "/inputSchema"), doubt("partly", "/inputSchema/properties/service")],
    });
    assert_eq!(
        findings(contract, &["--client", "copilot-studio"]),
        [
            "enum-read-as-string sort: order",
            "exclusive-minimum count: above",
            "schema-reference copy: to",
            "schema-reference tree: parent",
            "type-union nullable: tag",
            "type-union partly: tag",
        ]
    );
}

#[test]
fn claude_code_cuts_long_texts_and_refuses_some_names() {
    let described = |name, text: String| with_keys(name, json!({"description": text}));
    let mut contract = json!({
        "instructions": "x".repeat(4097),
        "tools": [
            described("fits", "é".repeat(2048)),
            described("older", "x".repeat(2049)),
            described("full", "x".repeat(4096)),
            described("long", "🚀".repeat(2049)),
            with_arguments("names", json!({"größe": {}, "a.b-c_1": {"properties": {"$top": {}}}, "$top": {}})),
        ],
    });
    let mut expected = vec![
        "argument-name-not-portable names: größe, $top",
        "text-too-long -:",
        "text-too-long long:",
        "text-too-long-for-older-client full:",
        "text-too-long-for-older-client older:",
    ];
    assert_eq!(
        findings(contract.clone(), &["--client", "claude-code"]),
        expected
    );
    contract["uncertain"] = json!([{"field": "instructions", "reason": "they are computed"}]);
    expected.remove(1);
    assert_eq!(findings(contract, &["--client", "claude-code"]), expected);
}

#[test]
fn vs_code_takes_128_tools() {
    let mut tools: Vec<_> = (0..128)
        .map(|number| with_keys(&format!("t{number}"), json!({})))
        .collect();
    tools.push(with_keys(
        "for_app",
        json!({"_meta": {"ui": {"visibility": ["app"]}}}),
    ));
    tools.push(with_keys("last", json!({})));
    let flags = ["--client", "vscode"];
    assert_eq!(
        findings(json!({"tools": tools}), &flags),
        ["too-many-tools -:"]
    );
    assert_eq!(check(json!({"tools": tools}), &flags).0, 0);
    let in_doubt = json!({"tools": tools, "uncertain": [doubt("last", "listed")]});
    assert_eq!(findings(in_doubt, &flags), NOTHING);
}

#[test]
fn an_app_has_its_scheme_and_its_mime_type() {
    let app = |name, uri: &str| with_keys(name, json!({"_meta": {"ui": {"resourceUri": uri}}}));
    let page =
        |uri: &str, mime_type: &str| json!({"name": "page", "uri": uri, "mimeType": mime_type});
    let contract = json!({
        "tools": [
            app("web", "https://example.com/view.html"),
            with_keys("older", json!({"_meta": {"ui/resourceUri": "notes://view"}})),
            app("plain", "ui://Plain/"),
            app("plain_too", "ui://plain"),
            app("spelled", "ui://spelled"),
            app("unlisted", "ui://unlisted"),
            app("default", "ui://default"),
            app("templated", "ui://pages/one.html"),
        ],
        "resources": [
            page("ui://plain", "text/html"),
            page("ui://spelled", "Text/HTML; charset=utf-8; profile=\"mcp-app\""),
            page("ui://default", "application/octet-stream"),
            page("ui://of-another-standard", "text/html+skybridge"),
        ],
        "resourceTemplates": [
            {"name": "pages", "uriTemplate": "ui://pages/{name}.html", "mimeType": "text/plain"},
            {"name": "styles", "uriTemplate": "ui://pages/{name}.css", "mimeType": "text/css"},
        ],
    });
    assert_eq!(
        findings(contract, &[]),
        [
            "app-mime-type ui://pages/{name}.html:",
            "app-mime-type ui://plain:",
            "app-uri-scheme older: notes://view",
            "app-uri-scheme web: https://example.com/view.html",
        ]
    );
}

#[test]
fn a_header_is_valid_and_holds_no_secret() {
    let header = |name: &str| json!({"type": "string", "x-mcp-header": name});
    let typed = |name: &str, types: Value| json!({"type": types, "x-mcp-header": name});
    let contract = json!({"tools": [
        with_arguments("valid", json!({
            "region": header("Region"),
            "tenant": {"type": "object", "properties": {"id": typed("Tenant", json!(["integer", "null"]))}},
            "tier": {"enum": ["a", "b"], "x-mcp-header": "Tier", "default": {"x-mcp-header": ""}},
            "x-mcp-header": {"type": "string"},
        })),
        with_arguments("names", json!({"a": header(""), "b": header("A B"), "c": {"x-mcp-header": 1}})),
        with_arguments("twice", json!({"a": header("Region"), "b": header("REGION")})),
        with_arguments("types", json!({"a": typed("A", json!("number")), "b": typed("B", json!(["array", "null"]))})),
        with_arguments("hidden", json!({
            "a": {"type": "array", "items": header("A")},
            "b": {"anyOf": [header("B")]},
            "c": {"then": {"properties": {"d": header("D")}}},
        })),
        with_arguments("secrets", json!({
            "apiKey": header("A"), "db_password": header("B"), "token": header("C"), "value": header("Access-Token"),
        })),
        with_arguments("harmless", json!({
            "pageToken": header("A"), "secretName": header("B"), "partitionKey": header("C"),
            "maxToken": typed("D", json!("integer")), "password": {"type": "string"},
            "secret": {"type": "string", "x-mcp-header": "E", "description": "The name of the secret."},
        })),
    ]});
    assert_eq!(
        findings(contract, &[]),
        [
            "invalid-header hidden: a[], b, c.d",
            "invalid-header names: a, b, c",
            "invalid-header twice: b",
            "invalid-header types: a, b",
            "secret-in-header secrets: apiKey, db_password, token, value",
        ]
    );
}

#[test]
fn a_meta_key_is_well_formed_and_not_reserved() {
    let meta = |keys: &[&str]| Value::from_iter(keys.iter().map(|key| (*key, true)));
    let valid = [
        "team",
        "a.b_c-1",
        "openai/outputTemplate",
        "com.example.mcp/x",
        "com.example/",
        "io.modelcontextprotocol/ui",
    ];
    let malformed = ["_x", "a b", "a/b/c", "1a/x", "a..b/x", "a_b/x", "/x", "x-"];
    let reserved = [
        "io.modelcontextprotocol/team",
        "com.mcp.tools/x",
        "progressToken",
    ];
    let contract = json!({
        "tools": [
            with_keys("valid", json!({"_meta": meta(&valid)})),
            with_keys("malformed", json!({"_meta": meta(&malformed)})),
        ],
        "resources": [{"name": "a", "uri": "a://b", "_meta": meta(&reserved)}],
    });
    assert_eq!(
        findings(contract, &[]),
        [
            format!("invalid-meta-key a://b: {}", reserved.join(", ")),
            format!("invalid-meta-key malformed: {}", malformed.join(", ")),
        ]
    );
}

#[test]
fn a_reference_stays_off_the_network() {
    let remote = json!({"$ref": "https://example.com/tag.json#/$defs/tag"});
    let based =
        json!({"$id": "https://example.com/root.json", "properties": {"a": {"$ref": "tag.json"}}});
    let contract = json!({"tools": [
        with_arguments("input", json!({"tag": {"not": remote}})),
        with_keys("output", json!({"outputSchema": based})),
        with_arguments("embedded", json!({"tag": remote, "own": {"$id": "https://example.com/tag.json"}})),
        with_arguments("built_in", json!({"schema": {"$ref": "https://json-schema.org/draft/2020-12/schema"}})),
        with_arguments("data", json!({"document": {"type": "object", "default": remote}})),
    ]});
    let mut found = findings(contract, &[]);
    found.retain(|line| line.starts_with("network-ref"));
    assert_eq!(
        found,
        [
            "network-ref input: https://example.com/tag.json#/$defs/tag",
            "network-ref output: tag.json"
        ]
    );
}

#[test]
fn a_misspelled_name_is_a_plain_place() {
    let contract = json!({"tools": [
        with_keys("list_notes", json!({})),
        with_keys("find", json!({"description": "ListNotes gives the ids."})),
    ]});
    let (_, found) = check(contract, &[]);
    assert_eq!(found[0]["places"], json!(["ListNotes"]));
    assert_has(
        found[0]["message"].as_str().unwrap(),
        &["`ListNotes` for `list_notes`"],
    );
}

#[test]
fn another_apis_name_is_no_misspelled_tool() {
    let described = |name, text: &str| with_keys(name, json!({"description": text}));
    let contract = json!({"tools": [
        with_keys("list_orders", json!({})),
        with_keys("create_order", json!({})),
        described("permission", "Requires `orders:ListOrders`."),
        described("path", "Sends GET /api/ListOrders."),
        described("operation", "Calls the ListOrders operation of the shop."),
        described("values", "The event: CreateOrder, CancelOrder or ShipOrder."),
        described("both", "Use ListOrders or CreateOrder."),
        described("hyphens", "Call `list-orders` first."),
    ]});
    assert_eq!(
        findings(contract, &[]),
        [
            "unknown-tool-name both: ListOrders, CreateOrder",
            "unknown-tool-name hyphens: list-orders"
        ]
    );
}

#[test]
fn a_text_sends_the_model_to_a_tool_that_does_not_exist() {
    let described = |name, text: &str| with_keys(name, json!({"description": text}));
    let mut contract = json!({
        "instructions": "Always call find_notes tool first.",
        "tools": [
            described("read_note", "Reads a note. Call the `get_notes` tool first."),
            described("listed", "Use the read_note tool."),
            described("foreign", "Use the `read_file` tool, or call the archive server's `find_note` tool."),
            described("hedged", "Call the `sync_notes` tool if it is available."),
            described("bare", "Call list_note first."),
            described("vague", "For the rest, use `list_notes`."),
        ],
    });
    assert_eq!(
        findings(contract.clone(), &[]),
        [
            "no-such-tool -: find_notes",
            "no-such-tool bare: list_note",
            "no-such-tool read_note: get_notes"
        ]
    );
    contract["uncertain"] =
        json!([{"list": "tools", "field": "listed", "reason": "a handler lists more"}]);
    assert_eq!(findings(contract, &[]), NOTHING);
}
