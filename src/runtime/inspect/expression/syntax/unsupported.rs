//! Recognizes C# that the parser does not take, so that it is not called a typing error.

use super::lexer::{Lexeme, Token};

/// The keywords that are never a part of an expression that the parser takes, with what each belongs to.
const KEYWORDS: [(&str, &str); 20] = [
    ("sizeof", "`sizeof`"),
    ("checked", "`checked`"),
    ("unchecked", "`unchecked`"),
    ("stackalloc", "`stackalloc`"),
    ("switch", "a `switch`"),
    ("throw", "`throw`"),
    ("delegate", "an anonymous method"),
    ("static", "a static lambda"),
    ("out", "an `out` argument"),
    ("ref", "`ref`"),
    ("in", "a query or an `in` argument"),
    ("if", "a statement"),
    ("for", "a statement"),
    ("foreach", "a statement"),
    ("while", "a statement"),
    ("do", "a statement"),
    ("return", "a statement"),
    ("try", "a statement"),
    ("using", "a statement"),
    ("lock", "a statement"),
];

/// The first keyword that the parser does not take, with its position and the construct that it belongs to.
pub fn keyword_in(tokens: &[Lexeme]) -> Option<(usize, &'static str)> {
    for (index, lexeme) in tokens.iter().enumerate() {
        let Token::Word(word) = &lexeme.token else {
            continue;
        };
        let is_operand = |next: &Lexeme| matches!(next.token, Token::Word(_) | Token::Symbol("("));
        if word == "await" && tokens.get(index + 1).is_some_and(is_operand) {
            return Some((lexeme.position, "`await`"));
        }
        let keyword = KEYWORDS.iter().find(|(keyword, _)| keyword == word);
        if let Some((_, construct)) = keyword.filter(|_| !lexeme.is_escaped) {
            return Some((lexeme.position, construct));
        }
    }
    None
}

/// The construct that the token at this position belongs to, if the parser has stopped there at valid C#.
pub fn construct_at(tokens: &[Lexeme], position: usize) -> Option<&'static str> {
    let index = tokens.iter().position(|each| each.position == position)?;
    let text = |index: Option<usize>| match &tokens.get(index?)?.token {
        Token::Symbol(symbol) => Some(*symbol),
        Token::Word(word) => Some(word.as_str()),
        Token::Literal(_) | Token::Interpolated(_) | Token::End => None,
    };
    let is_word = |index: Option<usize>| {
        matches!(
            index.map(|index| &tokens[index].token),
            Some(Token::Word(_))
        )
    };
    let follows = |word| (0..index).any(|earlier| text(Some(earlier)) == Some(word));
    let before = index.checked_sub(1);
    let ends_type = is_word(before) || matches!(text(before), Some(">" | "]" | "?"));
    let next = text(Some(index + 1));

    Some(match (text(before), text(Some(index))) {
        (_, Some("..")) => "a range",
        (_, Some("++" | "--")) => "`++` or `--`",
        (_, Some(";")) => "a list of statements",
        (_, Some("with")) if next == Some("{") => "a `with` expression",
        (Some("default"), _) => "`default` with no type",
        (Some("/"), Some("/" | "*")) => "a comment",
        (Some(">"), Some("=")) => "`>>=`",
        (Some("-"), Some(">")) | (None | Some("(" | ","), Some("*" | "&")) => "a pointer operation",
        (_, Some(":")) if next == Some(":") => "`::`",
        (_, Some(":"))
            if is_word(before) && matches!(text(index.checked_sub(2)), Some("(" | "," | "[")) =>
        {
            "a named argument or tuple element"
        }
        (Some("=>"), Some("{")) => "a lambda with a block",
        (Some("new"), Some("{")) => "an anonymous type",
        (Some("new"), Some("(")) => "`new` with no type",
        (_, Some("{" | "[" | "(" | ",")) if follows("is") => "a pattern of this kind",
        (_, Some("{")) if follows("new") => "an initializer",
        (_, Some("," | "]")) if follows("new") && follows("[") => "an array of this shape",
        (_, Some("[")) => "a collection expression",
        (Some("<"), Some("," | ">")) => "an unbound generic type",
        (_, Some(",")) if follows("(") => "a tuple",
        (Some("async"), _) => "an async lambda",
        (None, _) => return None,
        _ if is_word(Some(index)) && ends_type && follows("is") => {
            "a pattern that declares a variable"
        }
        _ if is_word(Some(index)) && ends_type && next == Some("=") => "a declaration",
        _ if is_word(Some(index)) && ends_type && matches!(next, Some(")" | ",")) => {
            "a declaration of a variable or a parameter"
        }
        _ => return None,
    })
}
