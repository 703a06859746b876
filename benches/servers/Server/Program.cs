using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;
using Office.Server;
using Office.Storage;

if (args is ["--version"])
{
    Console.WriteLine("1.0.0");
    return;
}

var builder = Host.CreateApplicationBuilder(args);
builder.Logging.AddConsole(options => options.LogToStandardErrorThreshold = LogLevel.Trace);
builder.Services.AddStorage(builder.Configuration);
builder.Services.AddAreas();
builder.Services
    .AddMcpServer(options => options.ServerInstructions = "Search for an entry before you change it.")
    .WithStdioServerTransport()
    .WithToolsFromAssembly();
await builder.Build().RunAsync();
