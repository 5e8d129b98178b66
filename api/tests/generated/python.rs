//! Python's `TypedDict`s, and methods with real keyword arguments.

use turnrecord::ArgumentKind;

use crate::model::{Api, Definition, Field, Operation, Shape, Type};
use crate::prose::{NOTICE, list, wrap};

const STEP: &str = "    ";

/// `from` is a keyword.
pub fn argument_name(name: &str) -> String {
    if name == "from" { "from_".to_owned() } else { name.to_owned() }
}

/// `module` is what the names of our own types begin with.
fn spell(of: &Type, module: &str) -> String {
    match of {
        Type::Text => "str".to_owned(),
        Type::Path => format!("{module}PathLike"),
        Type::Moment => format!("{module}Moment"),
        Type::Choices => "str | list[str]".to_owned(),
        Type::Integer => "int".to_owned(),
        Type::Number => "float".to_owned(),
        Type::Boolean => "bool".to_owned(),
        Type::Bytes => "bytes".to_owned(),
        Type::Turns => format!("Iterator[{module}Turn]"),
        Type::Named(name) => format!("{module}{name}"),
        Type::List(item) => format!("list[{}]", spell(item, module)),
        Type::Map(value) => format!("dict[str, {}]", spell(value, module)),
        Type::OrNull(inner) => format!("{} | None", spell(inner, module)),
    }
}

fn docstring(text: &str, indent: &str) -> String {
    wrap(&format!(r#""""{text}""""#), indent, indent)
}

pub fn types(api: &Api) -> String {
    let mut text = format!(
        r#""""The options and reports of `Record`'s methods.

{NOTICE}
"""

from __future__ import annotations

import datetime
import os
from typing import Any, Literal, TypedDict, Union

PathLike = Union[str, "os.PathLike[str]"]

Moment = Union[str, datetime.datetime, datetime.date]
"#
    );
    for definition in &api.definitions {
        text += "\n\n";
        text += &definition_of(definition);
    }
    text
}

fn definition_of(Definition { name, doc, shape, is_options }: &Definition) -> String {
    let fields = match shape {
        Shape::Open => return format!("{name} = dict[str, Any]\n{}", docstring(doc, "")),
        Shape::Words(words) => {
            let words: Vec<_> = words.iter().map(|(word, _)| format!("{word:?}")).collect();
            return list("", &format!("{name} = Literal["), &words, "]", STEP)
                + &docstring(doc, "");
        }
        Shape::Fields(fields) => fields,
    };
    let members = |is_required: bool| -> String {
        let member = |field: &Field| {
            // A report leaves a field out rather than give null, and options take None for absent.
            let of = if is_required || *is_options { &field.of } else { field.of.without_null() };
            format!(
                "{STEP}{}: {}\n{}",
                argument_name(&field.name),
                spell(of, ""),
                docstring(&field.doc, STEP)
            )
        };
        fields.iter().filter(|field| field.is_required == is_required).map(member).collect()
    };
    let (required, optional, doc) = (members(true), members(false), docstring(doc, STEP));
    match (required.is_empty(), optional.is_empty()) {
        (_, true) => format!("class {name}(TypedDict):\n{doc}\n{required}"),
        (true, _) => format!("class {name}(TypedDict, total=False):\n{doc}\n{optional}"),
        // Python 3.9 has no `NotRequired`.
        _ => format!(
            "class _{name}(TypedDict):\n{required}\n\nclass {name}(_{name}, total=False):\n{doc}\n{optional}"
        ),
    }
}

pub fn operations(api: &Api) -> String {
    let mut text = format!(
        r#""""The methods of `Record` that only pass their arguments on.

{NOTICE}
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import cast

from . import types
from ._calls import Calls, each
from ._types import Progress, Results


class Operations(Calls):"#
    );
    for operation in api.operations.iter().filter(|operation| !operation.is_by_hand) {
        text += "\n";
        text += &method(operation, api.options_of(operation));
    }
    text
}

fn parameter(option: &Field) -> String {
    let name = argument_name(&option.name);
    match option.of.without_null() {
        of if option.is_required => format!("{name}: {}", spell(of, "types.")),
        Type::Boolean => format!("{name}: bool = False"),
        Type::List(item) if **item == Type::Text => {
            format!("{name}: str | Iterable[str] | None = None")
        }
        Type::List(item) => format!("{name}: Iterable[{}] | None = None", spell(item, "types.")),
        of => format!("{name}: {} | None = None", spell(of, "types.")),
    }
}

/// The parameters of `operation`: what it requires comes first, and the rest by keyword.
pub fn parameters(operation: &Operation, options: &[Field]) -> Vec<String> {
    let (first, by_keyword): (Vec<_>, Vec<_>) =
        options.iter().partition(|option| option.is_required || option.is_positional);
    let mut parameters: Vec<_> = first.into_iter().map(parameter).collect();
    parameters.extend(operation.arguments.iter().map(|(name, kind)| match kind {
        ArgumentKind::Text => format!("{name}: str"),
        ArgumentKind::Path => format!("{name}: types.PathLike"),
        ArgumentKind::Data => format!("{name}: str | bytes"),
        ArgumentKind::Batch => format!("{name}: Document | Iterable[Document]"),
    }));
    parameters.push("*".to_owned());
    parameters.extend(by_keyword.into_iter().map(parameter));
    parameters.push("progress: Progress | None = None".to_owned());
    parameters
}

fn method(operation: &Operation, options: &[Field]) -> String {
    let (helper, gives) = match &operation.gives {
        Type::Bytes => ("_bytes", spell(&operation.gives, "types.")),
        Type::Turns => ("_turns", spell(&operation.gives, "types.")),
        Type::List(item) if matches!(**item, Type::Named(_)) => {
            ("_results", format!("Results[{}]", spell(item, "types.")))
        }
        other => ("_json", spell(other, "types.")),
    };
    let parameters = [vec!["self".to_owned()], parameters(operation, options)].concat();
    let mut text = list(
        STEP,
        &format!("def {}(", operation.name),
        &parameters,
        &format!(") -> {gives}:"),
        STEP,
    );

    let indent = &STEP.repeat(2);
    let mut arguments = vec![format!("{:?}", operation.name), "progress".to_owned()];
    arguments.extend(operation.arguments.iter().map(|(name, kind)| match kind {
        ArgumentKind::Data => format!("data={name}"),
        _ => format!("subject={name}"),
    }));
    if options.is_empty() {
        text += &docstring(&operation.doc, indent);
    } else {
        text += &wrap(&format!(r#""""{}"#, operation.doc), indent, indent);
        text += &format!("\n{indent}Args:\n");
        let mut members = Vec::new();
        for option in options {
            let name = argument_name(&option.name);
            text += &wrap(&format!("{name}: {}", option.doc), &STEP.repeat(3), &STEP.repeat(4));
            let is_list = matches!(option.of.without_null(), Type::List(_));
            members.push(format!(
                "{:?}: {}",
                option.name,
                if is_list { format!("each({name})") } else { name }
            ));
        }
        text += &format!("{indent}\"\"\"\n");
        text += &list(indent, "options = {", &members, "}", STEP);
        arguments.push("options=options".to_owned());
    }
    let call = format!("self.{helper}({})", arguments.join(", "));
    if helper == "_json" {
        text + &format!("{indent}reply = {call}\n{indent}return cast({gives:?}, reply)\n")
    } else {
        text + &format!("{indent}return {call}\n")
    }
}
