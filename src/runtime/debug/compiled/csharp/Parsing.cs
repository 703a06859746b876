/// Parses the text that was typed.
static class Parsing
{
    /// The debugger's name for the current exception, and an identifier of the same length that stands in for it.
    public const string Exception = "$exception";
    public const string ExceptionStandIn = "ǂexception";

    public static ExpressionSyntax Parse(string text, CSharpParseOptions options)
    {
        text = WithStandIns(text.TrimEnd().TrimEnd(';'), options);
        var expression = SyntaxFactory.ParseExpression(text, options: options);
        if (expression.GetDiagnostics().FirstOrDefault(IsError) is { } error)
        {
            if (text.Trim() != "" && !SyntaxFactory.ParseStatement($"{{{text}\n;}}", options: options).GetDiagnostics().Any(IsError))
                throw Unsupported(text.TrimStart().StartsWith("await ") ? "`await`" : "a statement or a declaration");
            // An error about text that is left over is placed at the start.
            var position = error.Id == "CS1073" ? SyntaxFactory.ParseExpression(text, options: options, consumeFullText: false).FullSpan.End : error.Location.SourceSpan.Start;
            throw new Refusal($"column {position + 1}: {Describe(error)}");
        }
        if (expression.DescendantNodesAndSelf(node => node is not AnonymousFunctionExpressionSyntax).Any(IsAwait))
            throw Unsupported("`await`");
        if (expression is AssignmentExpressionSyntax { Left: DeclarationExpressionSyntax })
            throw Unsupported("a declaration");
        return Syntax.WithoutParentheses(expression) is var inner && inner != expression ? SyntaxFactory.ParseExpression(inner.ToString(), options: options) : expression;
    }

    public static bool IsError(Diagnostic diagnostic) => diagnostic.Severity == DiagnosticSeverity.Error;

    public static string Describe(Diagnostic error) => $"error {error.Id}: {error.GetMessage().TrimEnd('.')}";

    /// Outside an async method, `await (x)` parses as a call.
    static bool IsAwait(SyntaxNode node) => node is AwaitExpressionSyntax or InvocationExpressionSyntax { Expression: IdentifierNameSyntax { Identifier.Text: "await" } };

    static Refusal Unsupported(string what) => new($"{what} is C#, but is not supported here");

    /// Replaces `$exception` wherever it is a name, and not in a string or a comment.
    static string WithStandIns(string text, CSharpParseOptions options)
    {
        if (!text.Contains(Exception))
            return text;
        var characters = text.ToCharArray();
        foreach (var token in SyntaxFactory.ParseExpression(text.Replace(Exception, ExceptionStandIn), options: options).DescendantTokens())
            if (token.IsKind(SyntaxKind.IdentifierToken) && token.Text == ExceptionStandIn)
                characters[token.SpanStart] = ExceptionStandIn[0];
        return new string(characters);
    }
}
