//! Tests that the reader agrees with System.Reflection.Metadata. This file describes an assembly line by line,
//! and `fixtures/Oracle` prints the same description from C#.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use kit::{Fixture, Sdk};

use super::{Assembly, Folder, MethodFilter};
use crate::metadata::ecma::rows::{
    CustomAttribute, Field, MethodDef, MethodSpec, Param, TypeDef, TypeSpec,
};
use crate::metadata::ecma::signature::{self, MethodSignature, Type};
use crate::metadata::ecma::{Id, Table, Token, Value};
use crate::metadata::pdb::Pdb;
use crate::metadata::{Result, Source};

struct Directory(PathBuf);

impl Folder for Directory {
    fn open(&self, name: &str) -> Option<Result<Source>> {
        let path = self.0.join(name);
        path.exists().then(|| Source::open(&path))
    }
}

fn join(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(",")
}

fn name(assembly: &Assembly, token: Token) -> String {
    if token.table == Table::TypeSpec {
        return "spec".into();
    }
    let name = assembly.type_name(token).unwrap();
    format!(
        "{}{}{}",
        name.namespace,
        if name.namespace.is_empty() { "" } else { "." },
        name.path.join("+")
    )
}

fn method(assembly: &Assembly, of: &MethodSignature) -> String {
    let parameters = join(of.parameters.iter().map(|each| spell(assembly, each)));
    format!(
        "{} {} {}({parameters})",
        of.header,
        of.generic_count,
        spell(assembly, &of.returns)
    )
}

fn spell(assembly: &Assembly, of: &Type) -> String {
    let inner = |of| spell(assembly, of);
    match of {
        Type::Primitive(kind) => format!("{kind:?}"),
        Type::Named {
            token,
            is_value_type,
            arguments,
        } => {
            let arguments = if arguments.is_empty() {
                String::new()
            } else {
                format!("<{}>", join(arguments.iter().map(inner)))
            };
            format!(
                "{}{}{arguments}",
                if *is_value_type { "struct " } else { "" },
                name(assembly, *token)
            )
        }
        Type::Vector(element) => inner(element) + "[]",
        Type::Array { element, rank } => format!("{}[{rank}]", inner(element)),
        Type::Pointer(target) => inner(target) + "*",
        Type::ByRef(target) => inner(target) + "&",
        Type::FunctionPointer(signature) => format!("fn {}", method(assembly, signature)),
        Type::TypeParameter(index) => format!("!{index}"),
        Type::MethodParameter(index) => format!("!!{index}"),
        Type::Modified {
            modifier,
            required,
            inner: modified,
        } => {
            format!(
                "{} {}({})",
                inner(modified),
                if *required { "modreq" } else { "modopt" },
                name(assembly, *modifier)
            )
        }
    }
}

fn value(of: &Value) -> String {
    match of {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Char(unit) => format!("char {unit}"),
        Value::Integer(number) => number.to_string(),
        Value::Single(number) => format!("float {}", number.to_bits()),
        Value::Double(number) => format!("double {}", number.to_bits()),
        Value::String(text) | Value::Type(text) => format!("\"{text}\""),
        Value::Array(items) => format!("{{{}}}", join(items.iter().map(value))),
    }
}

/// The lines that describe an assembly, each starting with the token of its row.
struct Description {
    assembly: Arc<Assembly>,
    lines: Vec<String>,
}

impl Description {
    fn add(&mut self, token: Token, text: &str) {
        let text = text.replace('\n', "\\n");
        self.lines.push(format!("{:08X} {text}", token.value()));
    }

    /// Adds a type, its fields and its methods.
    fn add_type(&mut self, id: Id<TypeDef>) -> Result<()> {
        let mut words = vec![name(&self.assembly, id.token())];
        words.extend(self.assembly.generic_parameters(id.token())?);
        self.add(id.token(), &words.join(" "));
        for field in self.assembly.tables.list(id)? {
            self.add_field(field)?;
        }
        for method in self.assembly.tables.list(id)? {
            self.add_method(method)?;
        }
        Ok(())
    }

    fn add_field(&mut self, id: Id<Field>) -> Result<()> {
        let assembly = &self.assembly;
        let name = assembly.tables.string(assembly.tables.get(id)?.name)?;
        let mut text = format!("{name} {}", spell(assembly, &assembly.field_signature(id)?));
        if let Some(constant) = assembly.constant(id.token())? {
            text += &format!(" = {}", value(&constant));
        }
        self.add(id.token(), &text);
        Ok(())
    }

    fn add_method(&mut self, id: Id<MethodDef>) -> Result<()> {
        let assembly = &self.assembly;
        let tables = &assembly.tables;
        let mut words = vec![
            assembly.method_name(id)?,
            method(assembly, &assembly.method_signature(id)?).into(),
        ];
        for parameter in tables.list::<Param, _>(id)? {
            words.push(tables.string(tables.get(parameter)?.name)?);
        }
        self.add(id.token(), &words.join(" "));
        Ok(())
    }

    /// Adds every TypeSpec and MethodSpec.
    fn add_instantiations(&mut self) -> Result<()> {
        let assembly = self.assembly.clone();
        for id in assembly.tables.ids::<TypeSpec>() {
            self.add(id.token(), &spell(&assembly, &assembly.specified_type(id)?));
        }
        for row in assembly.tables.rows::<MethodSpec>() {
            let (id, row) = row?;
            let arguments = signature::instantiation(assembly.tables.blob(row.instantiation)?)?;
            self.add(
                id.token(),
                &join(arguments.iter().map(|each| spell(&assembly, each))),
            );
        }
        Ok(())
    }

