//! The reference page.

use crate::model::{Api, Definition, Field, Operation, Shape, Type};
use crate::prose::{NOTICE, wrap};

const INTRODUCTION: &str = "\
# Reference

Every operation on a record, with its options and what it gives.
[`api.schema.json`](api.schema.json) has the same as JSON Schema.

| In | An operation is | Its options are |
|---|---|---|
| [Python](python.md) | a method of `Record` | keyword arguments, with `from_` for `from` |
| [Node](node.md) | a method of `Record`, in camel case | one object, in camel case |
| [C](c.md) | `tr_record_call` with its name, or a function of its own | a JSON object |
| Rust | a function in `turnrecord::operations` | a struct |

A report's fields are spelt the same everywhere. A time is an age such as `7d`, or an ISO 8601 date
or time. Python also takes a `datetime`, and Node a `Date`.
";

fn spell(of: &Type) -> String {
    match of {
        Type::Text => "text".to_owned(),
        Type::Path => "path".to_owned(),
        Type::Moment => "time".to_owned(),
        Type::Choices => "text, with commas between values, or list of text".to_owned(),
        Type::Integer => "integer".to_owned(),
        Type::Number => "number".to_owned(),
        Type::Boolean => "boolean".to_owned(),
        Type::Bytes => "bytes".to_owned(),
        Type::Turns => "each [Turn](#turn), as it is asked for".to_owned(),
        Type::Named(name) => format!("[{name}](#{})", name.to_lowercase()),
        Type::List(item) => format!("list of {}", spell(item)),
        Type::Map(value) => format!("map to {}", spell(value)),
        Type::OrNull(inner) => format!("{} or null", spell(inner)),
    }
}

fn table(heading: &str, fields: &[Field], mark: impl Fn(&Field) -> &str) -> String {
    let row = |field: &Field| {
        let of = if field.is_required { &field.of } else { field.of.without_null() };
        format!("| `{}` | {}{} | {} |\n", field.name, spell(of), mark(field), field.doc)
    };
    format!(
        "\n| {heading} | Type | Meaning |\n|---|---|---|\n{}",
        String::from_iter(fields.iter().map(row))
    )
}

fn operation_section(operation: &Operation, options: &[Field]) -> String {
    let arguments: Vec<_> = operation.arguments.iter().map(|(name, _)| *name).collect();
    let mut text = format!("\n### `{}({})`\n\n", operation.name, arguments.join(", "));
    text += &wrap(&operation.doc, "", "");
    text += &format!("\nGives: {}.\n", spell(&operation.gives));
    if !options.is_empty() {
        text +=
            &table("Option", options, |option| if option.is_required { ", required" } else { "" });
    }
    text
}

fn type_section(Definition { name, doc, shape, .. }: &Definition) -> String {
    let body = match shape {
        Shape::Open => "See [the format](format.md).\n".to_owned(),
        Shape::Fields(fields) => {
            table("Field", fields, |field| if field.is_required { "" } else { ", if any" })
        }
        Shape::Words(words) => {
            let rows = words.iter().map(|(word, doc)| format!("| `{word}` | {doc} |\n"));
            format!("\n| Value | Meaning |\n|---|---|\n{}", String::from_iter(rows))
        }
    };
    format!("\n### {name}\n\n{}{body}", wrap(doc, "", ""))
}

pub fn page(api: &Api) -> String {
    let mut text = format!("<!-- {NOTICE} -->\n\n{INTRODUCTION}\n## Operations\n");
    for operation in &api.operations {
        text += &operation_section(operation, api.options_of(operation));
    }
    text += "\n## Types\n";
    for definition in api.definitions.iter().filter(|definition| !definition.is_options) {
        text += &type_section(definition);
    }
    text
}
