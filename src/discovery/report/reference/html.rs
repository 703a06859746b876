//! Writes the reference as one HTML page that needs no other file. Only its filter needs a script.

use indoc::formatdoc;

use super::anchors::slug;
use super::badges::{Badge, Tone};
use super::page::{self, Entry, Example, Page, Section, Title};
use super::prose::{self, Block, Span, separated};
use super::shape::Field;
use crate::support::escape::html as text;

pub fn render(title: &Title, page: &Page) -> String {
    let name = text(&title.name);
    let version = each(&title.version, |version| {
        format!(" <span class=\"version\">{}</span>", text(version))
    });
    let overview = line(&separated(page.overview.clone(), " "));
    let modes = each(&page.modes, |sentence| paragraph(sentence));
    let doubts = each(&page.doubts, |(_, sentences)| doubt(sentences));
    let index = each(&page.sections, index);
    let instructions = aside(page::INSTRUCTIONS, &description(&page.instructions));
    let sections = each(&page.sections, section);
    let legend = aside(page::HINTS, &legend(&page.legend));
    let style = include_str!("page.css");
    let script = include_str!("page.js");
    formatdoc! {r##"
        <!doctype html>
        <html lang="en">
        <head>
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
        <title>{name}</title>
        <style>
        {style}</style>
        </head>
        <body>
        <a class="skip" href="#content">Skip the index</a>
        <header>
        <p class="kind">MCP server reference</p>
        <h1>{name}{version}</h1>
        <p>{overview}</p>
        {modes}{doubts}</header>
        <div class="side">
        <div class="filter" role="search" hidden><input type="search" placeholder="Filter" aria-label="Filter by name, description, argument or hint" aria-keyshortcuts="/"><output></output></div>
        <nav aria-label="Index"><details open><summary>Index</summary>
        {index}</details></nav>
        </div>
        <main id="content" tabindex="-1">
        {instructions}{sections}<p class="nothing" hidden>Nothing matches the filter.</p>
        {legend}</main>
        <script>
        {script}</script>
        </body>
        </html>
    "##}
}

/// The markup of each item, one after the other.
fn each<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> String) -> String {
    items.into_iter().map(write).collect()
}

/// A section that lists no items. It is left out if it has no content.
fn aside(heading: &str, content: &str) -> String {
    if content.is_empty() {
        return String::new();
    }
    let id = slug(heading);
    format!(
        "<section class=\"aside\" id=\"{id}\">\n<h2>{heading}</h2>\n<div class=\"card\">\n{content}</div>\n</section>\n"
    )
}

fn legend(badges: &[Badge]) -> String {
    if badges.is_empty() {
        return String::new();
    }
    let meanings = each(badges, |each| {
        format!("<dt>{}</dt><dd>{}</dd>\n", badge(each), each.meaning)
    });
    format!("<p>{}</p>\n<dl>\n{meanings}</dl>\n", page::ABOUT_HINTS)
}

fn index(section: &Section) -> String {
    let heading = page::heading(section.list);
    let links = each(&section.entries, |entry| {
        let id = text(&entry.anchor.id);
        format!("<li><a href=\"#{id}\">{}</a></li>\n", text(&entry.key))
    });
    format!(
        "<div class=\"group\"><a href=\"#{}\">{heading} <span>{}</span></a>\n<ul>\n{links}</ul></div>\n",
        slug(&heading),
        section.entries.len()
    )
}

fn section(section: &Section) -> String {
    let heading = page::heading(section.list);
    format!(
        "<section id=\"{}\">\n<h2>{heading}</h2>\n{}</section>\n",
        slug(&heading),
        each(&section.entries, entry)
    )
}

