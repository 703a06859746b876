//! Holds `src/` to the rules in `docs/architecture.md`.

/// A folder may import those of later layers, and not its neighbour in the same one.
const LAYERS: [&[&str]; 7] = [
    &["cli"],
    &["server"],
    &["client"],
    &["discovery", "runtime"],
    &["program"],
    &["metadata"],
    &["support"],
];

fn layer(folder: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&folder))
        .unwrap_or_else(|| panic!("`{folder}` has no layer"))
}

/// Each file below a top-level folder, with its path from `src/`.
fn sources() -> Vec<(String, String)> {
    let source = |file: std::path::PathBuf| {
        let path = file
            .strip_prefix(kit::repo("src"))
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        (path.contains('/') && path.ends_with(".rs"))
            .then(|| (path, std::fs::read_to_string(file).unwrap()))
    };
    kit::files(&kit::repo("src"))
        .into_iter()
        .filter_map(source)
        .collect()
}

#[test]
fn imports_point_one_way() {
    for (path, text) in sources() {
        let own = path.split('/').next().unwrap();
        let climb =
            "super::".repeat(path.matches('/').count() + usize::from(!path.ends_with("mod.rs")));
        assert!(!text.contains(&climb), "{path} climbs out of its folder");
        for rest in text.split("crate::").skip(1) {
            let first = |list: &str| {
                list.trim()
                    .split(|c: char| !c.is_alphanumeric())
                    .next()
                    .unwrap()
                    .to_owned()
            };
            let targets = match rest.strip_prefix('{') {
                Some(list) => list
                    .split('}')
                    .next()
                    .unwrap()
                    .split(',')
                    .map(first)
                    .collect(),
                None => vec![first(rest)],
            };
            for target in targets {
                assert!(
                    target == own || layer(&target) > layer(own),
                    "{path} imports {target}"
                );
                assert!(
                    !path.starts_with("discovery/model/"),
                    "{path} is plain data and may import nothing"
                );
            }
        }
    }
}