    fn add_attributes(&mut self) -> Result<()> {
        let assembly = self.assembly.clone();
        for row in assembly.tables.rows::<CustomAttribute>() {
            let (_, row) = row?;
            let arguments = assembly.arguments(assembly.attribute(&row)?)?;
            let fixed = arguments.fixed.iter().map(value);
            let named = arguments
                .named
                .iter()
                .map(|(name, each)| format!("{name}={}", value(each)));
            self.add(row.parent, &format!("[{}]", join(fixed.chain(named))));
        }
        Ok(())
    }

    fn add_sequence_points(&mut self, pdb: &Pdb) -> Result<()> {
        for id in self.assembly.tables.ids::<MethodDef>() {
            for point in pdb.sequence_points(id)? {
                let lines = match point.lines {
                    Some((first, last)) => format!("{first}-{last}"),
                    None => "hidden".to_owned(),
                };
                let path = pdb.path(point.document)?;
                self.add(id.token(), &format!("IL_{} {path} {lines}", point.offset));
            }
        }
        Ok(())
    }
}

/// Describes the assembly in a file. A native library gives no lines.
fn describe(path: &Path) -> Result<Vec<String>> {
    let folder = Arc::new(Directory(path.parent().unwrap().to_owned()));
    let Some(assembly) = Assembly::open(Source::open(path)?, folder)? else {
        return Ok(Vec::new());
    };
    let mut description = Description {
        assembly: assembly.clone(),
        lines: Vec::new(),
    };
    for id in assembly.tables.ids() {
        description.add_type(id)?;
    }
    description.add_instantiations()?;
    description.add_attributes()?;
    // A Windows PDB is refused, and the oracle passes over it too.
    let pdb = assembly.pdb().unwrap_or(None);
    if let Some(pdb) = &pdb {
        description.add_sequence_points(pdb)?;
    }
    // The oracle has no such listing, but making one must not fail.
    assembly.method_rows(&MethodFilter::default(), pdb.as_ref())?;
    Ok(description.lines)
}

/// Builds the oracle, and gives its folder.
fn oracle() -> PathBuf {
    Fixture::new("oracle", &["Oracle"])
        .dotnet(Sdk::Ten, "build Oracle -c Release -o out")
        .build()
        .join("out")
}

/// Compares every DLL under the folders. Gives the numbers of managed files and of lines compared.
fn assert_agreement(folders: &[PathBuf]) -> (usize, usize) {
    let mut files: Vec<_> = folders
        .iter()
        .flat_map(|folder| kit::files(folder))
        .collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "dll"));
    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &list,
        files
            .iter()
            .map(|file| format!("{}\n", file.display()))
            .collect::<String>(),
    )
    .unwrap();
    let mut command = Sdk::Ten.command();
    let mut oracle = command
        .arg(oracle().join("Oracle.dll"))
        .arg(list.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut theirs = BufReader::new(oracle.stdout.take().unwrap())
        .split(b'\n')
        .map(|line| String::from_utf8(line.unwrap()).unwrap());

    let mut differences = Vec::new();
    let mut managed = 0;
    let mut compared = 0;
    for file in &files {
        let expected: Vec<_> = theirs.by_ref().take_while(|line| line != ".").collect();
        let ours = describe(file).unwrap_or_else(|error| vec![error.to_string()]);
        if let Some(at) =
            (0..expected.len().max(ours.len())).find(|&at| ours.get(at) != expected.get(at))
        {
            differences.push(format!(
                "{}\n  ours:   {:?}\n  theirs: {:?}",
                file.display(),
                ours.get(at),
                expected.get(at)
            ));
        }
        if !ours.is_empty() {
            managed += 1;
        }
        compared += ours.len();
    }
    assert!(oracle.wait().unwrap().success());
    assert!(
        differences.is_empty(),
        "{} files differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
    (managed, compared)
}

#[test]
fn with_dotnet_the_runtime_reads_alike() {
    let (managed, _) = assert_agreement(&[
        Sdk::Ten.root().join("shared/Microsoft.NETCore.App"),
        oracle(),
    ]);
    assert!(managed > 150, "only {managed} assemblies");
}

#[test]
#[ignore = "slow: .ci/full runs it"]
#[expect(
    clippy::print_stdout,
    reason = "the size of the corpus is worth knowing"
)]
fn with_dotnet_the_whole_sdk_and_every_package_read_alike() {
    let unpacked = tempfile::tempdir().unwrap();
    let packages = kit::files(&kit::nuget_folder().unwrap_or_else(|| kit::repo("target/nuget")));
    for package in packages
        .iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "nupkg"))
    {
        let mut archive = zip::ZipArchive::new(std::fs::File::open(package).unwrap()).unwrap();
        archive
            .extract(unpacked.path().join(package.file_name().unwrap()))
            .unwrap();
    }
    let (managed, lines) =
        assert_agreement(&[Sdk::Ten.root().to_owned(), unpacked.path().to_owned()]);
    println!("{managed} assemblies agree, in {lines} rows");
    assert!(managed > 3000, "only {managed} assemblies");
}
