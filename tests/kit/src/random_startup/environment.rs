//! The surroundings that random programs are started in.

#[derive(Debug)]
pub struct Environment {
    pub args: &'static [&'static str],
    pub variables: &'static [(&'static str, &'static str)],
    /// The name and content of each file in the working folder.
    pub files: &'static [(&'static str, &'static str)],
}

/// Each thing that the grammar reads differs between these. Arguments can end up in the name of a tool, so they keep
/// to the characters that it may have.
pub static ENVIRONMENTS: [Environment; 3] = [
    Environment {
        args: &[],
        variables: &[],
        files: &[],
    },
    Environment {
        args: &["--Level", "4", "--admin"],
        variables: &[
            ("Admin", "true"),
            ("Level", "2"),
            ("Mode", "alpha"),
            ("Server__Admin", "false"),
            ("Server__Level", "3"),
            ("Box__Count", "9"),
            ("Box__IsOn", "true"),
        ],
        files: &[("mode.txt", "gamma")],
    },
    Environment {
        args: &["serve", "--Mode", "beta", "--read-only"],
        variables: &[
            ("Level", "7"),
            ("Mode", "read"),
            ("Server__Mode", "gamma"),
            ("Server__Admin", "true"),
            ("Server__Level", "0"),
            ("Box__Label", "bound"),
            ("Mcp__ServerInstructions", "Configured."),
        ],
        files: &[],
    },
];
