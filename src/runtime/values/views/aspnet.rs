//! ASP.NET Core's context, request and response, and Kestrel's headers.

use anyhow::{Context, Result, bail, ensure};

use super::http::{MAX_HEADERS, of_headers};
use super::view::{Part, View, items_at, word, word_at};
use crate::metadata::symbols::literal;
use crate::runtime::values::collections::Item;
use crate::runtime::values::value::{Shape, Value};

/// Kestrel's connection or stream, which is itself the collection of a request's features, and most of them.
const KESTREL: &str = "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol";
const MAX_FEATURES: usize = 100;

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    let Some(name) = name.strip_prefix("Microsoft.AspNetCore.") else {
        return Ok(None);
    };
    Ok(Some(match name {
        "Http.DefaultHttpContext" => {
            let line = request_line(&feature(value, "HttpRequestFeature")?)?;
            let status = feature(value, "HttpResponseFeature")?.path("StatusCode|_statusCode")?;
            let members = [("Request", "_request"), ("Response", "_response")];
            View::text(line)
                .showing("StatusCode", status)
                .with_paths(value, &members)?
        }
        "Http.DefaultHttpRequest" => request(&feature(value, "HttpRequestFeature")?)?,
        "Http.DefaultHttpResponse" => {
            let response = feature(value, "HttpResponseFeature")?;
            View::of_paths(&response, &[("StatusCode", "StatusCode|_statusCode")])?
                .with_paths(&response, &[("Headers", "Headers|ResponseHeaders")])?
        }
        "Server.Kestrel.Core.Internal.Http.HttpHeaders" => of_headers(kestrel_headers(value)?),
        _ => return Ok(None),
    }))
}

/// The feature of a context, a request or a response, by the name of the framework's class for it.
fn feature(holder: &Value, class: &str) -> Result<Value> {
    let features = holder.path("_features.Collection")?;
    if features.ty()?.derives_from(KESTREL) {
        let feature = features.path(&format!("_currentI{class}"))?;
        ensure!(feature.ty()?.derives_from(KESTREL), "it has been replaced");
        return Ok(feature);
    }
    let class = format!("Microsoft.AspNetCore.Http.Features.{class}");
    let all = items_at(&features, "_features")?;
    for item in all.items_from(0).take(MAX_FEATURES) {
        let feature = item?.into_value();
        if feature.ty()?.generic_name == class {
            return Ok(feature);
        }
    }
    bail!("the feature is not the framework's")
}

fn request(feature: &Value) -> Result<View> {
    let members = [
        ("Scheme", "Scheme"),
        ("PathBase", "PathBase"),
        ("Path", "Path"),
        ("QueryString", "QueryString"),
        ("Headers", "Headers|RequestHeaders"),
    ];
    let method = Part::text(literal::quote(&method(feature)?, '"'), "string");
    View::text(request_line(feature)?)
        .with("Method", method)
        .with_paths(feature, &members)
}

/// The method and the target, such as `GET /a/b?c=1`.
fn request_line(feature: &Value) -> Result<String> {
    let mut line = method(feature)? + " ";
    for part in ["PathBase", "Path", "QueryString"] {
        line += &word_at(feature, part)?;
    }
    Ok(match line.trim() {
        "" => "No method or path".to_owned(),
        line => line.to_owned(),
    })
}

/// A request's method. Kestrel keeps an enum, and a text only once that has been asked for or set.
fn method(feature: &Value) -> Result<String> {
    let method = feature.path("Method")?;
    let Shape::Enum(ty, number) = method.shape()? else {
        return word(&method);
    };
    Ok(match word_at(feature, "_methodText")? {
        text if text.is_empty() => ty.enum_text(number, "").to_uppercase(),
        text => text,
    })
}

/// Kestrel's headers. Each common one has a field and a bit, and the others are in a dictionary.
fn kestrel_headers(headers: &Value) -> Result<Vec<(String, Part)>> {
    let count = (headers.integer_at("_bits")? as u64).count_ones() as usize;
    let mut found = Vec::new();
    for (field, values) in headers.path("_headers")?.fields()? {
        if !field.name.starts_with("_raw") && !values.path("_values")?.is_null()? {
            found.push((header_name(&field.name), values.into()));
        }
    }
    // While a request is being parsed, the fields still have values of the one before it.
    ensure!(found.len() == count, "the headers are being changed");
    if let Some(length) = headers.path("_contentLength")?.nullable_content()? {
        found.push(("Content-Length".to_owned(), length.into()));
    }
    if !headers.path("MaybeUnknown")?.is_null()? {
        let others = items_at(headers, "MaybeUnknown")?;
        ensure!(others.len <= MAX_HEADERS, "there are too many headers");
        for item in others.items_from(0) {
            let Item::Pair(name, values) = item? else {
                bail!("a header has no name");
            };
            found.push((word(&name).context("a header has no name")?, values.into()));
        }
    }
    Ok(found)
}

/// The header that a field such as `_AcceptEncoding` stands for.
fn header_name(field: &str) -> String {
    let name = field.trim_start_matches('_');
    match name {
        "TraceParent" | "TraceState" => return name.to_lowercase(),
        "WWWAuthenticate" => return "WWW-Authenticate".to_owned(),
        "Authority" | "Method" | "Path" | "Protocol" | "Scheme" => {
            return format!(":{}", name.to_lowercase());
        }
        _ => {}
    }
    let mut header = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && header.ends_with(char::is_lowercase) {
            header.push('-');
        }
        header.push(letter);
    }
    header
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_named_after_its_header() {
        let names = [
            "_IfNoneMatch",
            "_ETag",
            "_ContentMD5",
            "_TraceParent",
            "_Path",
        ]
        .map(header_name);
        assert_eq!(
            names,
            [
                "If-None-Match",
                "ETag",
                "Content-MD5",
                "traceparent",
                ":path"
            ]
        );
    }
}
