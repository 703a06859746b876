//! Replies to `tools/list` as people save them.

use std::io::Write;
use std::process::Stdio;

use crate::run::{Scratch, assert_has};

const REPLY: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"gone"}]}}"#;
const REMOVED: &str = "tool `gone` was removed";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("new.json", r#"{"tools": []}"#);
    scratch
}

#[test]
fn a_reply_is_read_in_any_form_and_under_any_name() {
    let scratch = scratch();
    let (start, end) = REPLY.split_at(17);
    let stream =
        format!(": open\n\nid: 0\ndata:\n\nevent: message\ndata: {start}\ndata: {end}\n\n");
    let with_headers = |body: &str| format!("HTTP/1.1 200 OK\r\nDate: today\r\n\r\n{body}");
    for text in [
        REPLY.to_owned(),
        stream.replace('\n', "\r\n"),
        with_headers(&stream),
        with_headers(REPLY),
    ] {
        let wide: Vec<u8> = format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for (file, bytes) in [
            ("reply.json", text.as_bytes()),
            ("reply.txt", &wide),
            ("reply", text.as_bytes()),
        ] {
            scratch.write(file, bytes);
            assert_has(&scratch.run(&["diff", file, "new.json"]).stdout, &[REMOVED]);
        }
    }
}

#[test]
fn a_reply_is_read_from_a_pipe() {
    let scratch = scratch();
    for name in ["-"].into_iter().chain(cfg!(unix).then_some("/dev/stdin")) {
        let mut command = scratch.command();
        let mut child = command
            .args(["diff", name, "new.json"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        write!(child.stdin.take().unwrap(), "data: {REPLY}").unwrap();
        assert_has(
            &String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(),
            &[REMOVED],
        );
    }
}

#[test]
fn what_is_no_whole_list_is_refused_by_name() {
    let scratch = scratch();
    for (text, cause) in [
        (
            r#"{"result": {"tools": [], "nextCursor": "2"}}"#,
            "`nextCursor`",
        ),
        (
            r#"data: {"error": {"code": -32000, "message": "No session"}}"#,
            "No session",
        ),
        (
            r#"data: {"result": {"tools": [{"name": "cut"#,
            "no whole reply",
        ),
    ] {
        scratch.write("page.json", text);
        scratch
            .run(&["diff", "page.json", "new.json"])
            .assert_fails(1, &["page.json", cause]);
    }
}

#[test]
fn bytes_that_are_not_text_are_reported_with_the_files_name() {
    let scratch = scratch();
    let latin = b"{\"tools\": [{\"name\": \"caf\xE9\"}]}";
    scratch.write("latin.json", latin);
    scratch
        .run(&["diff", "latin.json", "latin.json"])
        .assert_fails(0, &["warning: latin.json", "not text"]);
    scratch.write("latin.txt", latin);
    scratch
        .run(&["diff", "latin.txt", "new.json"])
        .assert_fails(1, &["error: cannot read latin.txt", "not text"]);
    scratch.write("mcp-discover.json", b"// caf\xE9\n{}");
    scratch
        .run(&["check", "new.json"])
        .assert_fails(0, &["warning:", "mcp-discover.json", "not text"]);
}

#[test]
fn a_scan_of_a_reply_refuses_to_sync() {
    let scratch = scratch();
    scratch
        .run(&["scan", "new.json", "out", "--reference", "--sync", "check"])
        .assert_fails(1, &["new.json", "--sync needs a build"]);
    assert!(!scratch.path("out").exists());
}
