/// The method in which an expression is evaluated, and what is in scope there besides its variables.
class Frame
{
    readonly View view;
    /// The name of the method that the programmer wrote, with each dot as a state machine's name has it.
    readonly string writtenMethod;

    public readonly IMethodSymbol Method;
    /// The type in whose source the method was written, and then those around it.
    public readonly INamedTypeSymbol[] EnclosingTypes;
    /// Those of the method's types, outermost first, and then its own. The runtime lists a frame's in this order too.
    public readonly ITypeParameterSymbol[] TypeParameters;
    public readonly string Constraints;

    public Frame(View view, Scope scope)
    {
        this.view = view;
        var type = view.Home.GetTypeByMetadataName(scope.TypeName);
        Method = type?.GetMembers().OfType<IMethodSymbol>().FirstOrDefault(each => each.MetadataToken == scope.MethodToken)
            ?? throw new NotSupportedException("the frame's method is not one that C# can see");

        var nesting = new List<INamedTypeSymbol>();
        for (; type != null; type = type.ContainingType)
            nesting.Add(type);
        EnclosingTypes = [.. nesting.SkipWhile(each => each.ContainingType != null && IsClosureOrMachine(each))];
        nesting.Reverse();
        TypeParameters = [.. nesting.SelectMany(each => each.TypeParameters), .. Method.TypeParameters];
        if (TypeParameters.DistinctBy(each => each.Name).Count() != TypeParameters.Length)
            throw new NotSupportedException("two of the frame's type parameters have one name");
        Constraints = string.Concat(nesting.Append<ISymbol>(Method).SelectMany(Names.Constraints).Select(each => each.Clause));

        var isMachine = Method.Name == "MoveNext" && IsClosureOrMachine(Method.ContainingType);
        writtenMethod = WrittenMethodOf(isMachine ? Method.ContainingType : Method);
    }

    public INamedTypeSymbol WrittenType => EnclosingTypes[0];

    /// The name of the member in which the code was written, as `CallerMemberName` gives it.
    public string MemberName => writtenMethod.Split('_', 2) switch
    {
        ["get" or "set" or "add" or "remove", var member] => member,
        ["-ctor" or "-cctor"] => writtenMethod.Replace('-', '.'),
        _ => writtenMethod.Split('-')[^1],
    };

    public bool IsAccessible(ISymbol symbol) => view.Compilation.IsSymbolAccessibleWithin(symbol, view.Compilation.Assembly);

    /// The members of this name that a type declares or inherits, the nearest first.
    public static IEnumerable<ISymbol> Members(ITypeSymbol type, string name)
    {
        var owners = new List<ITypeSymbol>();
        for (var owner = type; owner != null; owner = owner.BaseType)
            owners.Add(owner);
        if (type.TypeKind == TypeKind.Interface)
            owners.AddRange(type.AllInterfaces);
        return owners.SelectMany(owner => owner.GetMembers(name));
    }

    /// The field that holds a parameter of the primary constructor, or that `field` means in an accessor.
    public IFieldSymbol HiddenField(string name)
    {
        var isAccessor = writtenMethod.StartsWith("get_") || writtenMethod.StartsWith("set_");
        var real = name == "field" && isAccessor ? $"<{writtenMethod["get_".Length..]}>k__BackingField" : $"<{name}>P";
        return WrittenType.GetMembers(Names.Speakable(real)).OfType<IFieldSymbol>().FirstOrDefault();
    }

    /// The local functions of this name in any method that has the name of the frame's.
    public List<IMethodSymbol> LocalFunctions(string name)
    {
        var owners = WrittenType.GetTypeMembers().Where(IsClosureOrMachine).Append(WrittenType);
        var methods = owners.SelectMany(owner => owner.GetMembers()).OfType<IMethodSymbol>();
        return [.. methods.Where(each => RealName(each).Contains($">g__{name}|") && WrittenMethodOf(each) == writtenMethod)];
    }

    /// The program's anonymous type that has these properties in this order.
    public INamedTypeSymbol AnonymousType(IEnumerable<string> properties) =>
        view.Home.GlobalNamespace.GetTypeMembers().FirstOrDefault(type =>
            RealName(type).StartsWith("<>f__AnonymousType") && type.InstanceConstructors[0].Parameters.Select(each => each.Name).SequenceEqual(properties));

    public bool IsClosureOrMachine(ITypeSymbol type) => RealName(type).StartsWith('<') && type.ContainingType != null;

    string WrittenMethodOf(ISymbol symbol) => Names.WrittenMethod(RealName(symbol)).Replace('.', '-');

    string RealName(ISymbol symbol) => view.Libraries[0].RealNames.GetValueOrDefault(symbol.MetadataName, symbol.MetadataName);
}
