//! Writes a C# server of random tools and types.

use std::path::PathBuf;

use fastrand::Rng;

use crate::{Fixture, Sdk};

/// Each with a constant of it, and whether it is a struct.
const SCALARS: [(&str, &str, bool); 20] = [
    ("string", "\"a\\\"b\"", false),
    ("string", "\"\"", false),
    ("int", "-7", true),
    ("long", "9007199254740993", true),
    ("byte", "255", true),
    ("bool", "true", true),
    ("double", "2.5e-3", true),
    ("float", "0.3f", true),
    ("decimal", "19.90m", true),
    ("char", "'é'", true),
    ("Guid", "", true),
    ("DateTime", "", true),
    ("DateOnly", "", true),
    ("TimeSpan", "", true),
    ("Uri", "", false),
    ("byte[]", "", false),
    ("object", "", false),
    ("JsonElement", "", true),
    ("JsonNode", "", false),
    ("JsonObject", "", false),
];
const WORDS: [&str; 10] = [
    "Get", "URL", "Id", "IDs", "V2", "Item", "_", "Sha256", "X", "Größe",
];
const CONTAINERS: [&str; 7] = [
    "List<#>",
    "#[]",
    "IReadOnlyList<#>",
    "HashSet<#>",
    "Dictionary<string, #>",
    "ImmutableList<#>",
    "KeyValuePair<string, #>",
];
const ANNOTATIONS: [&str; 9] = [
    "Description(\"Said.\")",
    "Description(\"Said.\")",
    "Range(0, 9)",
    "Range(0.5, 2, MinimumIsExclusive = true)",
    "MinLength(1)",
    "Length(1, 4)",
    "StringLength(9)",
    "RegularExpression(\"^a+$\")",
    "Required",
];

#[derive(Clone)]
struct Type {
    name: String,
    constant: String,
    is_struct: bool,
}

/// Each family has types of its own, which keeps the schemas within the serializer's depth.
struct Family<'a> {
    random: &'a mut Rng,
    types: Vec<Type>,
    names: usize,
}

