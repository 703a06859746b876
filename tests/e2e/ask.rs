//! `ask`, against a scripted endpoint on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use crate::run::{Ran, Scratch, assert_has, finish, items, sample_dll};

/// Answers each chat request with the next reply, and then the last for ever, three bytes at a time.
/// An empty one is never sent.
fn endpoint(replies: Vec<String>) -> (String, Receiver<Value>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut turn, mut unanswered) = (0, Vec::new());
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            let head: Vec<_> = reader
                .by_ref()
                .lines()
                .map(|line| line.unwrap().to_lowercase())
                .take_while(|line| !line.is_empty())
                .collect();
            let mut body = vec![
                0;
                head.iter()
                    .find_map(|line| line.strip_prefix("content-length: "))
                    .map_or(0, |len| len.parse().unwrap())
            ];
            reader.read_exact(&mut body).unwrap();
            let reply = if head[0].starts_with("get /v1/models ") {
                whole(
                    "200 OK",
                    &json!({"data": [{"id": "text-embedding"}, {"id": "listed"}]}),
                )
            } else {
                assert!(head[0].starts_with("post /v1/chat/completions "));
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
                turn += 1;
                replies[turn.min(replies.len()) - 1].clone()
            };
            let mut stream = reader.into_inner();
            stream.set_nodelay(true).unwrap();
            let _ = reply
                .as_bytes()
                .chunks(3)
                .try_for_each(|bytes| stream.write_all(bytes));
            unanswered.extend(reply.is_empty().then_some(stream));
        }
    });
    (url, requests)
}

fn whole(status: &str, body: &Value) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body:#}"
    )
}

fn stream(deltas: &[Value]) -> String {
    let events: String = deltas
        .iter()
        .map(|delta| {
            format!(
                "data:{}\r\n\r\n: keep-alive\n\n",
                json!({"choices": [{"index": 0, "delta": delta}]})
            )
        })
        .collect();
    let usage = "data: {\"choices\": [],\ndata: \"usage\": {}}\n\n";
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n{events}{usage}data: [DONE]\n\n"
    )
}

fn says(text: &str) -> String {
    stream(&[json!({"content": text})])
}

fn calls(name: &str, arguments: &str) -> String {
    stream(&[
        json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": name, "arguments": arguments}}]}),
    ])
}

fn ask(url: &str, arguments: &[&str], input: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("input", input);
    let input = Stdio::from(std::fs::File::open(scratch.path("input")).unwrap());
    finish(
        scratch
            .command()
            .arg("ask")
            .args(arguments)
            .env("OpenAI__Endpoint", url)
            .env_remove("OpenAI__Model")
            .stdin(input),
    )
}

fn last_result(request: &Value) -> &str {
    items(request, "messages").last().unwrap()["content"]
        .as_str()
        .unwrap()
}

#[test]
fn it_calls_tools_streams_and_hides_the_reasoning() {
    let arguments = json!({"assemblyPath": sample_dll(), "methodFilter": "lend"}).to_string();
    let piece = |index: u32, function: Value| json!({"content": null, "tool_calls": [{"index": index, "function": function}]});
    let first = [
        json!({"role": "assistant", "content": "", "reasoning_content": "private"}),
        json!({"tool_calls": [{"index": 0, "id": "c1", "type": "function", "function": {"name": "list_methods", "arguments": ""}}]}),
        piece(0, json!({"arguments": arguments[..9]})),
        piece(
            1,
            json!({"name": "discover_mcp_metadata", "arguments": {"path": sample_dll()}}),
        ),
        piece(0, json!({"arguments": arguments[9..]})),
    ];
    let second = [
        "<th",
        "ink>private</",
        "think>\n\nIt lends é",
        " if a <",
        " b.\u{1b}[2J",
    ]
    .map(|text| json!({"content": text}));
    let (url, requests) = endpoint(vec![stream(&first), stream(&second)]);
    let ran = ask(&url, &["--toolsets", "discover", "What", "lends?"], "");
    assert_eq!(
        (ran.code, &*ran.stdout),
        (0, "It lends é if a < b.\\u001B[2J\n"),
        "{ran:?}"
    );
    assert_has(
        &ran.stderr,
        &["call: list_methods {", "call: discover_mcp_metadata {"],
    );
    let [asked, told] = [(); 2].map(|()| requests.recv().unwrap());
    assert_eq!(
        (&asked["model"], &asked["stream"], last_result(&asked)),
        (&json!("listed"), &json!(true), "What lends?")
    );
    assert_eq!(told["messages"][3]["tool_call_id"], "c1");
    assert_has(
        told["messages"][3]["content"].as_str().unwrap(),
        &["LendBook"],
    );
    assert_has(last_result(&told), &["search_books"]);
}

#[test]
fn a_chat_remembers_and_gets_only_the_sdk_tools() {
    let (url, requests) = endpoint(vec![
        says("One."),
        whole(
            "200 OK",
            &json!({"choices": [{"message": {"content": "Two."}}]}),
        ),
    ]);
    assert_eq!(
        ask(
            &format!("{url}/v1/"),
            &["--model", "mine"],
            "first\n\nsecond\nexit\nthird\n"
        )
        .stdout,
        "One.\nTwo.\n"
    );
    let second = requests.iter().nth(1).unwrap();
    assert_eq!(
        (
            &second["model"],
            items(&second, "messages").count(),
            items(&second, "tools").count()
        ),
        (&json!("mine"), 4, 6)
    );
}

#[test]
fn what_runs_code_needs_a_yes() {
    for (input, result) in [
        ("", "did not allow"),
        ("no\n", "did not allow"),
        ("Y\n", "Error: "),
    ] {
        let (url, requests) = endpoint(vec![
            calls("debug_launch", r#"{"program": "Absent.dll"}"#),
            says("Done."),
        ]);
        let ran = ask(&url, &["--toolsets=debug", "--json", "Run it"], input);
        assert_has(&ran.stderr, &["Allow it?"]);
        assert_eq!(
            serde_json::from_str::<Value>(&ran.stdout).unwrap()["calls"][0]["allowed"],
            input == "Y\n"
        );
        assert_has(last_result(&requests.iter().nth(1).unwrap()), &[result]);
    }
}

#[test]
fn a_bad_model_or_endpoint_comes_to_a_clear_end() {
    let (url, requests) = endpoint(vec![
        calls("check_sdk_version", r#"{"version": "#),
        calls("nothing", "{}"),
        calls("check_sdk_version", "{}"),
    ]);
    ask(&url, &["Loop"], "").assert_fails(
        1,
        &[
            "are not JSON",
            "no such tool",
            "missing field `version`",
            "after 12 rounds",
        ],
    );
    assert_eq!(requests.try_iter().count(), 12);
    let broken = says("Half").replace("data: [DONE]\n\n", "");
    for (reply, cause) in [
        (String::new(), "Raise --timeout"),
        (broken, "broke off"),
        (says(""), "empty answer"),
        (
            whole(
                "400 Bad Request",
                &json!({"error": {"message": "context is full"}}),
            ),
            "400 Bad Request: context is full",
        ),
    ] {
        ask(&endpoint(vec![reply]).0, &["--timeout", "2", "Hello"], "").assert_fails(1, &[cause]);
    }
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    ask(&closed, &["Hello"], "").assert_fails(1, &["cannot reach", &closed, "--endpoint"]);
}
