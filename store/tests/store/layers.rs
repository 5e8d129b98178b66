//! The shape of the source: modules are declared lowest first, and use only those before them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::machine::tree;

/// A crate's source files by path, without their comments.
fn sources(name: &str) -> BTreeMap<PathBuf, String> {
    let files = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src"));
    let code_of = |bytes: Vec<u8>| {
        let text = String::from_utf8(bytes).unwrap();
        text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect()
    };
    files.into_iter().map(|(path, bytes)| (path, code_of(bytes))).collect()
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
}

/// The first name of each path in `code` that starts with `prefix`, as in `a::x` or `{a::x, b}`.
fn reached_through<'c>(code: &'c str, prefix: &str) -> Vec<&'c str> {
    let mut reached = Vec::new();
    for rest in code.split(prefix).skip(1) {
        match rest.strip_prefix('{').and_then(|list| list.split_once('}')) {
            Some((list, _)) => {
                reached.extend(list.split(',').filter_map(|path| names(path).next()))
            }
            None => reached.extend(names(rest).next()),
        }
    }
    reached
}

/// Each use, by a module that `parent` declares, of one that it declares later.
fn upward_uses(files: &BTreeMap<PathBuf, String>, parent: &Path) -> Vec<String> {
    let (code, folder) = (&files[parent], parent.parent().unwrap());
    let declared = |line: &'_ str| {
        Some(line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')?.to_owned())
    };
    let order: Vec<_> = code.lines().filter_map(declared).collect();
    // What the parent exports counts as a use of the module that it comes from.
    let mut positions: BTreeMap<_, _> = order.iter().map(String::as_str).zip(0..).collect();
    for export in code.split("pub use ").skip(1).filter_map(|rest| rest.split(';').next()) {
        let mut path = names(export).filter(|name| *name != "self");
        if let Some(position) = path.next().and_then(|module| positions.get(module).copied()) {
            for name in path {
                positions.entry(name).or_insert(position);
            }
        }
    }
    let absolute: String = folder.iter().map(|name| format!("{}::", name.display())).collect();
    let mut uses = Vec::new();
    for (position, module) in order.iter().enumerate() {
        let own = folder.join(module);
        for (path, code) in
            files.iter().filter(|(path, _)| path.with_extension("").starts_with(&own))
        {
            let depth =
                path.iter().count() - folder.iter().count() - usize::from(path.ends_with("mod.rs"));
            let prefixes = [format!("crate::{absolute}"), format!(" {}", "super::".repeat(depth))];
            for name in prefixes.iter().flat_map(|prefix| reached_through(code, prefix)) {
                if positions.get(name).is_some_and(|other| *other > position) {
                    uses.push(format!("{} uses {name}", path.display()));
                }
            }
        }
    }
    uses
}

#[test]
fn no_module_uses_one_that_is_declared_after_it() {
    let mut uses = Vec::new();
    for files in ["core", "store", "api"].map(sources) {
        let parents =
            files.keys().filter(|path| path.ends_with("lib.rs") || path.ends_with("mod.rs"));
        uses.extend(parents.flat_map(|parent| upward_uses(&files, parent)));
    }
    assert_eq!(uses, [""; 0]);
}

#[test]
fn a_use_of_a_later_module_is_noticed() {
    let files = [
        ("lib.rs", "mod low;\nmod high;\npub use high::Top;\n"),
        ("low/mod.rs", "use crate::{Top, low};"),
        ("low/inner.rs", "use super::super::high::Top;"),
        ("high.rs", "use crate::low::inner;"),
    ];
    let files = files.into_iter().map(|(path, code)| (path.into(), code.to_owned())).collect();
    let uses = upward_uses(&files, Path::new("lib.rs"));
    assert_eq!(uses, ["low/inner.rs uses high", "low/mod.rs uses Top"]);
}

#[test]
fn record_has_one_impl_and_tantivys_internals_have_one_user() {
    let files = sources("store");
    let each_use = |text: &str| {
        let uses = files.iter().flat_map(|(path, code)| code.matches(text).map(move |_| path));
        uses.map(|path| path.to_str().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(each_use("impl Record {"), ["record.rs"]);
    assert_eq!(each_use("tantivy::indexer"), ["derived/index/engine.rs"]);
}
