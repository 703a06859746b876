//! The messages and headers of `System.Net.Http`.

use anyhow::{Result, bail, ensure};

use super::view::{Part, Piece, View, items_at, word, word_at};
use crate::metadata::symbols::literal;
use crate::runtime::values::collections::{Item, Sequence};
use crate::runtime::values::value::{Shape, Value};

/// The most headers of a message, and the most values of a header, that are read.
pub const MAX_HEADERS: usize = 500;
/// The most headers that a line shows.
const PREVIEWED_HEADERS: usize = 10;
const HEADERS: &str = "System.Net.Http.Headers.";

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    Ok(Some(match name {
        "System.Net.Http.HttpMethod" => View::leaf(word_at(value, "_method")?),
        "System.Net.Http.HttpRequestMessage" => request(value)?,
        "System.Net.Http.HttpResponseMessage" => response(value)?,
        "System.Net.Http.Headers.HttpHeaders" => of_headers(headers(value)?),
        "System.Net.Http.ByteArrayContent" => View::of_paths(value, &[("Length", "_count")])?
            .with_paths(
                value,
                &[
                    ("Headers", "_headers"),
                    ("Buffer", "_content"),
                    ("Offset", "_offset"),
                ],
            )?,
        _ if name.starts_with(HEADERS) && name.ends_with("HeaderValue") => {
            View::text(value_text(value)?)
        }
        _ => return Ok(None),
    }))
}

fn request(request: &Value) -> Result<View> {
    let mut line = word_at(request, "_method._method")?;
    let uri = request.path("_requestUri")?;
    if !uri.is_null()? {
        line = format!("{line} {}", word_at(&uri, "_string")?);
    }
    let members = [
        ("Method", "_method"),
        ("RequestUri", "_requestUri"),
        ("Version", "_version"),
        ("Headers", "_headers"),
        ("Content", "_content"),
    ];
    View::text(line).with_paths(request, &members)
}

fn response(response: &Value) -> Result<View> {
    let (line, name) = match response.path("_statusCode")?.shape()? {
        Shape::Enum(ty, code) => (code.to_string(), ty.enum_text(code, "")),
        _ => bail!("the status is no enum"),
    };
    let reason = match word_at(response, "_reasonPhrase")? {
        phrase if phrase.is_empty() => name,
        phrase => phrase,
    };
    // A code that has no name is its own text.
    let line = if reason == line {
        line
    } else {
        format!("{line} {reason}")
    };
    let members = [
        ("StatusCode", "_statusCode"),
        ("Version", "_version"),
        ("Headers", "_headers"),
        ("Content", "_content"),
        ("RequestMessage", "_requestMessage"),
    ];
    View::text(line).with_paths(response, &members)
}

/// Shows headers as a dictionary is shown.
pub fn of_headers(headers: Vec<(String, Part)>) -> View {
    let mut view = View::text(format!("Count = {}", headers.len()));
    let is_previewed = (1..=PREVIEWED_HEADERS).contains(&headers.len());
    let mut separator = " [";
    for (name, value) in headers {
        let name = literal::quote(&name, '"');
        if is_previewed {
            view = view
                .and_text(format!("{separator}{name}: "))
                .and(Piece::Part(value.clone()));
            separator = ", ";
        }
        view = view.with(&format!("[{name}]"), value);
    }
    view.and_text(if is_previewed { "]" } else { "" })
}

/// The headers of a message, which are in an array if they are few, and otherwise in a dictionary.
fn headers(headers: &Value) -> Result<Vec<(String, Part)>> {
    let count = headers.count_at("_count")?;
    ensure!(count <= MAX_HEADERS, "there are too many headers");
    if count == 0 {
        return Ok(Vec::new());
    }
    let header = |entry: Result<Item>| {
        let (key, stored) = match entry? {
            Item::One(entry) => (entry.own_field("Key")?, entry.own_field("Value")?),
            Item::Pair(key, stored) => (key, stored),
        };
        let descriptor = key.own_field("_descriptor")?;
        let name = match descriptor.shape()? {
            Shape::String => word(&descriptor)?,
            _ => word_at(&descriptor, "Name")?,
        };
        let value = header_value(&name, stored)?;
        Ok((name, value))
    };
    let entries = items_at(headers, "_headerStore")?;
    entries.items_from(0).take(count).map(header).collect()
}

/// A header's value. That is a string, or an object with the values that have been parsed and those that have not.
fn header_value(name: &str, stored: Value) -> Result<Part> {
    if matches!(stored.shape()?, Shape::String) {
        return Ok(stored.into());
    }
    let mut values = one_or_many(stored.path("ParsedAndInvalidValues")?)?;
    values.extend(one_or_many(stored.path("RawValue")?)?);
    let is_list_of_products = name == "User-Agent" || name == "Server";
    let separator = if is_list_of_products { " " } else { ", " };
    let texts: Result<Vec<_>> = values.iter().map(value_text).collect();
    Ok(match (texts, &values[..]) {
        (Ok(texts), _) => Part::text(literal::quote(&texts.join(separator), '"'), "string"),
        (Err(_), [only]) => only.clone().into(),
        (Err(_), _) => stored.into(),
    })
}

/// The values in a field that holds null, one value or a collection of them.
fn one_or_many(field: Value) -> Result<Vec<Value>> {
    if field.is_null()? {
        return Ok(Vec::new());
    }
    let Some(items) = Sequence::of(&field)? else {
        return Ok(vec![field]);
    };
    ensure!(items.len <= MAX_HEADERS, "there are too many values");
    let values = items.items_from(0).map(|item| item.map(Item::into_value));
    values.collect()
}

/// One value of a header, as it is sent. Fails for the kinds that are not known.
fn value_text(value: &Value) -> Result<String> {
    let ty = match value.shape()? {
        Shape::String => return word(value),
        Shape::Object(ty) => ty,
        _ => return Ok(value.integer()?.to_string()),
    };
    match ty.generic_name.strip_prefix(HEADERS) {
        Some("HttpHeaders+InvalidValue") => word_at(value, "_value"),
        Some("AuthenticationHeaderValue") => joined(value, "_scheme", " ", "_parameter"),
        Some("NameValueHeaderValue") => joined(value, "_name", "=", "_value"),
        Some("ProductHeaderValue") => joined(value, "_name", "/", "_version"),
        Some("ProductInfoHeaderValue") => match value.path("_product")? {
            product if product.is_null()? => word_at(value, "_comment"),
            product => joined(&product, "_name", "/", "_version"),
        },
        Some("MediaTypeHeaderValue" | "MediaTypeWithQualityHeaderValue") => {
            with_parameters(value, "_mediaType")
        }
        Some("TransferCodingHeaderValue") => with_parameters(value, "_value"),
        _ => bail!("the kind of value is not known"),
    }
}

/// Two string fields with a separator between them, or the first alone if the second is empty.
fn joined(value: &Value, first: &str, separator: &str, second: &str) -> Result<String> {
    let first = word_at(value, first)?;
    Ok(match word_at(value, second)?.as_str() {
        "" => first,
        second => format!("{first}{separator}{second}"),
    })
}

fn with_parameters(value: &Value, main: &str) -> Result<String> {
    let mut words = vec![word_at(value, main)?];
    let parameters = value.path("_parameters")?;
    if !parameters.is_null()? {
        let count = parameters.count_at("_size")?;
        for parameter in one_or_many(parameters.path("_items")?)?.iter().take(count) {
            words.push(joined(parameter, "_name", "=", "_value")?);
        }
    }
    Ok(words.join("; "))
}
