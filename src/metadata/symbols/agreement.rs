//! Holds the reader to System.Reflection.Metadata. `fixtures/Oracle` prints the same description from C#.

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
use crate::metadata::ecma::{Table, Token, Value};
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

fn describe(path: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    let folder = Arc::new(Directory(path.parent().unwrap().to_owned()));
    let Some(assembly) = Assembly::open(Source::open(path)?, folder)? else {
        return Ok(lines);
    };
    let tables = &assembly.tables;
    let mut line = |token: Token, text: String| {
        lines.push(format!(
            "{:08X} {}",
            token.value(),
            text.replace('\n', "\\n")
        ))
    };

    for id in tables.ids::<TypeDef>() {
        let words = [
            vec![name(&assembly, id.token())],
            assembly.generic_parameters(id.token())?,
        ];
        line(id.token(), words.concat().join(" "));
        for field in tables.list::<Field, _>(id)? {
            let row = tables.get(field)?;
            let kind = spell(&assembly, &signature::field(tables.blob(row.signature)?)?);
            let constant = assembly
                .constant(field.token())?
                .map(|constant| format!(" = {}", value(&constant)));
            line(
                field.token(),
                format!(
                    "{} {kind}{}",
                    tables.string(row.name)?,
                    constant.unwrap_or_default()
                ),
            );
        }
        for each in tables.list::<MethodDef, _>(id)? {
            let mut words = vec![
                assembly.method_name(each)?,
                method(&assembly, &assembly.method_signature(each)?).into(),
            ];
            for parameter in tables.list::<Param, _>(each)? {
                words.push(tables.string(tables.get(parameter)?.name)?);
            }
            line(each.token(), words.join(" "));
        }
    }
    for row in tables.rows::<TypeSpec>() {
        let (id, row) = row?;
        line(
            id.token(),
            spell(
                &assembly,
                &signature::type_spec(tables.blob(row.signature)?)?,
            ),
        );
    }
    for row in tables.rows::<MethodSpec>() {
        let (id, row) = row?;
        let arguments = signature::instantiation(tables.blob(row.instantiation)?)?;
        line(
            id.token(),
            join(arguments.iter().map(|each| spell(&assembly, each))),
        );
    }
    for row in tables.rows::<CustomAttribute>() {
        let (_, row) = row?;
        let arguments = assembly.arguments(assembly.attribute(&row)?)?;
        let named = arguments
            .named
            .iter()
            .map(|(name, each)| format!("{name}={}", value(each)));
        line(
            row.parent,
            format!("[{}]", join(arguments.fixed.iter().map(value).chain(named))),
        );
    }
    // A Windows PDB is refused, and the oracle passes over it too.
    let pdb = assembly.pdb().unwrap_or(None);
    if let Some(pdb) = &pdb {
        for id in tables.ids::<MethodDef>() {
            for point in pdb.sequence_points(id)? {
                let lines = point
                    .lines
                    .map_or("hidden".into(), |(first, last)| format!("{first}-{last}"));
                line(
                    id.token(),
                    format!("IL_{} {} {lines}", point.offset, pdb.path(point.document)?),
                );
            }
        }
    }
    assembly.method_rows(&MethodFilter::default(), pdb.as_ref())?;
    Ok(lines)
}

fn oracle() -> PathBuf {
    Fixture::new("oracle", &["Oracle"])
        .dotnet(Sdk::Ten, "build Oracle -c Release -o out")
        .build()
        .join("out")
}

/// Gives the numbers of managed files and of lines compared.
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

    let (mut differences, mut managed, mut compared) = (Vec::new(), 0, 0);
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
        managed += usize::from(!ours.is_empty());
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
