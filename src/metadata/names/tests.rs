use super::{NameTree, NamedType, Spelling, TupleItem, TypeName};
use crate::metadata::ecma::Primitive;

const INT: NameTree = NameTree::Primitive(Primitive::Int32);

fn name(namespace: &str, path: &[&str]) -> TypeName {
    TypeName {
        namespace: namespace.to_owned(),
        path: path.iter().map(|&part| part.to_owned()).collect(),
    }
}

fn parsed(name: TypeName, arguments: Vec<NameTree>, assembly: Option<&str>) -> NameTree {
    NameTree::Named(NamedType {
        name,
        arguments,
        assembly: assembly.map(str::to_owned),
    })
}

fn clrmd(reflection: &str) -> String {
    NameTree::parse(reflection).print(Spelling::ClrMd)
}

#[test]
fn a_name_has_a_namespace_a_path_and_an_assembly() {
    assert_eq!(
        NameTree::parse("A.B.C+D"),
        parsed(name("A.B", &["C", "D"]), vec![], None)
    );
    assert_eq!(
        NameTree::parse("C, Lib, Version=1.0.0.0, Culture=neutral"),
        parsed(name("", &["C"]), vec![], Some("Lib"))
    );
}

#[test]
fn only_an_argument_in_its_own_brackets_names_an_assembly() {
    let arguments = vec![
        parsed(name("", &["Local"]), vec![], None),
        parsed(name("System", &["Int32"]), vec![], Some("Core")),
    ];
    assert_eq!(
        NameTree::parse("Ns.Pair`2[Local, [System.Int32, Core, Version=8.0.0.0]], Lib"),
        parsed(name("Ns", &["Pair`2"]), arguments, Some("Lib"))
    );
}

#[test]
fn suffixes_apply_from_left_to_right_and_the_assembly_is_the_elements() {
    let element = parsed(name("", &["A"]), vec![], Some("Lib"));
    assert_eq!(
        NameTree::parse("A*[,,][]&, Lib"),
        element.clone().pointer().array(3).array(1).by_ref()
    );
    assert_eq!(
        NameTree::parse("A[][,], Lib").definition(),
        element.definition()
    );
}

#[test]
fn a_backslash_makes_punctuation_part_of_a_name() {
    let text = r"A+<I<K\,V\[\]>-M>d__1";
    let machine = name("", &["A", "<I<K,V[]>-M>d__1"]);
    assert_eq!(machine.reflection(), text);
    assert_eq!(NameTree::parse(text), parsed(machine, vec![], None));
    assert_eq!(clrmd(text), text);
}

#[test]
fn a_malformed_type_is_kept_as_text_and_spoils_only_itself() {
    for text in ["A[", "A[[B", "A[,x]", "A[]x", "A`1[[B, Lib]"] {
        assert_eq!(NameTree::parse(text), NameTree::verbatim(text));
    }
    assert_eq!(clrmd("P`2[[A[]x, Lib],[B, Lib]]"), "P<A[]x, B>");
}

#[test]
fn depth_is_bounded() {
    let nested = |depth: usize| format!("{}X{}", "L`1[[".repeat(depth), ", Lib]]".repeat(depth));
    let angled = |inner: &str| format!("{}{inner}{}", "L<".repeat(32), ">".repeat(32));
    assert_eq!(clrmd(&nested(32)), angled("X"));
    assert_eq!(clrmd(&nested(10_032)), angled(&nested(10_000)));

    let jagged = format!("A{}", "[]".repeat(10_000));
    assert_eq!(NameTree::parse(&jagged), NameTree::verbatim(&jagged));
}

#[test]
fn each_spelling_of_a_nested_generic_array() {
    let nested = name("Ns", &["Outer`2", "Inner`1"]);
    let arguments = vec![INT, NameTree::verbatim("T"), NameTree::verbatim("U")];
    let tree = NameTree::named(nested, arguments).array(2).array(1);
    for (spelling, expected) in [
        (Spelling::CSharp, "Outer<int, T>.Inner<U>[][,]"),
        (Spelling::QualifiedCSharp, "Ns.Outer<int, T>.Inner<U>[][,]"),
        (Spelling::ClrMd, "Ns.Outer<System.Int32, T>+Inner<U>[,][]"),
        (Spelling::Brief, "Inner<int, T, U>[,][]"),
    ] {
        assert_eq!(tree.print(spelling), expected);
    }
}

#[test]
fn csharp_has_syntax_for_nullables_tuples_and_pointers() {
    let count = TupleItem {
        ty: INT,
        name: Some("count".to_owned()),
    };
    let unnamed = TupleItem {
        ty: INT.nullable(),
        name: None,
    };
    let function = NameTree::FunctionPointer {
        is_unmanaged: true,
        types: vec![INT.pointer(), NameTree::Primitive(Primitive::Void)],
    };
    let file_local = name("", &["<Source>F0123ABCD__Hidden`1"]);
    for (tree, expected) in [
        (NameTree::Tuple(vec![count, unnamed]), "(int count, int?)"),
        (INT.array(2).nullable().array(1), "int[,]?[]"),
        (INT.by_ref(), "ref int"),
        (function, "delegate* unmanaged<int*, void>"),
        (NameTree::named(file_local, vec![]), "Hidden"),
    ] {
        assert_eq!(tree.print(Spelling::CSharp), expected);
    }
}

#[test]
fn clrmd_changes_only_the_type_arguments() {
    for text in ["A.B+C[,]", "A[*]", "A*&", "List`1+Enumerator", ".A"] {
        assert_eq!(clrmd(text), text);
    }
    assert_eq!(
        clrmd("D`2+Entry[[System.Int32, Core],[L`1[[X[], App]], Core]][]"),
        "D<System.Int32, L<X[]>>+Entry[]"
    );
}
