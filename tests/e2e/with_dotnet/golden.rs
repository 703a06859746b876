//! The output of mcp-discover-dotnet 0.0.3 for `fixtures/Golden`, which ours must equal.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::output;
use crate::run::Scratch;

fn golden() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&output("Golden").join("Golden.dll"), "input/lib/Golden.dll");
    scratch
}

fn expected(file: &str) -> String {
    std::fs::read_to_string(kit::repo("fixtures/Golden/expected").join(file)).unwrap()
}

#[test]
#[cfg(unix)]
fn the_json_is_the_same_byte_for_byte() {
    let scratch = golden();
    assert_eq!(scratch.run(&["input", "out", "-o", "-n"]).stderr, "");
    assert_eq!(
        scratch.read("out/mcp-metadata.json"),
        expected("mcp-metadata.json")
    );

    // The expected file has `.` for the working folder.
    crate::run::finish(
        scratch
            .command()
            .args(["input", "out"])
            .env("SOURCE_DATE_EPOCH", "1798196667"),
    );
    let here = scratch.path("").canonicalize().unwrap();
    let ours = scratch
        .read("out/mcp-metadata.json")
        .replace(here.to_str().unwrap(), ".");
    assert_eq!(ours, expected("default.json").replace(".7821577", ""));
}

#[test]
fn the_markdown_has_the_same_lines_in_the_same_order() {
    // Less what escaping adds, and the characters that the original lets through raw.
    let unescaped = |page: &str| {
        let page =
            (0..0x2029)
                .filter_map(char::from_u32)
                .fold(page.to_owned(), |page, character| {
                    let is_hidden =
                        character != '\n' && (character.is_control() || character == '\u{2028}');
                    if is_hidden {
                        page.replace(character, "")
                            .replace(&format!("\\u{:04X}", character as u32), "")
                    } else {
                        page
                    }
                });
        page.replace(['\\', '`', ' '], "")
            .split("\n\n")
            .map(|block| block.replace('\n', ""))
            .collect::<Vec<_>>()
    };
    let scratch = golden();
    scratch.scan("input", &["-m"]);
    let mut ours = unescaped(&scratch.read("out/mcp-metadata.md").replace("lib\\", "lib/"));
    ours.retain(|block| {
        !["####", "-**Method:**", "|Parameter|"]
            .iter()
            .any(|detail| block.starts_with(detail))
    });
    assert_eq!(ours, unescaped(&expected("mcp-metadata.md")));
}

#[test]
fn punctuation_renders_as_text_in_its_own_cell() {
    let scratch = golden();
    scratch.scan("input", &["-m"]);
    let (mut rows, mut cell) = (Vec::<Vec<String>>::new(), String::new());
    for event in Parser::new_ext(&scratch.read("out/mcp-metadata.md"), Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::TableRow | Tag::TableHead) => rows.push(Vec::new()),
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::End(TagEnd::TableCell) => rows.last_mut().unwrap().push(cell.clone()),
            Event::Text(text) | Event::Code(text) => cell.push_str(&text),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("markup: {event:?}")
            }
            _ => {}
        }
    }
    for row in [
        [
            "pipe|name",
            "Ti|tle",
            "a | b line two line threefour",
            "x|y",
        ],
        [
            "back`tick",
            "",
            r##"ascii !"#$%&'()*+,-./:;<=>?@[\]^_`{|}~ end"##,
            "",
        ],
    ] {
        assert!(rows.iter().any(|ours| *ours == row), "no row {row:?}");
    }
}
