/// One compilation of an expression, with the choices that had been made by then.
class Attempt
{
    public readonly View View;
    public readonly Frame Frame;
    public readonly Rewriter Rewriter;
    public readonly CSharpCompilation Compilation;
    public readonly SemanticModel Model;
    public readonly SyntaxNode Root;
    /// The rewritten expression, in the generated source.
    public readonly ExpressionSyntax Expression;

    readonly int start;

    public Attempt(ExpressionSyntax typed, Request request, Access access, Choices choices)
    {
        View = access.View();
        Frame = new Frame(View, request.Scope);
        Rewriter = new Rewriter(typed, request, Frame, choices);
        var source = new Source(request.Scope, Frame, Rewriter, choices, access.OpenedAssemblies);
        var tree = CSharpSyntaxTree.ParseText(source.ToString(), new CSharpParseOptions(choices.Language));
        Compilation = View.Compilation.AddSyntaxTrees(tree);
        if (request.Scope.ChecksOverflow)
            Compilation = Compilation.WithOptions(Compilation.Options.WithOverflowChecks(true));
        Model = Compilation.GetSemanticModel(tree);
        Root = tree.GetRoot();
        start = source.Expression.Start;
        Expression = Root.DescendantNodes(source.Expression).OfType<ExpressionSyntax>().First(each => source.Expression.Contains(each.Span));
    }

    public TextSpan SpanOf(Site site) => new(start + site.Span.Start, site.Span.Length);

    /// The position in the typed text of a position between two tokens of the generated source.
    public int OriginalPosition(int position) => Rewriter.OriginalPosition(position - start);

    public SyntaxNode NodeAt(TextSpan span) => Root.FindNode(span, getInnermostNodeForTie: true);
}
