//! TypeScript's types, and each method with its twin that runs in the background.

use turnrecord::ArgumentKind;

use crate::model::{Api, Definition, Field, Operation, Shape, Type};
use crate::prose::{NOTICE, WIDTH, camel_case, list, wrap};

const STEP: &str = "  ";

/// `module` is what the names of our own types begin with.
fn spell(of: &Type, module: &str) -> String {
    match of {
        Type::Text | Type::Path => "string".to_owned(),
        Type::Moment => "string | Date".to_owned(),
        Type::Choices => "string | string[]".to_owned(),
        Type::Integer | Type::Number => "number".to_owned(),
        Type::Boolean => "boolean".to_owned(),
        Type::Bytes => "Buffer".to_owned(),
        Type::Turns => format!("Generator<{module}Turn>"),
        Type::Named(name) => format!("{module}{name}"),
        Type::List(item) if matches!(**item, Type::OrNull(_)) => {
            format!("({})[]", spell(item, module))
        }
        Type::List(item) => format!("{}[]", spell(item, module)),
        Type::Map(value) => format!("{{ [key: string]: {} }}", spell(value, module)),
        Type::OrNull(inner) => format!("{} | null", spell(inner, module)),
    }
}

fn comment(text: &str, indent: &str) -> String {
    let line = wrap(&format!("/** {text} */"), indent, indent);
    if line.lines().count() == 1 {
        return line;
    }
    let start = format!("{indent} * ");
    format!("{indent}/**\n{}{indent} */\n", wrap(text, &start, &start))
}

pub fn shapes(api: &Api) -> String {
    let mut text = format!(
        "/**\n * The options and reports of `Record`'s methods.\n * {NOTICE}\n */\n\n\
         import type {{ Turn }} from \"./types.js\";\n"
    );
    for Definition { name, doc, shape, is_options } in &api.definitions {
        let body = match shape {
            Shape::Open => continue,
            Shape::Words(words) => {
                let words: Vec<_> = words.iter().map(|(word, _)| format!("{word:?}")).collect();
                let line = format!("export type {name} = {};\n", words.join(" | "));
                if line.len() <= WIDTH + 1 {
                    line
                } else {
                    format!(
                        "export type {name} =\n{STEP}| {};\n",
                        words.join(&format!("\n{STEP}| "))
                    )
                }
            }
            Shape::Fields(fields) => {
                let members: String =
                    fields.iter().map(|field| member(field, *is_options)).collect();
                format!("export interface {name} {{\n{members}}}\n")
            }
        };
        text += &format!("\n{}{body}", comment(doc, ""));
    }
    text
}

fn member(field: &Field, is_option: bool) -> String {
    let name = if is_option { camel_case(&field.name) } else { field.name.clone() };
    // A report leaves a field out rather than give null, and options take null for absent.
    let of = if field.is_required || is_option { &field.of } else { field.of.without_null() };
    let mark = if field.is_required { "" } else { "?" };
    format!("{}{STEP}{name}{mark}: {};\n", comment(&field.doc, STEP), spell(of, ""))
}

pub fn operations(api: &Api) -> String {
    let mut text = format!(
        r#"/**
 * The methods of `Record` that only pass their arguments on.
 * {NOTICE}
 */

import {{ Calls, options }} from "./call.js";
import type * as T from "./types.js";
import {{ bytes }} from "./values.js";

export class Operations extends Calls {{"#
    );
    for operation in api.operations.iter().filter(|operation| !operation.is_by_hand) {
        text += &methods(operation, api.options_of(operation));
    }
    text + "}\n"
}

fn methods(operation: &Operation, options: &[Field]) -> String {
    let (mut parameters, mut members) = (Vec::new(), vec![format!("name: {:?}", operation.name)]);
    for (name, kind) in &operation.arguments {
        let name = camel_case(name);
        if *kind == ArgumentKind::Data {
            parameters.push(format!("{name}: string | Uint8Array"));
            members.push(format!("data: bytes({name})"));
        } else {
            parameters.push(format!("{name}: string"));
            members.push(format!("subject: {name}"));
        }
    }
    if let Some(definition) = &operation.options {
        let mark = if options.iter().any(|option| option.is_required) { "" } else { "?" };
        parameters.push(format!("given{mark}: T.{definition}"));
        members.push("input: options(given)".to_owned());
    }
    let gives = match &operation.gives {
        Type::List(item) if matches!(**item, Type::Named(_)) => {
            format!("T.Results<{}>", spell(item, "T."))
        }
        other => spell(other, "T."),
    };
    if operation.gives == Type::Bytes {
        members.push("read: (reply) => reply".to_owned());
    }

    let (name, call) = (camel_case(operation.name), format!("{{ {} }}", members.join(", ")));
    let method = |opening: String,
                  parameters: &[String],
                  gives: &str,
                  helper: &str,
                  arguments: &[String]| {
        let head = list(STEP, &opening, parameters, &format!("): {gives} {{"), STEP);
        let body = list(&STEP.repeat(2), &format!("return this.{helper}("), arguments, ");", STEP);
        format!("\n{}{head}{body}{STEP}}}\n", comment(&operation.doc, STEP))
    };
    if operation.gives == Type::Turns {
        return method(format!("{name}("), &parameters, &gives, "iterate", &[call]);
    }
    let at_once =
        method(format!("{name}("), &parameters, &gives, "perform", std::slice::from_ref(&call));
    parameters.push("control?: T.Control".to_owned());
    let (promise, arguments) = (format!("Promise<{gives}>"), [call, "control".to_owned()]);
    at_once
        + &method(format!("async {name}Async("), &parameters, &promise, "performAsync", &arguments)
}
