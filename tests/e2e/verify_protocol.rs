//! `verify` against scripted servers that do what the specification allows and the SDK does not do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::run::{Ran, Scratch, assert_has};

fn greeting() -> Value {
    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}})
}

fn reply(id: u8, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

/// Starts with 2026-07-28. The server reads a line before each reply, and null is no reply.
fn over_stdio(replies: &[Value]) -> Ran {
    let step = |reply: &Value| {
        if reply.is_null() {
            "read -r line".to_owned()
        } else {
            format!("read -r line; echo '{reply}'")
        }
    };
    let script = Vec::from_iter(replies.iter().map(step)).join("; ");
    let flags = [
        "verify",
        "--save",
        "live.json",
        "--protocol",
        "2026-07-28",
        "--timeout",
        "2",
    ];
    Scratch::new().run(&[&flags[..], &["--", "sh", "-c", &script]].concat())
}

#[test]
fn any_refusal_or_silence_leads_to_initialize_and_an_empty_cursor_to_another_page() {
    let refusal =
        |id: Value| json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32602, "message": "no"}});
    for first in [refusal(1.into()), refusal(Value::Null), Value::Null] {
        let pages = [
            json!({"tools": [{"name": "a"}], "nextCursor": ""}),
            json!({"tools": [{"name": "b"}]}),
        ];
        let [one, two] = pages;
        let ran = over_stdio(&[
            first,
            reply(2, greeting()),
            Value::Null,
            reply(3, one),
            reply(4, two),
        ]);
        assert_has(
            &(ran.stdout + &ran.stderr),
            &["lists 2 tools under protocol 2025-11-25"],
        );
    }
}

#[test]
fn a_bare_client_error_leads_to_initialize_and_a_closed_stream_is_resumed() {
    let plain = |status: &str, body: &str| {
        format!("{status}\r\nContent-Type: application/json\r\n\r\n{body}")
    };
    let stream =
        |events: &str| format!("200 OK\r\nContent-Type: text/event-stream\r\n\r\n{events}");
    let answers = [
        plain("400 Bad Request", "No."),
        plain("200 OK", &reply(2, greeting()).to_string()),
        plain("202 Accepted", ""),
        stream("id: first\nretry: 10\ndata:\n\n"),
        stream(&format!(
            "id: second\ndata: {}\n\n",
            reply(3, json!({"tools": [{"name": "a"}]}))
        )),
    ];
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let serve = |answer: String| {
            let mut reader = BufReader::new(listener.accept().unwrap().0);
            let lines = reader
                .by_ref()
                .lines()
                .map(|line| line.unwrap().to_lowercase());
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let len = head
                .iter()
                .find_map(|line| line.strip_prefix("content-length: "))
                .map_or(0, |len| len.parse().unwrap());
            reader.read_exact(&mut vec![0; len]).unwrap();
            let answer = answer.replacen("\r\n", "\r\nConnection: close\r\n", 1);
            write!(reader.into_inner(), "HTTP/1.1 {answer}").unwrap();
            head.join("\n")
        };
        answers.map(serve)
    });
    let ran = Scratch::new().run(&[
        "verify",
        "--save",
        "live.json",
        "--protocol",
        "2026-07-28",
        "--url",
        &url,
    ]);
    assert_has(
        &(ran.stdout + &ran.stderr),
        &["lists 1 tool under protocol 2025-11-25"],
    );
    assert_has(
        &server.join().unwrap()[4],
        &["get /mcp", "last-event-id: first"],
    );
}
