// The requests and replies. `protocol.rs` has the other side of them, and describes each field.

record Request(string AssemblyName, string Text, Scope Scope, Dictionary<string, string> RuntimeTypes, Line Line, string[] Libraries);

record Line(string File, int Number);

record Scope(
    string TypeName,
    int MethodToken,
    string LanguageVersion,
    bool ChecksOverflow,
    string[][] Imports,
    Constant[] Constants,
    Variable[] Variables,
    Parameter[] Parameters);

record Constant(string Name, string Declaration);

record Variable(string Name, string Path, string Type, int Parameter, string Problem);

record Parameter(string Name, string Type, Passing Passing, bool CanBeCopied, int ClosureToken);

enum Passing { Address, AddressOfReference, Reference, Value }

record Reply(Compiled Compiled = null, string Refusal = null, string Failure = null);

record Compiled(string Image, int MethodToken, int[] Parameters, Shape Shape, string TypeName, string[] RuntimeTypesUsed, bool UsesLine);

enum Shape { Value, Void, Sequence, Text, Span, Pointer }

/// Why an expression cannot be compiled, in words for whoever wrote it.
class Refusal(string message) : Exception(message);