fn entry(entry: &Entry) -> String {
    let id = text(&entry.anchor.id);
    let key = text(&entry.key);
    let title = each(&entry.title, |title| {
        format!(" <span>{}</span>", text(title))
    });
    let badges = each(&entry.badges, |each| badge(each) + " ");
    let facts = each(&entry.facts, |fact| format!("<span>{}</span> ", line(fact)));
    let description = description(&prose::blocks(&entry.description));
    let doubts = each(&entry.doubts, |sentences| doubt(sentences));
    let arguments = each(&entry.arguments, |arguments| {
        let about = each(page::about_arguments(arguments), |sentence| {
            format!("<p class=\"rules\">{}</p>\n", line(&sentence))
        });
        format!(
            "<h4>Arguments</h4>\n{about}{}",
            fields(&arguments.children, "required")
        )
    });
    let result = each(&entry.result, |(heading, result)| {
        format!(
            "<h4>{heading}</h4>\n<div class=\"result\">{}</div>\n",
            field(result, "always present")
        )
    });
    let example = match &entry.example {
        Example::Request(method, json) => {
            format!(
                "<h4>Example <code>{method}</code></h4>\n{}",
                code_block(json)
            )
        }
        Example::NoneFound => format!(
            "<h4>Example</h4>\n<p class=\"rules\">{}</p>\n",
            page::NO_EXAMPLE
        ),
        Example::Needless => String::new(),
    };
    formatdoc! {r##"
        <article class="card" id="{id}" tabindex="-1">
        <h3><a href="#{id}">{key}</a>{title}</h3>
        <p class="facts">{badges}{facts}</p>
        {description}{doubts}{arguments}{example}{result}</article>
    "##}
}

fn badge(badge: &Badge) -> String {
    let tone = match badge.tone {
        Tone::Safe => " safe",
        Tone::Neutral => "",
        Tone::Danger => " danger",
    };
    format!(
        "<span class=\"badge{tone}\" title=\"{}\">{}</span>",
        badge.meaning, badge.label
    )
}

/// A list of fields. `required` is what a field that must be there is called.
fn fields(fields: &[Field], required: &str) -> String {
    if fields.is_empty() {
        return String::new();
    }
    let items = each(fields, |each| {
        format!("<li>{}</li>\n", field(each, required))
    });
    format!("<ul class=\"fields\">\n{items}</ul>\n")
}

fn field(field: &Field, required: &str) -> String {
    let mut head = String::new();
    if !field.label.is_empty() {
        head += &format!("<span class=\"name\">{}</span> ", line(&field.label));
    }
    head += &format!("<span>{}</span>", text(&field.type_name));
    if field.is_required {
        head += &format!(" <span class=\"required\">{required}</span>");
    }
    if let Some(default) = &field.default {
        head += &format!(" <span>default <code>{}</code></span>", text(default));
    }
    let mut markup = format!(
        "<p class=\"head\">{head}</p>\n{}",
        description(&field.description)
    );
    if !field.rules.is_empty() {
        let rules = line(&separated(field.rules.clone(), " "));
        markup += &format!("<p class=\"rules\">{rules}</p>\n");
    }
    markup + &fields(&field.children, required)
}

fn description(blocks: &[Block]) -> String {
    each(blocks, |block| match block {
        Block::Paragraph(lines) => {
            let lines: Vec<String> = lines.iter().map(|each| line(each)).collect();
            format!("<p>{}</p>\n", lines.join("<br>\n"))
        }
        Block::List(items) => {
            let tag = if items[0].number.is_some() {
                "ol"
            } else {
                "ul"
            };
            let items = each(items, |item| {
                let value = each(item.number, |number| format!(" value=\"{number}\""));
                format!("<li{value}>{}</li>\n", description(&item.blocks))
            });
            format!("<{tag}>\n{items}</{tag}>\n")
        }
        Block::Code(code) => code_block(code),
    })
}

fn code_block(code: &str) -> String {
    let lines: Vec<String> = code.lines().map(text).collect();
    format!("<pre><code>{}</code></pre>\n", lines.join("\n"))
}

fn doubt(sentences: &[Span]) -> String {
    format!("<p class=\"doubt\">{}</p>\n", line(sentences))
}

fn paragraph(sentences: &[Span]) -> String {
    format!("<p>{}</p>\n", line(sentences))
}

fn line(spans: &[Span]) -> String {
    each(spans, |span| match span {
        Span::Text(plain) => text(plain),
        Span::Code(code) => format!("<code>{}</code>", text(code)),
        Span::Link { key, anchor } => format!(
            "<a href=\"#{}\"><code>{}</code></a>",
            text(anchor),
            text(key)
        ),
        Span::Strong(label) => format!("<strong>{label}</strong>"),
    })
}
