/// What the place of a name in an expression says of it.
static class Syntax
{
    /// Whether a name is looked up in the scopes around it, as opposed to in something that it follows.
    public static bool StandsAlone(SimpleNameSyntax name) => name.Parent switch
    {
        MemberAccessExpressionSyntax access => access.Expression == name && !IsPropertyOfPattern(access),
        QualifiedNameSyntax qualified => qualified.Left == name,
        MemberBindingExpressionSyntax or AliasQualifiedNameSyntax or NameColonSyntax or NameEqualsSyntax or ExpressionColonSyntax => false,
        AssignmentExpressionSyntax { Parent: InitializerExpressionSyntax initializer } assignment =>
            assignment.Left != name || initializer.Kind() is not (SyntaxKind.ObjectInitializerExpression or SyntaxKind.WithInitializerExpression),
        _ => true,
    };

    static bool IsPropertyOfPattern(SyntaxNode node) =>
        node.Ancestors().FirstOrDefault(each => each is not MemberAccessExpressionSyntax) is ExpressionColonSyntax;

    /// Whether only a type or a namespace can stand where the name does. After `is`, a constant can too.
    public static bool MustBeType(SimpleNameSyntax name) => SyntaxFacts.IsInNamespaceOrTypeContext(name) && !FollowsIs(name);

    public static bool FollowsIs(SimpleNameSyntax name) => name.Parent is BinaryExpressionSyntax test && test.IsKind(SyntaxKind.IsExpression) && test.Right == name;

    public static bool IsInvoked(SimpleNameSyntax name) => name.Parent is InvocationExpressionSyntax call && call.Expression == name;

    /// Whether a name must stay a variable, and so cannot be cast.
    public static bool IsAssigned(SyntaxNode name) => name.Parent switch
    {
        AssignmentExpressionSyntax assignment => assignment.Left == name,
        ArgumentSyntax argument => !argument.RefKindKeyword.IsKind(SyntaxKind.None),
        var parent => parent?.Kind() is SyntaxKind.PreIncrementExpression or SyntaxKind.PreDecrementExpression
            or SyntaxKind.PostIncrementExpression or SyntaxKind.PostDecrementExpression,
    };

    /// Whether a node is in a lambda or a query, where a `ref` variable cannot be used.
    public static bool IsInLambda(SyntaxNode node) => node.Ancestors().Any(each => each is AnonymousFunctionExpressionSyntax or QueryExpressionSyntax);

    /// The `nameof(...)` whose whole argument a name is.
    public static SyntaxNode NameOfAround(SimpleNameSyntax name) =>
        name.Parent is ArgumentSyntax { Parent.Parent: InvocationExpressionSyntax { Expression: IdentifierNameSyntax { Identifier.Text: "nameof" } } call } ? call : null;

    /// The names that an expression declares, each with the part of it in which the name is in scope.
    public static ILookup<string, TextSpan> Declarations(ExpressionSyntax expression) =>
        (from node in expression.DescendantNodesAndSelf()
         let declared = Declared(node, expression)
         where declared.Name != null
         select declared).ToLookup(each => each.Name, each => each.Scope);

    static (string Name, TextSpan Scope) Declared(SyntaxNode node, SyntaxNode root) => node switch
    {
        ParameterSyntax each => (each.Identifier.ValueText, ScopeAround(node, root)),
        SingleVariableDesignationSyntax each => (each.Identifier.ValueText, ScopeAround(node, root)),
        VariableDeclaratorSyntax each => (each.Identifier.ValueText, ScopeAround(node, root)),
        LocalFunctionStatementSyntax each => (each.Identifier.ValueText, ScopeAround(node, root)),
        CatchDeclarationSyntax each => (each.Identifier.ValueText, node.Parent.Span),
        ForEachStatementSyntax each => (each.Identifier.ValueText, each.Statement.Span),
        FromClauseSyntax each => (each.Identifier.ValueText, RestOfQuery(each.Span.End, node)),
        LetClauseSyntax each => (each.Identifier.ValueText, RestOfQuery(each.Span.End, node)),
        JoinClauseSyntax each => (each.Identifier.ValueText, RestOfQuery(each.EqualsKeyword.Span.End, node)),
        JoinIntoClauseSyntax each => (each.Identifier.ValueText, RestOfQuery(each.Span.End, node)),
        QueryContinuationSyntax each => (each.Identifier.ValueText, TextSpan.FromBounds(each.Body.SpanStart, each.Body.SelectOrGroup.Span.End)),
        _ => default,
    };

    static TextSpan ScopeAround(SyntaxNode node, SyntaxNode root) =>
        (node.Ancestors().FirstOrDefault(each => each is AnonymousFunctionExpressionSyntax or LocalFunctionStatementSyntax or BlockSyntax
            or ForStatementSyntax or SwitchExpressionArmSyntax or QueryClauseSyntax or SelectOrGroupClauseSyntax) ?? root).Span;

    static TextSpan RestOfQuery(int start, SyntaxNode clause)
    {
        var body = clause.Parent is QueryExpressionSyntax query ? query.Body : clause.FirstAncestorOrSelf<QueryBodySyntax>();
        return TextSpan.FromBounds(start, body.SelectOrGroup.Span.End);
    }

    /// The name that a member of an anonymous object or of a tuple takes from its expression.
    public static string InferredName(ExpressionSyntax expression) => expression switch
    {
        IdentifierNameSyntax name => name.Identifier.ValueText,
        MemberAccessExpressionSyntax access => InferredName(access.Name),
        MemberBindingExpressionSyntax binding => InferredName(binding.Name),
        ConditionalAccessExpressionSyntax conditional => InferredName(conditional.WhenNotNull),
        _ => null,
    };

    /// Whether an element of a tuple would get its expression's name, and may be given that name in so many words.
    public static bool InfersName(ArgumentSyntax element)
    {
        if (element is not { NameColon: null, Parent: TupleExpressionSyntax tuple })
            return false;
        var outermost = tuple.AncestorsAndSelf().TakeWhile(each => each is TupleExpressionSyntax or ArgumentSyntax).Last(each => each is TupleExpressionSyntax);
        var isDeconstructed = outermost.Parent is AssignmentExpressionSyntax assignment && assignment.Left == outermost;
        var name = InferredName(element.Expression);
        var namesakes = tuple.Arguments.Count(each => (each.NameColon?.Name.Identifier.ValueText ?? InferredName(each.Expression)) == name);
        return !isDeconstructed && namesakes == 1 && !SyntaxFacts.IsReservedTupleElementName(name);
    }

    public static ExpressionSyntax WithoutParentheses(ExpressionSyntax expression) =>
        expression is ParenthesizedExpressionSyntax parenthesized ? WithoutParentheses(parenthesized.Expression) : expression;
}
