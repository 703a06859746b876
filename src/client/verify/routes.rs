//! Works out the paths at which a built server may have its MCP endpoint.

use crate::discovery::model::Facts;

/// The most route groups that are taken to be nested in each other.
const MAX_NESTED_GROUPS: usize = 3;

/// The constant paths at which the endpoint may be.
///
/// The scan does not follow which group `MapMcp` is called on, so each run of groups is tried as a prefix.
pub fn possible_paths(facts: &Facts) -> Vec<String> {
    let mut prefixes: Vec<&[String]> = vec![&[]];
    for len in 1..=MAX_NESTED_GROUPS {
        prefixes.extend(facts.route_groups.windows(len));
    }
    let mut paths = Vec::new();
    for route in &facts.routes {
        for prefix in &prefixes {
            let path = path_of(prefix.iter().chain([route]).map(String::as_str));
            if !path.contains('{') {
                paths.push(path);
            }
        }
    }
    paths
}

/// Joins route patterns into one path, and fills in the parameters that need no value.
pub fn path_of<'a>(patterns: impl IntoIterator<Item = &'a str>) -> String {
    let segments: Vec<&str> = patterns
        .into_iter()
        .flat_map(|pattern| pattern.trim_start_matches('~').split('/'))
        .map(fill_parameter)
        .filter(|segment| !segment.is_empty())
        .collect();
    format!("/{}", segments.join("/"))
}

/// A parameter with a default becomes that default, and an optional one becomes empty. Any other segment stays.
fn fill_parameter(segment: &str) -> &str {
    let Some(parameter) = segment
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
    else {
        return segment;
    };
    if parameter.ends_with('?') || parameter.starts_with('*') {
        return "";
    }
    parameter
        .split_once('=')
        .map_or(segment, |(_, default)| default)
}

#[cfg(test)]
mod tests {
    use super::path_of;

    #[test]
    fn patterns_are_joined_and_filled() {
        assert_eq!(
            path_of(["~/api/{version=v1}/", "/mcp/{tenant?}"]),
            "/api/v1/mcp"
        );
        assert_eq!(path_of(["{tenant}", "{*rest}"]), "/{tenant}");
        assert_eq!(path_of([""]), "/");
    }
}
