using Microsoft.CodeAnalysis.Operations;

/// The calls that learn who has called them. Their caller should be the frame, and is the generated method.
static class Caller
{
    /// Chooses the arguments for the parameters that have `CallerMemberName` or the like, and says whether any is new.
    public static bool SupplyArguments(Attempt attempt, Request request, Choices choices)
    {
        var isNew = false;
        foreach (var list in attempt.Expression.DescendantNodes().OfType<ArgumentListSyntax>())
        {
            var operation = attempt.Model.GetOperation(list.Parent);
            var arguments = (operation as IInvocationOperation)?.Arguments ?? (operation as IObjectCreationOperation)?.Arguments ?? [];
            var supplied = (from argument in arguments
                            where argument.ArgumentKind == ArgumentKind.DefaultValue
                            let value = ValueOf(argument.Parameter)
                            where value != null
                            select $"{Names.Identifier(argument.Parameter.Name)}: {value}").ToList();
            if (supplied.Count > 0)
            {
                var text = (list.Arguments.Count > 0 ? ", " : "") + string.Join(", ", supplied);
                isNew |= choices.AddedArguments.TryAdd(attempt.OriginalPosition(list.CloseParenToken.Span.End) - 1, text);
            }

            string ValueOf(IParameterSymbol parameter) => parameter.GetAttributes().Select(attribute => attribute.AttributeClass.Name switch
            {
                "CallerMemberNameAttribute" => Quote(attempt.Frame.MemberName),
                "CallerFilePathAttribute" => Quote(Line().File),
                "CallerLineNumberAttribute" => $"{Line().Number}",
                "CallerArgumentExpressionAttribute" => TextOf(arguments.FirstOrDefault(each => each.Parameter.Name.Equals(attribute.ConstructorArguments[0].Value))),
                _ => null,
            }).FirstOrDefault(value => value != null);
        }
        return isNew;

        Line Line()
        {
            choices.UsesLine = true;
            return request.Line ?? throw new Refusal("a method wants its caller's line, which is not known");
        }

        string TextOf(IArgumentOperation argument)
        {
            if (argument is not { ArgumentKind: ArgumentKind.Explicit })
                return null;
            var span = Syntax.WithoutParentheses((argument.Syntax as ArgumentSyntax)?.Expression ?? (ExpressionSyntax)argument.Syntax).Span;
            return Quote(attempt.Rewriter.Original[attempt.OriginalPosition(span.Start)..attempt.OriginalPosition(span.End)]);
        }

        static string Quote(string text) => SymbolDisplay.FormatLiteral(text, quote: true);
    }

    /// Refuses a call that would answer for the compiled assembly, and not for the frame's.
    public static void RefuseQuestions(Attempt attempt)
    {
        foreach (var call in attempt.Expression.DescendantNodesAndSelf().OfType<InvocationExpressionSyntax>())
        {
            var name = Syntax.InferredName(call.Expression);
            var asksAboutTheCaller = name switch
            {
                "GetExecutingAssembly" or "GetCallingAssembly" or "GetCurrentMethod" => true,
                // A name with no assembly is looked for in the caller's, and then in the core library.
                "GetType" when call.ArgumentList.Arguments is [var first, ..] =>
                    attempt.Model.GetConstantValue(first.Expression).Value is not string type || !(type.Contains(',') || type.StartsWith("System.")),
                _ => false,
            };
            if (asksAboutTheCaller && attempt.Model.GetSymbolInfo(call).Symbol is { IsStatic: true, ContainingAssembly.Name: "System.Private.CoreLib" })
                throw new Refusal($"`{name}` is not supported, since its answer depends on the code that calls it. Start from a `typeof` instead");
        }
    }
}
