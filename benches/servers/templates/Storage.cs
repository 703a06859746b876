using System.Text.Json.Serialization;
using Microsoft.Extensions.Logging;

namespace Office.Storage;

public sealed class ThingRow
{
    [JsonPropertyName("id")] public string Id { get; set; } = "";
    [JsonPropertyName("title")] public string Title { get; set; } = "";
    [JsonPropertyName("owner")] public string? Owner { get; set; }
    [JsonPropertyName("state")] public string State { get; set; } = "Draft";
    [JsonPropertyName("amount")] public decimal Amount { get; set; }
    [JsonPropertyName("updated_at")] public DateTimeOffset UpdatedAt { get; set; }
    [JsonPropertyName("labels")] public List<string> Labels { get; set; } = [];
}

public interface IThingStore
{
    Task<Page<ThingRow>> SearchAsync(string query, string? cursor, CancellationToken cancellation);
    Task<ThingRow?> FindAsync(string id, CancellationToken cancellation);
    Task<ThingRow> SaveAsync(ThingRow row, CancellationToken cancellation);
    Task DeleteAsync(string id, CancellationToken cancellation);
}

public sealed class ThingStore(IApi api, Cache cache, ILogger<ThingStore> log) : IThingStore
{
    public async Task<Page<ThingRow>> SearchAsync(string query, string? cursor, CancellationToken cancellation)
    {
        string path = $"things?q={Uri.EscapeDataString(query)}" + (cursor is null ? "" : $"&cursor={cursor}");
        log.LogDebug("Searching {Path}", path);
        return await api.GetAsync<Page<ThingRow>>(path, cancellation) ?? new([], null);
    }

    public Task<ThingRow?> FindAsync(string id, CancellationToken cancellation) =>
        cache.GetOrAddAsync(PathOf(id), () => api.GetAsync<ThingRow>(PathOf(id), cancellation));

    public async Task<ThingRow> SaveAsync(ThingRow row, CancellationToken cancellation)
    {
        cache.Forget(PathOf(row.Id));
        return await api.PutAsync(PathOf(row.Id), row, cancellation) ?? row;
    }

    public async Task DeleteAsync(string id, CancellationToken cancellation)
    {
        cache.Forget(PathOf(id));
        await api.DeleteAsync(PathOf(id), cancellation);
    }

    static string PathOf(string id) => $"things/{Uri.EscapeDataString(id)}";
}
