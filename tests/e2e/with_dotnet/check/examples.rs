//! Each rule's examples compile, and give what the manual says.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::findings_json;
use crate::run::{Scratch, rules};

const START_UP: &str = "
var builder = Host.CreateApplicationBuilder(args);
builder.Logging.ClearProviders();
builder.Services.AddMcpServer().WithStdioServerTransport()
    .WithToolsFromAssembly().WithPromptsFromAssembly().WithResourcesFromAssembly();
await builder.Build().RunAsync();
";
const KINDS: [&str; 2] = ["failing", "passing"];

/// One example of one rule.
struct Example<'a> {
    rule: &'a Value,
    kind: &'static str,
    text: &'a str,
}

impl Example<'_> {
    fn is_contract(&self) -> bool {
        self.text.starts_with('{')
    }

    /// What the first line says that the example needs, such as `PublishAot`.
    fn condition(&self) -> &str {
        let line = self.text.lines().next().unwrap();
        line.strip_prefix("// With ")
            .unwrap_or_default()
            .trim_end_matches('.')
    }

    /// The path of the example's source, from the folder of all examples.
    fn source_path(&self) -> PathBuf {
        let is_first_major = self.condition() == "ModelContextProtocol 1.4";
        let sdk = if is_first_major { "1.4.2" } else { "2.4.0" };
        Path::new(sdk).join(format!(
            "{}{}.cs",
            self.rule["code"].as_str().unwrap(),
            self.kind
        ))
    }

    /// The example with the start-up code and the class that it may leave out.
    fn program(&self) -> String {
        let text = self.text;
        if text.contains("var builder =") {
            text.to_owned()
        } else if text.contains("[McpServerToolType]") {
            format!("{START_UP}{text}")
        } else {
            let marks = "[McpServerToolType, McpServerPromptType, McpServerResourceType]";
            format!("{START_UP}{marks}\npublic class Notes\n{{\n{text}}}\n")
        }
    }

    /// Puts the example where `check` can read it, under its condition.
    fn input(&self, compiled: &Path, scratch: &Scratch) -> PathBuf {
        if self.is_contract() {
            scratch.write("saved.json", self.text);
            return scratch.path("saved.json");
        }
        let assembly = compiled.join(self.source_path()).with_extension("dll");
        if self.condition() != "PublishAot" {
            return assembly;
        }
        scratch.copy(assembly.parent().unwrap(), "aot");
        let copy = scratch.path("aot").join(assembly.file_name().unwrap());
        kit::edit(
            &copy.with_extension("runtimeconfig.json"),
            r#""configProperties": {"#,
            r#""configProperties": {"System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault": false,"#,
        );
        copy
    }

    /// The names of the rules that find something, with this one and the recommended ones on.
    fn fired(&self, compiled: &Path) -> Vec<String> {
        let scratch = Scratch::new();
        let budget = self.condition().strip_prefix("a tokenBudget of ");
        let settings = json!({"check": {
            "recommended": true,
            "tokenBudget": budget.map(|budget| budget.parse::<u32>().unwrap()),
        }});
        scratch.write("settings.json", settings.to_string());
        let config = format!("--config={}", scratch.path("settings.json").display());
        let enable = format!("--enable={}", self.rule["name"].as_str().unwrap());
        let found = findings_json(&self.input(compiled, &scratch), &[&config, &enable]);
        found
            .iter()
            .map(|finding| finding["rule"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn each_failing_example_fires_its_rule_and_each_passing_one_is_clean() {
    let mut rules = rules();
    // The examples that are a package's files need no compiler, and `packaging.rs` tries them.
    rules.retain(|rule| !rule["failing"].as_str().unwrap().starts_with("// File: "));
    let mut examples = Vec::new();
    for rule in &rules {
        examples.extend(KINDS.map(|kind| Example {
            rule,
            kind,
            text: rule[kind].as_str().unwrap(),
        }));
    }
    let in_csharp = examples.iter().filter(|example| !example.is_contract());
    let sources: Vec<_> = in_csharp
        .map(|example| (example.source_path(), example.program()))
        .collect();
    let compiled = kit::compile_for_check("rule-examples", &sources);

    let mut faults = Vec::new();
    for example in &examples {
        let name = example.rule["name"].as_str().unwrap();
        let fired = example.fired(&compiled);
        let is_right = match example.kind {
            "failing" => fired.iter().any(|rule| rule == name),
            _ => fired.is_empty(),
        };
        if !is_right {
            faults.push(format!(
                "the {} example of {name} gives {fired:?}",
                example.kind
            ));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
