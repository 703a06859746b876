//! The files of `skills/`, built in.

macro_rules! files {
    ($($path:literal)*) => {
        &[$(($path, include_str!(concat!("../../skills/", $path)))),*]
    };
}

/// Each file's path below `skills/`, and its text.
pub const SKILL_FILES: &[(&str, &str)] = files!(
    "dotnet-crashes/SKILL.md"
    "dotnet-crashes/summary-template.md"
    "dotnet-logic-bugs/SKILL.md"
    "dotnet-logic-bugs/summary-template.md"
    "dotnet-memory/SKILL.md"
    "dotnet-memory/summary-template.md"
    "dotnet-performance/SKILL.md"
    "dotnet-performance/summary-template.md"
    "dotnet-threads/SKILL.md"
    "dotnet-threads/summary-template.md"
);
