//! What every format of report is read into.

#[derive(Default)]
pub struct Report {
    pub totals: Totals,
    pub failures: Vec<Failure>,
    /// Whether the runner says that the run broke off.
    pub was_aborted: bool,
}

impl Report {
    pub fn add_failure(&mut self, failure: Failure) {
        self.totals.failed += 1;
        self.failures.push(failure);
    }
}

pub struct Failure {
    /// The test's name, with its class and its arguments.
    pub name: String,
    pub message: String,
    pub stack: String,
}

/// A frame of a stack trace that has a source line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StackLine {
    pub function: String,
    pub file: String,
    pub line: u32,
}

impl StackLine {
    /// The frames in the text of a stack trace, innermost first.
    pub fn all(stack: &str) -> impl Iterator<Item = Self> {
        stack.lines().filter_map(Self::parse)
    }

    /// Reads `at Shop.Cart.Add(Int32 id) in /src/Cart.cs:line 7`. A console may leave out the word `line`.
    fn parse(text: &str) -> Option<Self> {
        let (call, place) = text.trim().strip_prefix("at ")?.split_once(") in ")?;
        let (file, line) = place.rsplit_once(':')?;
        Some(Self {
            function: call.split('(').next()?.to_owned(),
            file: file.to_owned(),
            line: line.trim_start_matches("line ").parse().ok()?,
        })
    }
}

/// How many tests have ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub failed: u64,
    pub passed: u64,
    pub skipped: u64,
}

impl Totals {
    /// Finds the totals with which every runner ends its output. Gives `None` if the tests did not finish.
    pub fn parse(output: &str) -> Option<Self> {
        let output = output.to_ascii_lowercase();
        let total = last_count(&output, "total:")?;
        let failed = last_count(&output, "failed:").unwrap_or(0);
        let skipped = last_count(&output, "skipped:").unwrap_or(0);
        Some(Self {
            failed,
            passed: total.saturating_sub(failed + skipped),
            skipped,
        })
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "tests: {} failed, {} passed, {} skipped",
            self.failed, self.passed, self.skipped
        )
    }
}

/// The number after the last `label` that is followed by one.
fn last_count(output: &str, label: &str) -> Option<u64> {
    output.rmatch_indices(label).find_map(|(start, _)| {
        let rest = output[start + label.len()..].trim_start();
        let digits = rest
            .split(|character: char| !character.is_ascii_digit())
            .next()?;
        digits.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_counts_are_the_totals() {
        let output = "Failed: one test\nFailed!  - Failed:     1, Passed:     2, Skipped:     3, Total:     6";
        let totals = Totals::parse(output).unwrap();
        assert_eq!(totals.to_string(), "tests: 1 failed, 2 passed, 3 skipped");
        assert_eq!(Totals::parse("Total: unknown"), None);
    }

    #[test]
    fn a_path_may_have_a_drive_and_parentheses() {
        let stack = "   at A.B()\r\n   at A.C(Int32 x) in C:\\a (1) in b\\A.cs:line 7\r\n";
        let expected = StackLine {
            function: "A.C".to_owned(),
            file: r"C:\a (1) in b\A.cs".to_owned(),
            line: 7,
        };
        assert_eq!(StackLine::all(stack).collect::<Vec<_>>(), [expected]);
    }
}
