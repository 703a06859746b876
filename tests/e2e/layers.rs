//! Holds `src/` to the rules in `docs/architecture.md`.

use crate::imports::Sources;

/// The modules of one folder, from the top down. A module may import those of later layers, and
/// not its neighbour in the same one.
type Layers = &'static [&'static [&'static str]];

const TOP: Layers = &[
    &["cli"],
    &["server"],
    &["client"],
    &["discovery", "runtime"],
    &["program"],
    &["metadata"],
    &["support"],
];

const RUNTIME: Layers = &[
    &["mod"],
    &["profiler"],
    &["session"],
    &["worker"],
    &["debug", "heap", "profile"],
    &["inspect"],
    &["values"],
    &["modules"],
    &["clr"],
    &["nettrace", "omissions", "recording", "symbol_server"],
    &["model", "helper_commands"],
    &["problem"],
];

const DISCOVERY: Layers = &[
    &["mod"],
    &["gates", "sync"],
    &["committed"],
    &["input", "report"],
    &["check", "diff", "scan"],
    &["contract"],
    &["flow"],
    &["declaration", "scenario", "source"],
    &["schema"],
    &["versions"],
    &["reflection"],
    &["csharp", "naming", "source_lines"],
    &["model"],
];

/// The module of `folder` that holds `file`, if the file lies in that folder.
fn module_of<'a>(file: &'a str, folder: &str) -> Option<&'a str> {
    file.strip_prefix(folder)?.split(['/', '.']).next()
}

fn assert_order(folder: &str, layers: Layers) {
    let layer = |module: &str| {
        let found = layers.iter().position(|layer| layer.contains(&module));
        found.unwrap_or_else(|| panic!("`{folder}{module}` has no layer"))
    };
    let sources = Sources::read();
    let mut crossings = 0;
    let mut faults = Vec::new();
    for (file, target) in sources.imports() {
        if let Some(importer) = module_of(file, folder)
            && let Some(imported) = module_of(target, folder)
            && importer != imported
        {
            crossings += 1;
            if layer(imported) <= layer(importer) {
                faults.push(format!("{file} imports {target}"));
            }
        }
    }
    assert!(crossings > 50, "only {crossings} imports were found");
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn imports_point_one_way() {
    assert_order("", TOP);
}

#[test]
fn imports_point_one_way_inside_the_runtime() {
    assert_order("runtime/", RUNTIME);
}

#[test]
fn imports_point_one_way_inside_discovery() {
    assert_order("discovery/", DISCOVERY);
}

#[test]
fn the_discovery_model_is_plain_data() {
    let model = "discovery/model/";
    for (file, target) in Sources::read().imports() {
        let leaves_the_model = file.starts_with(model) && !target.starts_with(model);
        assert!(!leaves_the_model, "{file} imports {target}");
    }
}

#[test]
fn no_two_files_import_each_other() {
    let sources = Sources::read();
    let imports = sources.imports();
    let mutual: Vec<_> = imports
        .iter()
        .filter(|&&(file, target)| file < target && imports.contains(&(target, file)))
        .collect();
    assert!(mutual.is_empty(), "{mutual:#?}");
}

/// The names in the table of toolsets in `docs/tools.md`, which another test holds to the server's own list.
fn tool_names() -> Vec<String> {
    let manual = std::fs::read_to_string(kit::repo("docs/tools.md")).unwrap();
    let (toolsets, _) = manual.split_once("<!--").unwrap();
    let rows = toolsets.lines().filter(|line| line.starts_with("| `"));
    let names = rows.flat_map(|row| row.split('`').skip(3).step_by(2));
    names.map(str::to_owned).collect()
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

/// Whether `words` name `tool`. A name such as `pause` is also a plain word, so it counts only
/// after "call".
fn names_tool(words: &[&str], tool: &str) -> bool {
    if tool.contains('_') {
        return words.contains(&tool);
    }
    let mut pairs = words.windows(2);
    pairs.any(|pair| pair[0].eq_ignore_ascii_case("call") && pair[1] == tool)
}

#[test]
fn no_tool_is_named_below_the_server() {
    let tools = tool_names();
    assert!(tools.len() > 50, "{tools:?}");
    let mut faults = Vec::new();
    for source in Sources::read().iter() {
        if matches!(module_of(&source.file, ""), Some("cli" | "server")) {
            continue;
        }
        let words: Vec<&str> = source.text.split(is_separator).collect();
        for tool in tools.iter().filter(|tool| names_tool(&words, tool)) {
            faults.push(format!("{} names {tool}", source.file));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
