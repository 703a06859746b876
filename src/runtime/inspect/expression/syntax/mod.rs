//! The expression language's syntax. It depends on nothing else, so that it can be fuzzed alone.

mod error;
mod lexer;
mod operators;
mod parser;
mod tree;
mod unsupported;

pub use error::SyntaxError;
pub use operators::{
    ArithmeticOp, AssignOp, BinaryOp, BitwiseOp, Comparison, ShiftOp, ShortCircuitOp, UnaryOp,
};
pub use parser::{parse, parse_template};
pub use tree::{
    Expr, Hole, IntegerLiteral, Literal, NO_QUOTES, Name, Pattern, Piece, TypeSyntax,
    type_of_keyword,
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_has_its_column_and_cause() {
        for (text, message) in [
            ("a + ", "column 5: an expression is missing"),
            ("f(1, 2", "column 7: `)` is missing"),
            ("é # 1", "column 3: `#` is not part of C# expressions"),
            ("\"open", "column 1: the string is not closed"),
            ("$\"a{1 +}\"", "column 8: an expression is missing"),
            ("1 2", "column 3: an operator is missing"),
            (
                "99999999999999999999",
                "column 1: the number is malformed or too large",
            ),
        ] {
            assert_eq!(parse(text).unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn valid_csharp_is_not_called_a_typing_error() {
        for (text, construct) in [
            ("await task", "`await`"),
            ("var q = 5", "a declaration"),
            ("int[] q = a", "a declaration"),
            ("pair == (7, b)", "a tuple"),
            ("(Id: 1, 2)", "a named argument or tuple element"),
            ("f(count: 1)", "a named argument"),
            ("a is { B: 1 }", "a pattern"),
            ("a is [5, .., 1]", "a pattern"),
            ("a is Dog { Legs: 4 }", "a pattern"),
            ("a is Dog dog", "a pattern"),
            ("a is (1, 2)", "a pattern"),
            ("s[..5]", "a range"),
            ("s[1..3]", "a range"),
            (r#""""raw""""#, "a raw string"),
            (r#""a"u8"#, "a UTF-8 string"),
            ("d.TryGetValue(k, out var v)", "an `out` argument"),
            ("new List<int> { 1, 2 }", "an initializer"),
            ("new Temp() { C = 5 }", "an initializer"),
            ("new { A = 1 }", "an anonymous type"),
            ("f(new(1))", "`new` with no type"),
            ("new int[2, 3]", "an array of this shape"),
            ("f([1, 2])", "a collection expression"),
            ("a switch { _ => 1 }", "a `switch`"),
            ("a with { B = 1 }", "a `with` expression"),
            ("from x in xs select x", "a query"),
            ("f(x => { return 1; })", "a statement"),
            (
                "f((int x) => x)",
                "a declaration of a variable or a parameter",
            ),
            ("typeof(List<>)", "an unbound generic type"),
            ("sizeof(long)", "`sizeof`"),
            ("a == default", "`default` with no type"),
            ("i++", "`++` or `--`"),
            ("a; b", "a list of statements"),
            ("global::A.B", "`::`"),
        ] {
            let cause = parse(text).unwrap_err().cause;
            assert!(
                cause.starts_with(construct) && cause.contains("is valid C#"),
                "{text}: {cause}"
            );
        }
        assert!(parse("@in + @out").is_ok());
    }

    /// The tree of an expression of names and operators, with each operation in parentheses.
    fn grouped(expression: &Expr) -> String {
        let group =
            |left, symbol, right| format!("({} {symbol} {})", grouped(left), grouped(right));
        match expression {
            Expr::Name(name) => name.text.clone(),
            Expr::Unary(operator, operand) => format!("{}{}", operator.symbol(), grouped(operand)),
            Expr::Binary(operator, left, right) => group(left, operator.symbol(), right),
            Expr::ShortCircuit(operator, left, right) => group(left, operator.symbol(), right),
            Expr::Assign(_, left, right) => group(left, "<-", right),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn operators_have_the_precedence_and_grouping_of_csharp() {
        for (text, tree) in [
            ("a - b - c * -d", "((a - b) - (c * -d))"),
            ("a | b ^ c & d == e", "(a | (b ^ (c & (d == e))))"),
            ("a >= b >> c >>> d + e", "(a >= ((b >> c) >>> (d + e)))"),
            ("a ?? b ?? c || d && !e", "(a ?? (b ?? (c || (d && !e))))"),
            ("a = b <<= c != d", "(a <- (b <- (c != d)))"),
        ] {
            assert_eq!(grouped(&parse(text).unwrap()), tree);
        }
    }

    #[test]
    fn an_assignment_knows_its_operator() {
        for (text, expected) in [
            ("a = b", AssignOp::Plain),
            ("a ??= b", AssignOp::Coalesce),
            ("a %= b", AssignOp::Compound(ArithmeticOp::Remainder.into())),
            ("a <<= b", AssignOp::Compound(ShiftOp::Left.into())),
        ] {
            assert!(matches!(parse(text), Ok(Expr::Assign(operator, ..)) if operator == expected));
        }
    }

    #[test]
    fn length_and_nesting_have_limits() {
        for text in [
            "(".repeat(2000),
            "-".repeat(2000),
            "a.b".repeat(1000),
            "1+".repeat(2000),
            "a<".repeat(2000) + "b",
            "$\"{".repeat(1000),
        ] {
            assert!(parse(&text).is_err());
        }
        assert!(parse(&"1".repeat(5000)).unwrap_err().cause.contains("4096"));
    }

    #[test]
    fn any_text_gives_a_tree_or_an_error() {
        let pieces: Vec<_> = r#"a int ( ) [ ] { } < > , . ?. ? : ?? => = == + - ! 1 0x 1.5e 'c' '\u12 " $" @" \ new is not as typeof é 😀"#.split(' ').collect();
        let mut random = fastrand::Rng::with_seed(7);
        let texts = (0..30_000).map(|_| {
            (0..random.usize(1..10))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect::<Vec<_>>()
                .join(if random.bool() { " " } else { "" })
        });
        let mut parsed = 0;
        for text in texts {
            drop(parse_template(&text));
            match parse(&text) {
                Ok(_) => parsed += 1,
                Err(error) => assert!(error.column <= text.chars().count() + 1, "{text}: {error}"),
            }
        }
        assert!(parsed > 300, "only {parsed} parsed");
    }
}
