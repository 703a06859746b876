use foldhash::HashSet;

use super::CSharpFile;

fn parse(text: &str) -> Option<CSharpFile> {
    let symbols = HashSet::from_iter(["DEBUG".to_owned()]);
    CSharpFile::parse(text.to_owned(), Some(symbols))
}

/// The words of a text's active code.
fn words(text: &str) -> String {
    let tokens = parse(text).unwrap().tokens;
    let words: Vec<_> = tokens.all().filter_map(|at| tokens.name(at)).collect();
    words.join(" ")
}

#[test]
fn only_the_holes_of_a_string_are_code() {
    for (text, expected) in [
        (r#"a "" b "\"\\" c @"""\" d @"" e"#, "a b c d e"),
        (r#"$"{{x}}{a}{{{b}}}{c,d:x)}" e"#, "a b c d e"),
        (r#"@$"\{a}""{(b ? "x" : $"{c}")}" d"#, "a b c d"),
        (r#"$$"""{x} "" {{{a}}} {{b /* }} */}}""" c"#, "a b c"),
        (
            "\"\"\"\"\n\"\"\" x\n#if x\n\"\"\"\" a '\"' b '\\'' @if",
            "a b if",
        ),
        ("a // x\u{2028}b /*/ x */ c", "a b c"),
    ] {
        assert_eq!(words(text), expected, "{text}");
    }
}

#[test]
fn conditions_choose_the_code() {
    let text = "#define A\n#if !A || B && DEBUG\nx\"\n#if A\nx\n#endif\n#elif (A != B) == DEBUG\na\n#else\nx\n#endif\nb";
    assert_eq!(words(text), "a b");
    assert!(CSharpFile::parse("#if A\n#endif".to_owned(), None).is_none());
}

#[test]
fn what_cannot_be_lexed_gives_nothing() {
    let deep_string = "$\"{".repeat(10_000);
    let deep_condition = format!("#if {}A\n#endif", "!(".repeat(10_000));
    for text in [
        "\"a\nb\"",
        "/* a",
        "(]",
        "{",
        "$\"{a\"",
        "'",
        "$a",
        "#if A",
        "#endif",
        "#if A B\n#endif",
        &deep_string,
        &deep_condition,
    ] {
        assert!(parse(text).is_none(), "{text}");
    }
}

#[test]
fn members_are_found_by_their_full_names() {
    let text = "using A = B.C; [assembly: D] namespace @N.M;
        file readonly record struct R<T, U>(int P) : I<(int, int)> where T : new() {
            int a = F<int, int>(), b; public (int, int) Pair { get; } = new() { };
            public static bool operator ==(R x, R y) => true; R() : this(1) { }
            Task<(int A, int B)> I.Run<V>(V v) where V : new() => null; enum E { X } class Inner; }";
    let file = parse(text).unwrap();
    for name in ["", ".a", ".b", ".Pair", "..ctor", ".Run", ".E", ".Inner"] {
        assert_eq!(
            file.declared(&format!("N.M.R`2{name}")).count(),
            1,
            "{name}"
        );
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = [
        "class ",
        "record ",
        "namespace ",
        "A ",
        "é",
        "partial ",
        "()",
        "[]",
        "{}",
        "(A a)",
        "{A a;}",
        "[A(a:)]",
        "[,]",
        "(,=)",
        "{A(",
        ")}",
        "{",
        "}",
        "<",
        ">",
        ",",
        ";",
        "=",
        "=>",
        ":",
        "\"",
        "$\"",
        "@",
        "\\",
        "\n",
        "\r",
        "#line 3\n",
        "#pragma warning disable é,\n",
        "///",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut parsed = 0;
    for _ in 0..20_000 {
        let body: String = (0..random.usize(..10))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let Some(file) = parse(&format!("class A {{ {body} }}")) else {
            continue;
        };
        parsed += 1;
        let tokens = &file.tokens;
        let lambdas = tokens.all().filter_map(|at| tokens.lambda_around(at));
        let locals = tokens
            .all()
            .filter_map(|at| tokens.local_function_around(at, "A"));
        let members = ["A", "A.A", "A.a", "A..ctor"]
            .into_iter()
            .flat_map(|path| file.declared(path))
            .cloned();
        for declaration in members.chain(lambdas).chain(locals) {
            assert!(tokens.bytes(declaration.name.clone()).is_some(), "{body}");
            declaration.declared_type(tokens);
            declaration.parameters(tokens);
            for argument in declaration
                .attributes(tokens)
                .into_iter()
                .flat_map(|each| each.arguments)
            {
                tokens.string_value(argument);
            }
        }
        tokens.calls(tokens.all(), "A");
        file.statement(None, (3, 3), (1, 2));
    }
    assert!(parsed > 2000, "{parsed}");
}
