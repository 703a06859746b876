using System.ComponentModel;
using System.Text;
using Microsoft.Extensions.Logging;
using Office.Storage;

namespace Office.Domain;

public enum ThingState { Draft, Open, Closed }

public sealed record Thing(
    [property: Description("The entry's id.")] string Id,
    [property: Description("One line that says what it is.")] string Title,
    [property: Description("Who looks after it.")] string? Owner,
    ThingState State,
    decimal Amount,
    IReadOnlyList<string> Labels);

public interface IThingService
{
    Task<IReadOnlyList<Thing>> SearchAsync(string query, int limit, CancellationToken cancellation);
    Task<Thing?> FindAsync(string id, CancellationToken cancellation);
    Task<Thing> SaveAsync(Thing entry, CancellationToken cancellation);
    Task DeleteAsync(string id, CancellationToken cancellation);
    Task<string> ExportAsync(string query, string name, CancellationToken cancellation);
}

public sealed class ThingService(IThingStore store, Cache cache, ILogger<ThingService> log) : IThingService
{
    public async Task<IReadOnlyList<Thing>> SearchAsync(string query, int limit, CancellationToken cancellation)
    {
        var found = new List<Thing>();
        string? cursor = null;
        do
        {
            var page = await store.SearchAsync(query, cursor, cancellation);
            found.AddRange(page.Items.Where(row => row.Title.Length > 0).Select(ThingRules.FromRow));
            cursor = page.Next;
        }
        while (cursor is not null && found.Count < limit);
        return found.OrderBy(entry => entry.Title).Take(limit).ToList();
    }

    public async Task<Thing?> FindAsync(string id, CancellationToken cancellation) =>
        await store.FindAsync(id, cancellation) is { } row ? ThingRules.FromRow(row) : null;

    public async Task<Thing> SaveAsync(Thing entry, CancellationToken cancellation)
    {
        ThingRules.Validate(entry);
        var earlier = await FindAsync(entry.Id, cancellation);
        if (earlier is { State: ThingState.Closed }) entry = entry with { State = ThingState.Closed };
        log.LogInformation("Saving {Id}", entry.Id);
        return ThingRules.FromRow(await store.SaveAsync(ThingRules.ToRow(entry), cancellation));
    }

    public async Task DeleteAsync(string id, CancellationToken cancellation)
    {
        if (await FindAsync(id, cancellation) is null) return;
        await store.DeleteAsync(id, cancellation);
    }

    public async Task<string> ExportAsync(string query, string name, CancellationToken cancellation) =>
        await cache.SaveAsync(name, ThingRules.Table(await SearchAsync(query, 1000, cancellation)), cancellation);
}

public static class ThingRules
{
    public static void Validate(Thing entry)
    {
        if (string.IsNullOrWhiteSpace(entry.Title)) throw new ArgumentException("An entry needs a title.");
        if (entry.Labels.Any(label => label.Contains(','))) throw new ArgumentException("A label may have no comma.");
    }

    public static Thing FromRow(ThingRow row) =>
        new(row.Id, row.Title, row.Owner, Enum.Parse<ThingState>(row.State), row.Amount, row.Labels);

    public static ThingRow ToRow(Thing entry) => new()
    {
        Id = entry.Id,
        Title = entry.Title.Trim(),
        Owner = entry.Owner,
        State = entry.State.ToString(),
        Amount = entry.Amount,
        UpdatedAt = DateTimeOffset.UtcNow,
        Labels = [.. entry.Labels.Distinct()],
    };

    public static string Table(IEnumerable<Thing> entries)
    {
        var text = new StringBuilder("| Title | Owner | Amount |\n| --- | --- | ---: |\n");
        foreach (var entry in entries) text.AppendLine($"| {entry.Title} | {entry.Owner ?? "nobody"} | {entry.Amount:N2} |");
        return text.ToString();
    }
}
