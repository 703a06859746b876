/// What earlier attempts at one expression have shown, and the next is to do otherwise.
class Choices
{
    public LanguageVersion Language;
    public Shape Shape = Shape.Value;
    /// The variables that are cast to their run-time types, by the positions at which they are.
    public readonly Dictionary<int, string> Casts = [];
    /// The positions of the names that could mean an instance method or a static one, and mean the static one.
    public readonly HashSet<int> StaticCalls = [];
    /// The arguments that tell a method of its caller, by the positions of the parentheses before which they go.
    public readonly Dictionary<int, string> AddedArguments = [];
    /// Whether one of those arguments is the frame's file or line.
    public bool UsesLine;
    /// The `using` directives that the frame lacks and the expression needs.
    public readonly SortedSet<string> AddedImports = [];
    /// The frame's `using` directives that name something which the running program does not have.
    public readonly HashSet<string> DroppedImports = [];
}
