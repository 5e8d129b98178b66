//! Renders a transcript's Markdown so that it can only ever be formatted text.
//!
//! Raw HTML is shown as it was typed. An image, and a link that is not allowed, become their text
//! and their address.

use linkify::{LinkFinder, LinkKind};
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CodeBlockKind, CowStr, Event, HeadingLevel, LinkType, Parser, Tag, TagEnd,
    TextMergeStream,
};

use crate::render::untrusted::{DIALECT, block, may_link_to, one_line};

/// `text` as HTML. Line breaks are kept, as they are where it was first read.
pub fn prose(text: &str) -> Markup {
    let (source, mut rewriter) = (block(text), Rewriter::default());
    let parser = Parser::new_ext(&source, DIALECT);
    // A definition that no link uses would otherwise vanish.
    let mut definitions: Vec<_> =
        parser.reference_definitions().iter().map(|(_, it)| it.span.clone()).collect();
    definitions.sort_by_key(|place| place.start);
    let mut rendered = String::with_capacity(source.len() * 3 / 2);
    pulldown_cmark::html::push_html(
        &mut rendered,
        TextMergeStream::new(parser).map(|event| rewriter.rewrite(event)),
    );
    html! {
        (PreEscaped(rendered))
        @for place in definitions { p.address { (&source[place]) } }
    }
}

#[derive(Default)]
struct Rewriter {
    /// What ends each link or image that is open.
    endings: Vec<Markup>,
    alignments: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
    is_in_code: bool,
}

/// Markup of our own. Only this gives the writer raw HTML.
fn ours<'e>(markup: impl Into<CowStr<'e>>) -> Event<'e> {
    Event::InlineHtml(markup.into())
}

impl Rewriter {
    fn rewrite<'e>(&mut self, event: Event<'e>) -> Event<'e> {
        match event {
            Event::Text(text)
                if !self.is_in_code && self.endings.is_empty() && text.contains("://") =>
            {
                ours(with_links(&one_line(&text)).into_string())
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                // An entity can stand for a control character.
                Event::Text(text.split('\n').map(one_line).collect::<Vec<_>>().join("\n").into())
            }
            Event::SoftBreak => Event::HardBreak,
            Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            other => other,
        }
    }

    fn start<'e>(&mut self, tag: Tag<'e>) -> Event<'e> {
        match tag {
            Tag::HtmlBlock => ours(r#"<p class="verbatim">"#),
            Tag::CodeBlock(_) => {
                self.is_in_code = true;
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Tag::Heading { level, .. } => ours(format!("<{}>", lowered(level))),
            Tag::Image { dest_url, .. } => {
                self.endings.push(html! { "] " span.address { "(" (one_line(&dest_url)) ")" } });
                ours("[image: ")
            }
            Tag::Link { link_type, dest_url, .. } => self.start_link(link_type, &dest_url),
            // The writer would align cells with style attributes, which the page's policy forbids.
            Tag::Table(alignments) => {
                self.alignments = alignments;
                ours(r#"<div class="table"><table>"#)
            }
            Tag::TableHead | Tag::TableRow => {
                (self.column, self.is_in_head) = (0, tag == Tag::TableHead);
                ours("<tr>")
            }
            Tag::TableCell => {
                let class = match self.alignments.get(self.column) {
                    Some(Alignment::Center) => r#" class="center""#,
                    Some(Alignment::Right) => r#" class="right""#,
                    _ => "",
                };
                self.column += 1;
                ours(format!("<{}{class}>", if self.is_in_head { "th" } else { "td" }))
            }
            other => Event::Start(other),
        }
    }

    fn start_link<'e>(&mut self, link_type: LinkType, address: &str) -> Event<'e> {
        let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
        let address = format!("{scheme}{address}");
        let shown = html! { (one_line(&address)) }.into_string();
        let (start, end) = if may_link_to(&address) {
            (format!(r#"<a href="{shown}" title="{shown}" rel="noreferrer">"#), "</a>".to_owned())
        } else if link_type == LinkType::Autolink {
            ("&lt;".to_owned(), "&gt;".to_owned())
        } else if address.starts_with('/') && !address.starts_with("//") {
            // Models cite files so, and the whole path after each name would drown the sentence.
            (format!(r#"<span class="path" title="{shown}">"#), "</span>".to_owned())
        } else {
            (String::new(), format!(r#" <span class="address">({shown})</span>"#))
        };
        self.endings.push(PreEscaped(end));
        ours(start)
    }

    fn end<'e>(&mut self, tag: TagEnd) -> Event<'e> {
        match tag {
            TagEnd::CodeBlock => {
                self.is_in_code = false;
                Event::End(tag)
            }
            TagEnd::HtmlBlock => ours("</p>"),
            TagEnd::Heading(level) => ours(format!("</{}>", lowered(level))),
            TagEnd::Image | TagEnd::Link => {
                ours(self.endings.pop().unwrap_or_default().into_string())
            }
            TagEnd::Table => ours("</table></div>"),
            TagEnd::TableHead | TagEnd::TableRow => ours("</tr>"),
            TagEnd::TableCell => ours(if self.is_in_head { "</th>" } else { "</td>" }),
            other => Event::End(other),
        }
    }
}

/// `text`, in which each web address leads to itself.
fn with_links(text: &str) -> Markup {
    html! {
        @for span in LinkFinder::new().kinds(&[LinkKind::Url]).spans(text) {
            @let piece = span.as_str();
            @if span.kind().is_some() && may_link_to(piece) {
                a href=(piece) rel="noreferrer" { (piece) }
            } @else {
                (piece)
            }
        }
    }
}

/// A text's headings rank below the page's own.
fn lowered(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}
