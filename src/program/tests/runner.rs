//! The runners and the test frameworks that are told apart.

use std::collections::HashMap;
use std::path::Path;

/// What runs the tests of a project.
#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    /// VSTest: a driver, which starts the test host.
    VsTest,
    /// Microsoft.Testing.Platform: the tests are a program.
    Platform,
    /// The runner inside an xunit v3 program. The VSTest adapter would start that program too.
    Xunit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Framework {
    Xunit2,
    Xunit3,
    NUnit,
    MsTest,
    TUnit,
    Other,
}

impl Framework {
    /// The framework whose library lies beside a test assembly.
    pub fn beside(assembly: &Path) -> Self {
        const LIBRARIES: [(&str, Framework); 6] = [
            ("xunit.v3.core.dll", Framework::Xunit3),
            ("TUnit.Engine.dll", Framework::TUnit),
            ("xunit.core.dll", Framework::Xunit2),
            ("nunit.framework.dll", Framework::NUnit),
            ("MSTest.TestFramework.dll", Framework::MsTest),
            (
                "Microsoft.VisualStudio.TestPlatform.TestFramework.dll",
                Framework::MsTest,
            ),
        ];
        let is_present = |(file, _): &(&str, Self)| assembly.with_file_name(file).exists();
        let found = LIBRARIES.into_iter().find(is_present);
        found.map_or(Self::Other, |(_, framework)| framework)
    }
}

/// The classes that have a test, by the runner's own name for that test.
pub type Classes = HashMap<String, Vec<String>>;

/// The name that is shown for a test: the runner's own name for it, after its class unless that has the class already.
pub fn qualified(class: &str, display_name: &str) -> String {
    let has_class = display_name
        .strip_prefix(class)
        .is_some_and(|rest| rest.starts_with('.'));
    if has_class || class.is_empty() {
        display_name.to_owned()
    } else {
        format!("{class}.{display_name}")
    }
}
