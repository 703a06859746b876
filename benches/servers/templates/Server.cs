using System.ComponentModel;
using Microsoft.Extensions.DependencyInjection;
using ModelContextProtocol;
using ModelContextProtocol.Server;
using Office.Domain;
using Office.Storage;

namespace Office.Server;

public static class AreaServices
{
    public static IServiceCollection AddArea(this IServiceCollection services) => services
        .AddSingleton<IAreaOrderStore, AreaOrderStore>().AddSingleton<IAreaOrderService, AreaOrderService>()
        .AddSingleton<IAreaTicketStore, AreaTicketStore>().AddSingleton<IAreaTicketService, AreaTicketService>()
        .AddSingleton<IAreaPlanStore, AreaPlanStore>().AddSingleton<IAreaPlanService, AreaPlanService>()
        .AddSingleton<IAreaNoteStore, AreaNoteStore>().AddSingleton<IAreaNoteService, AreaNoteService>()
        .AddSingleton<IAreaReportStore, AreaReportStore>().AddScoped<IAreaReportService, AreaReportService>();
}

[McpServerToolType]
public sealed class AreaTools(IAreaOrderService orders, IAreaTicketService tickets, IAreaPlanService plans, IAreaNoteService notes)
{
    [McpServerTool(ReadOnly = true), Description("Finds the orders that match a query, sorted by their titles.")]
    public async Task<string> SearchAreaOrders(
        [Description("Words that the title must have.")] string query,
        [Description("Only orders in this state.")] AreaOrderState? state = null,
        [Description("The most orders to give.")] int limit = 20,
        CancellationToken cancellation = default)
    {
        try
        {
            var found = await orders.SearchAsync(query, limit, cancellation);
            return new { found.Count, Orders = found.Where(order => state is null || order.State == state) }.ToJson();
        }
        catch (ApiException error)
        {
            return error.ToError("search for orders");
        }
    }

    [McpServerTool(ReadOnly = true, UseStructuredContent = true), Description("Gives one ticket, with its owner and its labels.")]
    public async Task<AreaTicket> GetAreaTicket([Description("The ticket's id.")] string id, CancellationToken cancellation) =>
        await tickets.FindAsync(id, cancellation) ?? throw new McpException($"There is no ticket {id}.");

    [McpServerTool(Idempotent = true), Description("Creates a plan, or replaces the plan that has the same id.")]
    public async Task<string> SaveAreaPlan([Description("The whole plan.")] AreaPlan plan, CancellationToken cancellation)
    {
        try
        {
            return (await plans.SaveAsync(plan, cancellation)).ToJson();
        }
        catch (Exception error) when (error is ApiException or ArgumentException)
        {
            return error.ToError("save the plan");
        }
    }

    [McpServerTool(Destructive = true), Description("Deletes notes for good.")]
    public async Task<string> DeleteAreaNotes(
        [Description("The ids of the notes.")] string[] ids,
        [Description("Whether to only say what would be deleted.")] bool dryRun = false,
        CancellationToken cancellation = default)
    {
        foreach (string id in dryRun ? [] : ids) await notes.DeleteAsync(id, cancellation);
        return $"{ids.Length} notes";
    }

    [McpServerTool, Description("Writes the reports that match a query to a Markdown file, and gives the file's path.")]
    public static Task<string> ExportAreaReports(
        IAreaReportService reports,
        [Description("Words that the title must have.")] string query,
        [Description("The file's name.")] string name = "reports.md",
        CancellationToken cancellation = default) => reports.ExportAsync(query, name, cancellation);
}