impl Family<'_> {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.random.usize(..choices.len())].to_owned()
    }

    fn sometimes(&mut self, one_in: u8, text: &str) -> String {
        if self.random.u8(..one_in) == 0 {
            text.to_owned()
        } else {
            String::new()
        }
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!(
            "{}{}N{}",
            self.pick(&WORDS[..6]),
            self.pick(&WORDS),
            self.names
        )
    }

    fn ty(&mut self, depth: u8) -> Type {
        let mut ty = match self.random.u8(..10) {
            0..=2 if !self.types.is_empty() => {
                self.types[self.random.usize(..self.types.len())].clone()
            }
            3..=4 if depth < 2 => {
                let name = self
                    .pick(&CONTAINERS)
                    .replace('#', &self.ty(depth + 1).name);
                Type {
                    is_struct: name.starts_with("Key") && name.ends_with('>'),
                    name,
                    constant: String::new(),
                }
            }
            _ => {
                let (name, constant, is_struct) = SCALARS[self.random.usize(..SCALARS.len())];
                Type {
                    name: name.to_owned(),
                    constant: constant.to_owned(),
                    is_struct,
                }
            }
        };
        if self.random.u8(..4) == 0 {
            ty.name += "?";
            ty.constant = if self.random.bool() || ty.constant.is_empty() {
                "null".to_owned()
            } else {
                ty.constant
            };
        }
        ty
    }

    fn annotation(&mut self, target: &str) -> String {
        let attribute = format!("[{target}{}] ", self.pick(&ANNOTATIONS));
        self.sometimes(3, &attribute)
    }

    fn parameters(&mut self, target: &str) -> String {
        let mut parameters: Vec<_> = (0..self.random.u8(..5))
            .map(|_| (self.ty(0), self.random.bool()))
            .collect();
        parameters.sort_by_key(|(ty, has_default)| *has_default && !ty.constant.is_empty());
        let parameter = |(ty, has_default): (Type, bool)| {
            let default = if has_default && !ty.constant.is_empty() {
                format!(" = {}", ty.constant)
            } else {
                String::new()
            };
            let target = self.sometimes(2, target);
            format!(
                "{}{} {}{default}",
                self.annotation(&target),
                ty.name,
                self.name()
            )
        };
        parameters
            .into_iter()
            .map(parameter)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn members(&mut self) -> String {
        let count = self.random.u8(..5);
        let member = |_| {
            let (ty, name) = (self.ty(0).name, self.name());
            let shape = self.pick(&[
                "public # { get; set; }",
                "public # { get; set; }",
                "public required # { get; init; }",
                "public # { get; }",
                "public # { get; private set; }",
                "[JsonRequired] public # { get; set; }",
                "[JsonIgnore] public # { get; set; }",
                "[JsonPropertyOrder(-1)] public # { get; set; }",
                "[JsonPropertyName(\"n/@\")] public # { get; set; }",
                "[JsonInclude] public #;",
                "internal # { get; set; }",
            ]);
            format!(
                "    {}{}\n",
                self.annotation(""),
                shape
                    .replace('#', &format!("{ty} {name}"))
                    .replace('@', &name)
            )
        };
        (0..count).map(member).collect()
    }

    fn declare(&mut self) -> String {
        let (name, described) = (
            self.name(),
            self.sometimes(4, "[Description(\"A type.\")] "),
        );
        let mut ty = Type {
            name: name.clone(),
            constant: String::new(),
            is_struct: false,
        };
        let text = match self.random.u8(..8) {
            0 => {
                (ty.is_struct, ty.constant) = (
                    true,
                    format!("{name}.{}", self.pick(&["FirstOne", "B", "C"])),
                );
                format!(
                    "{}enum {name} {{ FirstOne = 4, B = 1, [JsonStringEnumMemberName(\"c-c\")] C = 2 }}",
                    self.sometimes(3, "[Flags] ")
                )
            }
            1 => {
                ty.is_struct = true;
                format!("struct {name} {{\n{}}}", self.members())
            }
            2 => format!(
                "record {name}({}) {{\n{}}}",
                self.parameters("property: "),
                self.members()
            ),
            3 => format!(
                "class {name} : {name}Base {{\n{}}}\npublic class {name}Base {{\n{}}}",
                self.members(),
                self.members()
            ),
            4 => {
                ty.name = format!("{name}<{}>", self.ty(1).name);
                format!(
                    "record {name}<T>(T First, List<T> Rest) {{ public T? Other {{ get; set; }}\n{}}}",
                    self.members()
                )
            }
            5 => format!(
                "[JsonDerivedType(typeof({name}A), \"a\"), JsonDerivedType(typeof({name}B){})] {}class {name} {{\n{}}}\n\
                 public class {name}A : {name} {{\n{}}}\npublic class {name}B : {name} {{ public {name}? Inner {{ get; set; }} }}",
                self.pick(&[", 2", ", \"b\"", ""]),
                self.sometimes(2, "abstract "),
                self.members(),
                self.members()
            ),
            6 => format!(
                "class {name} {{ public {name}? Next {{ get; set; }} public List<{name}> All {{ get; set; }}\n{}}}",
                self.members()
            ),
            _ => format!(
                "{}class {name} {{\n{}}}",
                self.sometimes(
                    3,
                    "[JsonUnmappedMemberHandling(JsonUnmappedMemberHandling.Disallow)] "
                ),
                self.members()
            ),
        };
        self.types.push(ty);
        let (attributes, declaration) = text.split_at(if text.starts_with('[') {
            text.find("] ").unwrap() + 2
        } else {
            0
        });
        format!("{described}{attributes}public {declaration}\n")
    }

    fn tool(&mut self, family: usize) -> String {
        let settings = self.pick(&[
            "",
            "",
            "UseStructuredContent = true",
            "UseStructuredContent = true, ReadOnly = true",
            "Title = \"T\"",
        ]);
        let returns = self
            .pick(&["void", "#", "#", "Task<#>", "ValueTask<#>", "Task"])
            .replace('#', &self.ty(0).name);
        let (name, suffix) = (self.name(), self.sometimes(3, "Async"));
        let described = self.sometimes(2, ", Description(\"Does it.\")");
        format!(
            "    [McpServerTool({settings}){described}] public static {returns} {name}F{family}{suffix}({}) => throw null!;\n",
            self.parameters("")
        )
    }
}

/// Builds one of this many tools, in families of ten, and gives its build folder.
pub fn random_server(seed: u64, tools: usize, sdk: &str) -> PathBuf {
    let mut random = Rng::with_seed(seed);
    let family = |number| {
        let mut family = Family {
            random: &mut random,
            types: Vec::new(),
            names: 0,
        };
        let context = family.pick(&["enable", "enable", "enable", "disable"]);
        let types: String = (0..4).map(|_| family.declare()).collect();
        let tools: String = (0..10).map(|_| family.tool(number)).collect();
        format!(
            "#nullable {context}\nnamespace Family{number} {{\n{types}[McpServerToolType] public static class Tools {{\n{tools}}}\n}}\n"
        )
    };
    Fixture::new(&format!("random-{seed}-{tools}-{sdk}"), &["Random"])
        .write("Random/Tools.cs", (0..tools / 10).map(family).collect())
        .dotnet(Sdk::Ten, &format!("build Random -p:Sdk={sdk} -o out"))
        .build()
        .join("out")
}
