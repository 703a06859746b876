// The compiler service: a process that keeps the SDK's compiler warm, and turns expressions into assemblies.
// It reads one request a line and writes one reply a line, and ends as soon as its input closes.

global using System;
global using System.Collections.Generic;
global using System.IO;
global using System.Linq;
global using Microsoft.CodeAnalysis;
global using Microsoft.CodeAnalysis.CSharp;
global using Microsoft.CodeAnalysis.CSharp.Syntax;
global using Microsoft.CodeAnalysis.Text;

using System.Collections.Concurrent;
using System.Runtime.Loader;
using System.Text.Json;
using System.Text.Json.Serialization;
using System.Threading;

static class Program
{
    /// The compiler recurses once for each level of an expression.
    const int StackSize = 64 << 20;

    /// The one argument is the folder of the compiler's assemblies.
    static void Main(string[] arguments)
    {
        AssemblyLoadContext.Default.Resolving += (context, name) =>
        {
            var path = Path.Combine(arguments[0], name.Name + ".dll");
            return File.Exists(path) ? context.LoadFromAssemblyPath(path) : null;
        };
        var requests = new BlockingCollection<string>();
        new Thread(() => Serve(requests), StackSize) { IsBackground = true }.Start();

        // This thread only reads, so it notices the end of the input even in the middle of a compilation.
        using var input = new StreamReader(Console.OpenStandardInput());
        while (input.ReadLine() is { } line)
            requests.Add(line);
    }

    static void Serve(BlockingCollection<string> requests)
    {
        var json = new JsonSerializerOptions(JsonSerializerDefaults.Web) { Converters = { new JsonStringEnumConverter() } };
        var libraries = new Libraries();
        using var output = new StreamWriter(Console.OpenStandardOutput());
        foreach (var line in requests.GetConsumingEnumerable())
        {
            Reply reply;
            try
            {
                reply = new Reply(Compiled: new Job(JsonSerializer.Deserialize<Request>(line, json), libraries).Run());
            }
            catch (Refusal refusal)
            {
                reply = new Reply(Refusal: refusal.Message);
            }
            catch (Exception failure)
            {
                reply = new Reply(Failure: $"{failure.GetType().Name}: {failure.Message}");
            }
            output.WriteLine(JsonSerializer.Serialize(reply, json));
            output.Flush();
        }
    }
}
