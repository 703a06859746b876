using System.Collections.Concurrent;
using System.Net;
using System.Net.Http.Json;
using System.Text.Json;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Logging;
using Microsoft.Extensions.Options;

namespace Office.Storage;

public sealed class StorageOptions
{
    public string Address { get; set; } = "http://localhost:5080/";
    public string CacheFolder { get; set; } = "cache";
    public int Attempts { get; set; } = 3;
}

public static class StorageServices
{
    public static IServiceCollection AddStorage(this IServiceCollection services, IConfiguration configuration)
    {
        services.Configure<StorageOptions>(configuration.GetSection("Storage"));
        services.AddSingleton(_ => new HttpClient { Timeout = TimeSpan.FromSeconds(30) });
        services.AddSingleton<IApi, Api>();
        services.AddSingleton<Cache>();
        return services;
    }
}

public sealed class ApiException(HttpStatusCode status, string message) : Exception(message)
{
    public HttpStatusCode Status { get; } = status;
}

public sealed record Page<T>(IReadOnlyList<T> Items, string? Next);

public interface IApi
{
    Task<T?> GetAsync<T>(string path, CancellationToken cancellation);
    Task<T?> PutAsync<T>(string path, T body, CancellationToken cancellation);
    Task DeleteAsync(string path, CancellationToken cancellation);
}

public sealed class Api(HttpClient http, IOptions<StorageOptions> options, ILogger<Api> log) : IApi
{
    public async Task<T?> GetAsync<T>(string path, CancellationToken cancellation)
    {
        using var response = await RetryAsync(() => http.GetAsync(Address(path), cancellation), cancellation);
        return await response.Content.ReadFromJsonAsync<T>(Json.Options, cancellation);
    }

    public async Task<T?> PutAsync<T>(string path, T body, CancellationToken cancellation)
    {
        using var response = await RetryAsync(() => http.PutAsJsonAsync(Address(path), body, cancellation), cancellation);
        return await response.Content.ReadFromJsonAsync<T>(Json.Options, cancellation);
    }

    public async Task DeleteAsync(string path, CancellationToken cancellation)
    {
        using var response = await RetryAsync(() => http.DeleteAsync(Address(path), cancellation), cancellation);
    }

    Uri Address(string path) => new(new Uri(options.Value.Address), path);

    async Task<HttpResponseMessage> RetryAsync(Func<Task<HttpResponseMessage>> send, CancellationToken cancellation)
    {
        for (int attempt = 1; ; attempt++)
        {
            try
            {
                var response = await send();
                if (response.IsSuccessStatusCode) return response;
                throw new ApiException(response.StatusCode, await response.Content.ReadAsStringAsync(cancellation));
            }
            catch (HttpRequestException error) when (attempt < options.Value.Attempts)
            {
                log.LogWarning(error, "Attempt {Attempt} failed", attempt);
                await Task.Delay(100 * attempt, cancellation);
            }
        }
    }
}

public sealed class Cache(IOptions<StorageOptions> options)
{
    readonly ConcurrentDictionary<string, object> entries = new();

    public async Task<T?> GetOrAddAsync<T>(string key, Func<Task<T?>> load) where T : class
    {
        if (entries.TryGetValue(key, out var known)) return (T)known;
        var loaded = await load();
        if (loaded is not null) entries[key] = loaded;
        return loaded;
    }

    public void Forget(string key) => entries.TryRemove(key, out _);

    public async Task<string> SaveAsync(string name, string text, CancellationToken cancellation)
    {
        string path = Path.Combine(options.Value.CacheFolder, Path.GetFileName(name));
        await File.WriteAllTextAsync(path, text, cancellation);
        return path;
    }
}

public static class Json
{
    public static readonly JsonSerializerOptions Options = new(JsonSerializerDefaults.Web) { WriteIndented = true };

    public static string ToJson(this object value) => JsonSerializer.Serialize(value, Options);

    public static string ToError(this Exception error, string work) =>
        new { Error = error.GetType().Name, Message = $"Could not {work}: {error.Message}" }.ToJson();
}
