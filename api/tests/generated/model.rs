//! The declared operations, with their JSON Schema read into the few shapes that we use.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use turnrecord::{ArgumentKind, Form, operations};
use turnrecord_core::bundle::BundleVerdict;
use turnrecord_core::standalone::{JournalVerdict, NextStep, SealDraft, SyncRules, Weighed};
use turnrecord_core::trust::{Head, Policy};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Text,
    Path,
    /// A time as a caller gives one.
    Moment,
    /// One word, several joined by commas, or a list.
    Choices,
    Integer,
    Number,
    Boolean,
    Bytes,
    /// Turns, one at a time.
    Turns,
    Named(String),
    List(Box<Type>),
    /// By keys that are text.
    Map(Box<Type>),
    OrNull(Box<Type>),
}

pub struct Field {
    pub name: String,
    pub doc: String,
    pub of: Type,
    pub is_required: bool,
    /// Python takes it without its name, although it is not required.
    pub is_positional: bool,
}

pub enum Shape {
    /// A turn, whose fields are open.
    Open,
    Fields(Vec<Field>),
    /// One of these words, each with its meaning.
    Words(Vec<(String, String)>),
}

pub struct Definition {
    pub name: String,
    pub doc: String,
    pub shape: Shape,
    /// It is an operation's options, whose names each language spells in its own way.
    pub is_options: bool,
}

pub struct Operation {
    pub name: &'static str,
    pub doc: String,
    pub arguments: Vec<(&'static str, ArgumentKind)>,
    /// The name of their definition.
    pub options: Option<String>,
    pub gives: Type,
    pub is_by_hand: bool,
}

pub struct Api {
    pub operations: Vec<Operation>,
    pub definitions: Vec<Definition>,
    pub schema: Value,
}

impl Api {
    pub fn declared() -> Self {
        let mut requests = SchemaSettings::draft2020_12().for_deserialize().into_generator();
        let mut replies = SchemaSettings::draft2020_12().for_serialize().into_generator();
        let (mut operations, mut by_name) = (Vec::new(), Map::new());
        for declared in operations::declarations(&mut requests, &mut replies) {
            let doc = one_line(&declared.doc.concat());
            let options = declared.options.map(Value::from);
            let (gives, reply) = match declared.form {
                Form::Json(schema) => (type_of(schema.as_value()), schema.to_value()),
                Form::Bytes => (Type::Bytes, json!({"description": "Bytes, and no JSON."})),
                Form::Turns => {
                    (Type::Turns, json!({"type": "array", "items": {"$ref": "#/$defs/Turn"}}))
                }
            };
            let no_options = json!({"type": "object", "additionalProperties": false});
            let parts = json!({"options": options.as_ref().unwrap_or(&no_options), "reply": reply});
            by_name.insert(
                declared.name.into(),
                json!({"description": doc, "type": "object", "properties": parts}),
            );
            operations.push(Operation {
                name: declared.name,
                doc,
                arguments: declared.arguments,
                options: options.as_ref().and_then(name_in),
                gives,
                is_by_hand: declared.is_by_hand,
            });
        }

        // The calls that need no record are written by hand, on these types.
        requests.subschema_for::<(Policy, SealDraft, SyncRules)>();
        replies.subschema_for::<(BundleVerdict, Head, JournalVerdict, NextStep, Weighed)>();

        let mut schemas = requests.take_definitions(true);
        schemas.extend(replies.take_definitions(true));
        schemas.sort_keys();
        let is_options =
            |name: &String| operations.iter().any(|it| it.options.as_ref() == Some(name));
        let definitions = schemas.iter().map(|(name, schema)| Definition {
            name: name.clone(),
            doc: doc_of(schema),
            shape: shape_of(schema),
            is_options: is_options(name),
        });
        let definitions = definitions.collect();
        let schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "turnrecord",
            "description": "The options and the reply of each operation on a record.",
            "type": "object",
            "properties": by_name,
            "$defs": schemas,
        });
        Self { operations, definitions, schema }
    }

    /// The options that `operation` takes.
    pub fn options_of(&self, operation: &Operation) -> &[Field] {
        let named = self.definitions.iter().find(|it| Some(&it.name) == operation.options.as_ref());
        match named.map(|definition| &definition.shape) {
            Some(Shape::Fields(fields)) => fields,
            _ => &[],
        }
    }
}

impl Type {
    /// An option that may be null may as well be left out.
    pub fn without_null(&self) -> &Self {
        match self {
            Self::OrNull(inner) => inner,
            other => other,
        }
    }
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn doc_of(schema: &Value) -> String {
    one_line(schema["description"].as_str().unwrap_or_default())
}

fn name_in(schema: &Value) -> Option<String> {
    Some(schema["$ref"].as_str()?.strip_prefix("#/$defs/")?.to_owned())
}

fn shape_of(schema: &Value) -> Shape {
    if let Some(choices) = schema["oneOf"].as_array() {
        let word = |choice: &Value| (choice["const"].as_str().unwrap().to_owned(), doc_of(choice));
        return Shape::Words(choices.iter().map(word).collect());
    }
    let Some(properties) = schema["properties"].as_object() else {
        assert_eq!(
            schema["type"], "object",
            "a named type is a struct or an enum; inline any other"
        );
        return Shape::Open;
    };
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let field = |(name, schema): (&String, &Value)| Field {
        name: name.clone(),
        doc: doc_of(schema),
        of: type_of(schema),
        is_required: required.contains(&json!(name)),
        is_positional: schema["x-positional"] == true,
    };
    Shape::Fields(properties.iter().map(field).collect())
}

fn type_of(schema: &Value) -> Type {
    if let Some(name) = name_in(schema) {
        return Type::Named(name);
    }
    if schema["anyOf"][1]["type"] == "null" {
        return Type::OrNull(type_of(&schema["anyOf"][0]).into());
    }
    let name = schema["type"].as_str().or(schema["type"][0].as_str());
    let plain = match (name, schema["format"].as_str()) {
        (Some("string"), _) if schema["type"][1] == "array" => Type::Choices,
        (Some("string"), Some("path")) => Type::Path,
        (Some("string"), Some("moment")) => Type::Moment,
        (Some("string"), _) => Type::Text,
        (Some("integer"), _) => Type::Integer,
        (Some("number"), _) => Type::Number,
        (Some("boolean"), _) => Type::Boolean,
        (Some("array"), _) => Type::List(type_of(&schema["items"]).into()),
        (Some("object"), _) => {
            let by_pattern =
                schema["patternProperties"].as_object().and_then(|it| it.values().next());
            Type::Map(type_of(by_pattern.unwrap_or(&schema["additionalProperties"])).into())
        }
        _ => panic!("no language has been taught the type {schema}"),
    };
    if schema["type"].as_array().is_some_and(|names| names.contains(&json!("null"))) {
        Type::OrNull(plain.into())
    } else {
        plain
    }
}
